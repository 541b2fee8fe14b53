"""`fleet list`."""

from fleet.cli.explain import named
from fleet.cli.finish import finish
from fleet.cli.options import InventoryPath, Json, Selectors, open_workspace
from fleet.cli.output import say
from fleet.cli.tables import print_table
from fleet.commands.list_hosts import list_hosts as run_list


def list_hosts(selectors: Selectors = None, inventory: InventoryPath = None, as_json: Json = False) -> None:
    """Show the hosts, as resolved.

    \b
    Examples:
      fleet list
      fleet list @k3s '!pi2' --json
    """
    workspace, hosts = open_workspace(inventory, selectors)
    outcome = run_list(workspace, hosts)
    if not as_json:
        rows = [
            (
                host.name,
                host.real_address,
                host.user,
                str(host.port),
                host.real_jump or "",
                ",".join(host.groups),
            )
            for host in outcome.hosts
        ]
        print_table(("HOST", "ADDRESS", "USER", "PORT", "JUMP", "GROUPS"), rows)
        for hub in () if selectors else workspace.inventory.hubs.values():
            say(f"The hub {hub.name} has {named([host.name for host in hub.members]) or 'no host'}.")
    finish(outcome, as_json)
