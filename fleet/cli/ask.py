"""`fleet ask`."""

import re
import sys
import threading
from collections.abc import Sequence
from typing import Annotated

import typer

from fleet.cli.explain import explain_findings, tally
from fleet.cli.finish import finish
from fleet.cli.options import InventoryPath, Json, Parallel, Words, open_workspace, seconds, with_profiles
from fleet.cli.output import is_fancy, paint, safe, wrapped
from fleet.cli.pasting import with_inventory
from fleet.cli.progress import ProgressLine
from fleet.commands.ask import AGENT_SECONDS, AGENTS_AT_ONCE, AskResult, Question
from fleet.commands.ask import ask as run_ask
from fleet.errors import FleetError
from fleet.event import Event


def ask(
    words: Words,
    inventory: InventoryPath = None,
    allow_changes: Annotated[
        bool,
        typer.Option("--allow-changes", help="Let the agents run whatever Hermes needs no approval for."),
    ] = False,
    parallel: Parallel = AGENTS_AT_ONCE,
    timeout: Annotated[float, seconds("Seconds that each host's agent may take.")] = AGENT_SECONDS,
    as_json: Json = False,
) -> None:
    """Put one question to many hosts' agents.

    Each costs tokens. The agents may only read, unless you allow changes.

    \b
    Examples:
      fleet ask '*' "Which disks are over 80%?"
      fleet ask @k3s "Is anything restarting?" --json
    """
    if len(words) < 2:
        fix = "For all hosts: fleet ask '*' \"Which disks are over 80%?\""
        raise FleetError("Name the hosts, then the question.", fix)
    workspace, hosts = open_workspace(inventory, words[:-1], with_hubs=True)
    printing = threading.Lock()

    def show(result: AskResult) -> None:
        if result.answer and not as_json:
            with printing, progress.hidden():
                _print_answer(result.name, result.answer)

    with ProgressLine() as progress, Event() as stop:
        question = Question(words[-1], timeout, allow_changes)
        outcome = run_ask(
            workspace,
            with_profiles(hosts),
            question,
            stop,
            parallel=parallel,
            on_progress=progress,
            on_result=show,
        )
    if not as_json:
        _print_ending(outcome.hosts)
    finish(outcome, as_json)


def _print_answer(name: str, answer: str) -> None:
    print(paint(f"== {name}", "bold"))
    if is_fancy(sys.stdout):
        from rich.console import Console
        from rich.markdown import Markdown

        # A link would hide where it leads, and a host's output can steer what the agent writes.
        Console().print(Markdown(_shown_in_full(safe(answer)), hyperlinks=False))
    else:
        print(wrapped(answer))
    print(flush=True)


def _shown_in_full(markdown: str) -> str:
    """rich drops what looks like HTML, such as <pool>. Code is left as it is."""
    return re.sub(r"(`+)[\s\S]*?\1|<", lambda match: match[0] if match[1] else "\\<", markdown)


def _print_ending(results: Sequence[AskResult]) -> None:
    if resumable := [result for result in results if result.session]:
        print("To carry on a conversation:")
        for result in resumable:
            print(safe(with_inventory(f"  fleet chat {result.name} -- --resume {result.session}")))
    explain_findings(results)
    print(f"\n{tally(results)}")
