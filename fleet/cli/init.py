"""`fleet init`."""

from typing import Annotated

import typer

from fleet.cli.import_hosts import print_import
from fleet.cli.options import InventoryPath
from fleet.cli.output import say
from fleet.cli.pasting import with_inventory
from fleet.commands.init import init as run_init
from fleet.inventory.load import locate


def init(
    addresses: Annotated[
        list[str] | None, typer.Argument(metavar="USER@HOST:PORT...", show_default=False)
    ] = None,
    inventory: InventoryPath = None,
) -> None:
    """Start an inventory.

    \b
    Examples:
      fleet init
      fleet init hermes@nas.lan pi@192.0.2.21:2222
    """
    path = locate(inventory)
    outcome = run_init(path, addresses or [])
    if addresses:
        print_import(outcome, path, dry_run=False)
    else:
        say(f"Wrote {path}. Add your hosts there, then run: {with_inventory('fleet sync')}")
