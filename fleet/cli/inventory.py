"""`fleet init`, `import`, `list` and `schema`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from fleet.cli.explain import finish, named
from fleet.cli.options import DryRun, InventoryPath, Json, Selectors, open_workspace
from fleet.cli.output import Progress, count, safe, say, wrapped
from fleet.cli.tables import print_table
from fleet.findings import Report
from fleet.hermes.home import Home
from fleet.inventory.load import locate
from fleet.inventory.model import Host
from fleet.inventory.schema import json_schema
from fleet.ssh.client import Client

if TYPE_CHECKING:
    from fleet.commands.import_hosts import Imported

_NEXT = "Next: `fleet sync && fleet check`, or `fleet enroll` if the hosts take only a password so far."


def init(
    addresses: Annotated[
        list[str] | None, typer.Argument(metavar="USER@HOST:PORT", show_default=False)
    ] = None,
    inventory: InventoryPath = None,
) -> None:
    """Start an inventory.

    \b
    Examples:
      fleet init
      fleet init hermes@nas.lan pi@192.0.2.21:2222
    """
    from fleet.commands.import_hosts import start_inventory

    path, home = locate(inventory), Home.of_user()
    imported = start_inventory(path, addresses or [], home, Client(str(home.root)))
    if addresses:
        _print_import(imported, path, dry_run=False)
    else:
        say(f"Wrote {path}. Add your hosts there, then run: fleet sync")


def import_hosts(
    source: Annotated[Literal["ssh-config", "ansible", "profiles"], typer.Argument(show_default=False)],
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
    from fleet.commands.import_hosts import add_hosts

    target, home = locate(inventory), Home.of_user()
    client = Client(str(home.root))
    client.progress = Progress()
    if source == "ssh-config":
        from fleet.importers import ssh_config

        harvest = ssh_config.harvest(client, path)
    elif source == "ansible":
        from fleet.importers import ansible

        harvest = ansible.harvest(path)
    else:
        from fleet.importers import profiles

        harvest = profiles.harvest(home, path)
    imported = add_hosts(target, harvest, home, client, dry_run)
    if not as_json:
        _print_import(imported, target, dry_run)
    finish(imported.reports, as_json)


def _print_import(imported: "Imported", path: Path, dry_run: bool) -> None:
    added, present = (
        [r.name for r in imported.reports if r.facts["action"] == action] for action in ("added", "unchanged")
    )
    if dry_run and added:
        print(safe(imported.addition).lstrip("\n"))
    for report in imported.reports:
        if report.findings:
            print(wrapped(f"Skipped {report.name}: {report.findings[0].detail.rstrip('.')}."))
    if present:
        say(f"Already there: {named(present)}")
    if not added:
        say(f"No new hosts for {path}.")
        return
    say(f"{'Would add' if dry_run else 'Added'} {count(len(added), 'host')} to {path}: {named(added)}")
    if not dry_run:
        say(_NEXT)


def list_hosts(selectors: Selectors = None, inventory: InventoryPath = None, as_json: Json = False) -> None:
    """Show the hosts, as resolved.

    \b
    Examples:
      fleet list
      fleet list @k3s '!pi2' --json
    """
    workspace, hosts = open_workspace(inventory, selectors)
    reports, rows = [], []
    for host, target in zip(hosts, workspace.targets(hosts), strict=True):
        user, port, _ = target.account
        jumps = [hop.name if isinstance(hop, Host) else hop.host for hop in host.jumps]
        groups = list(host.settings.groups)
        facts = {"address": host.address, "user": user, "port": port, "groups": groups}
        reports.append(
            Report(host.name, [], facts | {"jump": ",".join(jumps) or None, "profile": host.settings.profile})
        )
        rows.append((host.name, host.address, user, str(port), ",".join(jumps), ",".join(groups)))
    if not as_json:
        print_table(("HOST", "ADDRESS", "USER", "PORT", "JUMP", "GROUPS"), rows)
    finish(reports, as_json)


def schema() -> None:
    """Print the inventory's JSON Schema, for editors.

    \b
    Example:
      fleet schema > inventory.schema.json
    """
    print(json.dumps(json_schema(), indent=2))
