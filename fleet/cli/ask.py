"""`fleet ask`."""

from collections.abc import Sequence
from typing import Annotated

from fleet.cli.explain import explain_findings, tally
from fleet.cli.finish import finish
from fleet.cli.options import InventoryPath, Json, Parallel, Words, open_workspace, seconds, with_profiles
from fleet.cli.output import paint, safe, wrapped
from fleet.cli.progress import ProgressLine
from fleet.commands.ask import AskResult
from fleet.commands.ask import ask as run_ask
from fleet.errors import FleetError


def ask(
    words: Words,
    inventory: InventoryPath = None,
    parallel: Parallel = 4,
    timeout: Annotated[float, seconds("Seconds that each host's agent may take.")] = 300,
    as_json: Json = False,
) -> None:
    """Put one question to many hosts' agents.

    Each costs tokens. Commands that need approval are refused.

    \b
    Examples:
      fleet ask '*' "Which disks are over 80%?"
      fleet ask @k3s "Is anything restarting?" --json
    """
    if len(words) < 2:
        fix = "For all hosts: fleet ask '*' \"Which disks are over 80%?\""
        raise FleetError("Name the hosts, then the question.", fix)
    workspace, hosts = open_workspace(inventory, words[:-1])
    with ProgressLine() as progress:
        outcome = run_ask(
            workspace,
            with_profiles(hosts),
            words[-1],
            parallel=parallel,
            deadline=timeout,
            on_progress=progress,
        )
    if not as_json:
        _print_answers(outcome.hosts)
    finish(outcome, as_json)


def _print_answers(results: Sequence[AskResult]) -> None:
    answered = [result for result in results if result.answer]
    margin = max((len(result.name) for result in answered), default=0) + 2
    for result in answered:
        text = wrapped(result.answer or "", " " * margin)[margin:]
        print(paint(result.name.ljust(margin), "bold") + text + "\n")
    if resumable := [result for result in answered if result.session]:
        print("To carry on a conversation:")
        for result in resumable:
            print(safe(f"  fleet chat {result.name} -- --resume {result.session}"))
    explain_findings(results)
    print(f"\n{tally(results)}")
