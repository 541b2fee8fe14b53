"""`fleet sync`."""

import os
from collections.abc import Sequence
from typing import Annotated, get_args

import typer

from fleet import files
from fleet.cli.explain import explain_findings, named
from fleet.cli.finish import finish
from fleet.cli.options import DryRun, InventoryPath, Json, Quiet, Selectors, open_workspace
from fleet.cli.output import count, paint, safe, say
from fleet.cli.progress import ProgressLine
from fleet.commands.sync import sync as run_sync
from fleet.profiles.plan import Action, Difference, ProfileResult

_DIFFS_SHOWN = 10
_CHANGING = ("created", "updated", "pruned", "conflict")


def sync(
    selectors: Selectors = None,
    inventory: InventoryPath = None,
    dry_run: DryRun = False,
    check: Annotated[
        bool, typer.Option("--check", help="Write nothing; exit 1 if anything would change.")
    ] = False,
    force: Annotated[bool, typer.Option("--force", help="Take the inventory's side in conflicts.")] = False,
    prune: Annotated[bool, typer.Option("--prune", help="Move aside the profiles of removed hosts.")] = False,
    quiet: Quiet = False,
    as_json: Json = False,
) -> None:
    """Make the Hermes profiles match the inventory.

    Your edits, comments and the agent's memory stay. It connects to nothing.

    \b
    Examples:
      fleet sync
      fleet sync --dry-run
      fleet sync nas --force
    """
    workspace, hosts = open_workspace(inventory, selectors, with_hubs=True)
    with ProgressLine() as progress:
        chosen = hosts if selectors else None
        outcome = run_sync(
            workspace, chosen, dry_run=dry_run or check, force=force, prune=prune, on_progress=progress
        )
    if quiet and check and outcome.pending and not as_json:
        pending = [result.name for result in outcome.hosts if result.action in _CHANGING]
        say(f"A sync would change {named(pending)}.")
    if not (as_json or quiet):
        if dry_run:
            _print_diffs(outcome.hosts)
        print_actions(outcome.hosts)
        if dry_run or check:
            say("Nothing was written." if outcome.pending else "Nothing to do.")
    finish(outcome, as_json, 1 if check and outcome.pending else None, quiet)


def print_actions(results: Sequence[ProfileResult]) -> None:
    for action in get_args(Action):
        if names := [result.name for result in results if result.action == action]:
            style = {"conflict": "fail", "orphaned": "warn", "unchanged": "dim"}.get(action, "ok")
            print(paint(action.ljust(11), style) + named(names))
    moved = [result.moved_to for result in results if result.action == "pruned" and result.moved_to]
    for place in moved if len(moved) <= _DIFFS_SHOWN else [os.path.dirname(moved[0])]:
        print(f"Moved to {safe(files.tilde(place))}")
    explain_findings(results)


def _print_diffs(results: Sequence[ProfileResult]) -> None:
    """Hosts with the same changes share one diff."""
    diffs: dict[tuple[str, ...], list[str]] = {}
    for result in results:
        if result.changes:
            diffs.setdefault(tuple(map(_diff_line, result.changes)), []).append(result.name)
    for lines, names in list(diffs.items())[: _DIFFS_SHOWN if len(diffs) <= _DIFFS_SHOWN else 3]:
        print(paint(named(names), "bold"))
        for line in lines:
            print(paint(safe(f"  {line}"), {"+": "ok", "-": "fail"}.get(line[0], "warn")))
    if len(diffs) > _DIFFS_SHOWN:
        rest = sum(map(len, list(diffs.values())[3:]))
        say(f"... and {count(rest, 'more host')}. Select hosts, or use --json, to see theirs.")


def _diff_line(change: Difference) -> str:
    if not change.key:
        return f"~ {change.place}: {change.new}"
    if change.old is None:
        return f"+ {change.place} = {change.new}"
    if change.new is None:
        return f"- {change.place} = {change.old}"
    return f"~ {change.place}: {change.old} -> {change.new}"
