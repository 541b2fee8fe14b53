"""`fleet sync` and `fleet undo`."""

from collections.abc import Sequence
from typing import Annotated

import typer

from fleet import files
from fleet.cli.explain import explain_findings, finish, named
from fleet.cli.options import DryRun, InventoryPath, Json, Selectors, open_workspace
from fleet.cli.output import Progress, count, note, paint, safe, say
from fleet.findings import Report
from fleet.hermes.home import Home

_ACTIONS = ("created", "updated", "restored", "removed", "unchanged", "pruned", "orphaned", "conflict")
_DIFFS_SHOWN = 10


def sync(
    selectors: Selectors = None,
    inventory: InventoryPath = None,
    dry_run: DryRun = False,
    check: Annotated[
        bool, typer.Option("--check", help="Write nothing; exit 1 if anything would change.")
    ] = False,
    force: Annotated[bool, typer.Option("--force", help="Take the inventory's side in conflicts.")] = False,
    prune: Annotated[bool, typer.Option("--prune", help="Move aside the profiles of removed hosts.")] = False,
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
    from fleet.commands.sync import no_model_notice
    from fleet.commands.sync import sync as run_sync

    workspace, hosts = open_workspace(inventory, selectors)
    with Progress() as progress:
        result = run_sync(workspace, hosts if selectors else None, dry_run or check, force, prune, progress)
    notices = no_model_notice(result.without_model)
    if prune and selectors:
        notices.append("Nothing is pruned when hosts are selected. Run `fleet sync --prune` on its own.")
    if not as_json:
        if dry_run:
            _print_diffs(result.reports)
        print_actions(result.reports)
        if dry_run or check:
            say("Nothing was written." if result.pending else "Nothing to do.")
    finish(result.reports, as_json, notices, failed=check and result.pending)


def undo(inventory: InventoryPath = None, as_json: Json = False) -> None:
    """Take back the last sync that changed something.

    What was edited or remembered since stays. Repeat it to go further back.
    The inventory itself is not read or changed.

    \b
    Example:
      fleet undo
    """
    from fleet.commands.undo import undo as run_undo

    reports = run_undo(Home.of_user(), lambda: note("Waiting for another sync..."))
    if not as_json:
        print_actions(reports)
    finish(reports, as_json, [] if reports else ["There is no sync to take back."])


def print_actions(reports: Sequence[Report]) -> None:
    for action in _ACTIONS:
        if names := [report.name for report in reports if report.facts["action"] == action]:
            style = {"conflict": "fail", "orphaned": "warn", "unchanged": "dim"}.get(action, "ok")
            print(paint(action.ljust(11), style) + named(names))
    moved = [report.facts["moved_to"] for report in reports if report.facts["action"] == "pruned"]
    for place in moved if len(moved) <= _DIFFS_SHOWN else [moved[0].rpartition("/")[0]]:
        print(f"Moved to {safe(files.tilde(place))}")
    explain_findings(reports)


def _print_diffs(reports: Sequence[Report]) -> None:
    """Hosts with the same changes share one diff."""
    diffs: dict[tuple[str, ...], list[str]] = {}
    for report in reports:
        if changes := report.facts.get("changes"):
            diffs.setdefault(tuple(map(_diff_line, changes)), []).append(report.name)
    for lines, names in list(diffs.items())[: _DIFFS_SHOWN if len(diffs) <= _DIFFS_SHOWN else 3]:
        print(paint(named(names), "bold"))
        for line in lines:
            print(paint(safe(f"  {line}"), {"+": "ok", "-": "fail"}.get(line[0], "warn")))
    if len(diffs) > _DIFFS_SHOWN:
        rest = sum(map(len, list(diffs.values())[3:]))
        say(f"... and {count(rest, 'more host')}. Select hosts, or use --json, to see theirs.")


def _diff_line(change: dict[str, str | None]) -> str:
    place, old, new = f"{change['file']} {change['key']}".strip(), change["old"], change["new"]
    if not change["key"]:
        return f"~ {place}: {new}"
    return (
        f"+ {place} = {new}"
        if old is None
        else f"- {place} = {old}"
        if new is None
        else f"~ {place}: {old} -> {new}"
    )
