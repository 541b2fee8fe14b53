"""`fleet list`: the hosts, as resolved."""

from collections.abc import Sequence
from dataclasses import dataclass

from fleet.inventory.model import Host
from fleet.results import HostResult, Outcome
from fleet.ssh.client import Client
from fleet.ssh.resolver import Resolved
from fleet.ssh.route import ANY_HOST
from fleet.workspace import Workspace, route_to


@dataclass(slots=True, kw_only=True)
class ListedHost(HostResult):
    """One row of the list."""

    address: str
    user: str
    port: int
    groups: list[str]
    jump: str | None
    profile: bool
    real_address: str  # as the ssh config has it, where `address` is an alias
    real_jump: str | None


def list_hosts(workspace: Workspace, hosts: Sequence[Host]) -> Outcome[ListedHost]:
    listed = []
    resolved = _resolve_aliases(workspace.client, hosts)
    for host, target in zip(hosts, workspace.targets(hosts), strict=True):
        jumps = [hop.name if isinstance(hop, Host) else hop.host for hop in host.jumps]
        settings = resolved.get(host.name)
        real_jump = (settings and settings.proxyjump) or ",".join(jumps)
        listed.append(
            ListedHost(
                host.name,
                address=host.address,
                user=target.login.user,
                port=target.login.port,
                groups=list(host.settings.groups),
                jump=",".join(jumps) or None,
                profile=host.settings.profile,
                real_address=settings.hostname if settings else host.address,
                real_jump=real_jump or None,
            )
        )
    return Outcome(listed)


def _resolve_aliases(client: Client, hosts: Sequence[Host]) -> dict[str, Resolved]:
    """It takes a process to ask ssh about a host, so only those that may lead elsewhere are asked about."""
    if client.program is None or not hosts:
        return {}
    common = client.settings(ANY_HOST)
    all_are_redirected = common.proxyjump or common.hostname != ANY_HOST.address
    routes = [
        route_to(host)
        for host in hosts
        if all_are_redirected or "hostname" in host.settings.ssh or client.config.singles_out(host.address)
    ]
    client.prefetch(routes)
    return {route.name: client.settings(route) for route in routes}
