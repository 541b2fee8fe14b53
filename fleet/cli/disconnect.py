"""`fleet disconnect`."""

from fleet.cli.explain import named
from fleet.cli.finish import finish
from fleet.cli.options import InventoryPath, Json, Selectors, open_workspace
from fleet.cli.output import say
from fleet.commands.disconnect import disconnect as run_disconnect


def disconnect(selectors: Selectors = None, inventory: InventoryPath = None, as_json: Json = False) -> None:
    """Close fleet's connections, and no others.

    Commands that are running over them end. One that began before the last
    check runs on to its end.

    \b
    Example:
      fleet disconnect
    """
    workspace, hosts = open_workspace(inventory, selectors)
    outcome = run_disconnect(workspace, hosts if selectors else None)
    if not as_json:
        closed = [result.name for result in outcome.hosts if result.closed]
        say(f"Closed: {named(closed)}" if closed else "No connection was open.")
    finish(outcome, as_json)
