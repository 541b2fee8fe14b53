"""`fleet disconnect`: close fleet's connections."""

from collections.abc import Sequence
from dataclasses import dataclass

from fleet.inventory.model import Host
from fleet.results import HostResult, Outcome
from fleet.ssh import login, mux
from fleet.workspace import Workspace, route_to


@dataclass(slots=True)
class DisconnectResult(HostResult):
    """Whether the host had a connection to close."""

    closed: bool = False


def disconnect(workspace: Workspace, hosts: Sequence[Host] | None) -> Outcome[DisconnectResult]:
    """With `hosts` None, also the connections of jump hosts and of hosts that have left the inventory."""
    chosen = list(workspace.inventory.hosts.values() if hosts is None else hosts)
    sockets = workspace.client.sockets.in_use(map(route_to, chosen))
    sockets = {path: names for path, names in sockets.items() if names or hosts is None}
    # Look first: closing a jump host takes the hosts behind it along.
    was_open = {name for path, names in sockets.items() if mux.master_pid(path) for name in names}
    for path in sockets:
        login.close(path)
    return Outcome([DisconnectResult(host.name, closed=host.name in was_open) for host in chosen])
