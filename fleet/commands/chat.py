"""`fleet chat`: bring one host's profile up to date, check it, and say how to start Hermes on it."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

from fleet.commands.check.command import CheckResult, check
from fleet.commands.editing import workspace_of
from fleet.commands.sync import sync
from fleet.hermes.oneshot import chat_command
from fleet.importers.naming import held_names
from fleet.inventory.edit import editing
from fleet.inventory.model import Host
from fleet.results import Outcome
from fleet.workspace import Workspace


@dataclass
class ChatOutcome(Outcome[CheckResult]):
    """The check, and Hermes's command line if it may start."""

    command: list[str] | None = None


def prepare_chat(workspace: Workspace, host: Host, arguments: Sequence[str], timeout: float) -> ChatOutcome:
    notices = []
    (planned,) = sync(workspace, [host], dry_run=True).hosts
    # A conflict is left to the check, which explains it.
    is_behind = planned.action in ("created", "updated") and planned.status != "fail"
    if is_behind:
        synced = sync(workspace, [host])
        if synced.hosts[0].status != "fail":
            notices.append(f"The profile {host.name} was {planned.action} to match the inventory.")
        notices += synced.about_default
    checked = check(workspace, [host], timeout, reuse=True)
    outcome = ChatOutcome(checked.hosts, notices + checked.notices)
    if checked.hosts[0].hermes_may_start:
        outcome.command = chat_command(host.name, *arguments)
    return outcome


def free_hub_name(workspace: Workspace) -> str:
    taken = workspace.inventory.hosts.keys() | held_names(workspace.inventory).keys()
    names = itertools.chain(["lab"], (f"lab{number}" for number in itertools.count(2)))
    return next(name for name in names if name not in taken and not workspace.home.profile(name).exists())


def add_hub(workspace: Workspace, name: str) -> None:
    with editing(workspace.inventory.path) as file:
        file.add_hub(name)
        workspace_of(file, workspace)  # an inventory that would not load is not saved
        file.save()
