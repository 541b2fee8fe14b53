"""`fleet undo`."""

from fleet.cli.finish import finish
from fleet.cli.options import InventoryPath, Json
from fleet.cli.progress import ProgressLine
from fleet.cli.sync import print_actions
from fleet.commands.undo import undo as run_undo
from fleet.hermes.home import Home
from fleet.inventory.load import named_or_present


def undo(inventory: InventoryPath = None, as_json: Json = False) -> None:
    """Take back an inventory's last sync that changed something.

    What was edited or remembered since stays. Repeat it to go further back.
    The inventory itself is not changed.

    \b
    Example:
      fleet undo
    """
    with ProgressLine() as progress:
        outcome = run_undo(Home.of_user(), named_or_present(inventory), progress)
    if not as_json:
        print_actions(outcome.hosts)
    finish(outcome, as_json)
