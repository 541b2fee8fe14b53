"""`fleet chat`: check one host, and say how to start Hermes on it."""

from collections.abc import Sequence
from dataclasses import dataclass

from fleet.commands.check.command import CheckResult, check
from fleet.hermes.oneshot import chat_command
from fleet.inventory.model import Host
from fleet.results import Outcome
from fleet.workspace import Workspace


@dataclass
class ChatOutcome(Outcome[CheckResult]):
    """The check, and Hermes's command line if it may start."""

    command: list[str] | None = None


def prepare_chat(workspace: Workspace, host: Host, arguments: Sequence[str], timeout: float) -> ChatOutcome:
    checked = check(workspace, [host], timeout, reuse=True)
    outcome = ChatOutcome(checked.hosts, checked.notices)
    if checked.hosts[0].hermes_may_start:
        outcome.command = chat_command(host.name, *arguments)
    return outcome
