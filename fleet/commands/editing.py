"""Steps that the commands which edit the inventory share."""

from fleet.errors import FleetError
from fleet.hermes.rules import HermesRules
from fleet.inventory.edit import InventoryFile
from fleet.inventory.host_edits import HostEdits
from fleet.inventory.hosts import NAME, legal_name
from fleet.inventory.load import parse
from fleet.inventory.model import Host
from fleet.workspace import Workspace


def checked_name(workspace: Workspace, typed: str) -> str:
    name = typed.strip().lower()
    if not NAME.fullmatch(name):
        message = f"{typed[:80]!r} cannot name a host: only a-z, 0-9, '-' and '_' can, 64 at most."
        raise FleetError(message, f"Call it {legal_name(name)}.")
    if name in workspace.inventory.hubs:
        raise FleetError(f"{name} is a hub's name.", f"Call the host {name}-host.")
    if fault := HermesRules(workspace.home).check_name(name):
        raise FleetError(f"Cannot use that name: {fault}.", f"Call it {name}-host.")
    return name


def release_name(file: InventoryFile, workspace: Workspace, name: str) -> None:
    """A `renamed_from` that has done its work must not keep the name from being used again."""
    hosts = workspace.inventory.hosts.values()
    for host in hosts:
        if host.renamed_from != name:
            continue
        if not any(awaits_rename(workspace, each) for each in hosts if each.settings is host.settings):
            edits = HostEdits(file.text, workspace.inventory)
            edits.forget_earlier_name(host)
            file.text = edits.text


def workspace_of(file: InventoryFile, workspace: Workspace) -> Workspace:
    """As it will be once the file is saved."""
    return Workspace(
        parse(file.text, file.path, HermesRules(workspace.home)), workspace.home, workspace.client
    )


def awaits_rename(workspace: Workspace, host: Host) -> bool:
    if host.renamed_from is None or workspace.home.profile(host.name).exists():
        return False
    return workspace.home.profile(host.renamed_from).exists()
