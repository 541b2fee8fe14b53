"""`fleet rename`."""

from typing import Annotated

import typer

from fleet import files
from fleet.cli.finish import finish
from fleet.cli.options import DryRun, InventoryPath, Json, complete_hosts
from fleet.cli.output import say
from fleet.cli.progress import ProgressLine
from fleet.cli.remove import print_edit
from fleet.commands.edit_hosts import rename as run_rename
from fleet.commands.find_inventory import find_inventory


def rename(
    old: Annotated[str, typer.Argument(metavar="OLD", autocompletion=complete_hosts)],
    new: Annotated[str, typer.Argument(metavar="NEW")],
    inventory: InventoryPath = None,
    dry_run: DryRun = False,
    as_json: Json = False,
) -> None:
    """Give a host another name.

    It stays the same machine, and its profile and memory move along.

    \b
    Example:
      fleet rename pi3 garage
    """
    path = find_inventory(inventory)
    with ProgressLine() as progress:
        outcome = run_rename(path, old, new, dry_run, progress)
    if not as_json:
        say(
            f"{'Would rename' if dry_run else 'Renamed'} {' to '.join(outcome.names)} in {files.tilde(path)}:"
        )
        print_edit(outcome, dry_run)
    finish(outcome, as_json)
