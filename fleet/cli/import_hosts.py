"""`fleet import`."""

from pathlib import Path
from typing import Annotated

import typer

from fleet.cli.explain import named
from fleet.cli.finish import finish
from fleet.cli.options import DryRun, InventoryPath, Json
from fleet.cli.output import count, safe, say
from fleet.cli.pasting import with_inventory
from fleet.cli.progress import ProgressLine
from fleet.commands.find_inventory import find_inventory
from fleet.commands.import_hosts import ImportOutcome, Source
from fleet.commands.import_hosts import import_hosts as run_import

_NEXT = "Next: `fleet sync && fleet check`, or `fleet enroll` if the hosts take only a password so far."


def import_hosts(
    source: Annotated[Source, typer.Argument(metavar="ssh-config|ansible|profiles")],
    path: Annotated[Path | None, typer.Argument(metavar="PATH", show_default=False)] = None,
    inventory: InventoryPath = None,
    dry_run: DryRun = False,
    as_json: Json = False,
) -> None:
    """Add the hosts that you already have.

    \b
    Examples:
      fleet import ssh-config
      fleet import ansible hosts.ini --dry-run
      ansible-inventory --list | fleet import ansible -
      fleet import profiles
    """
    file = find_inventory(inventory)
    with ProgressLine() as progress:
        outcome = run_import(file, source, path, dry_run, progress)
    if not as_json:
        print_import(outcome, file, dry_run)
    finish(outcome, as_json)


def print_import(outcome: ImportOutcome, path: Path, dry_run: bool) -> None:
    added = [result.name for result in outcome.hosts if result.action == "added"]
    present = [result.name for result in outcome.hosts if result.action == "unchanged"]
    if dry_run and added:
        print(safe(outcome.addition).lstrip("\n"))
    for result in outcome.hosts:
        if result.findings:
            say(f"Skipped {result.name}: {result.findings[0].detail.rstrip('.')}.")
    if present:
        say(f"Already there: {named(present)}")
    if not added:
        say(f"No new hosts for {path}.")
        return
    say(f"{'Would add' if dry_run else 'Added'} {count(len(added), 'host')} to {path}: {named(added)}")
    if not dry_run:
        say(with_inventory(_NEXT))
