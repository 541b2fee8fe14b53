"""`fleet list`: the hosts, as resolved."""

from collections.abc import Sequence
from dataclasses import dataclass

from fleet.inventory.model import Host
from fleet.results import HostResult, Outcome
from fleet.workspace import Workspace


@dataclass(slots=True, kw_only=True)
class ListedHost(HostResult):
    """One row of the list."""

    address: str
    user: str
    port: int
    groups: list[str]
    jump: str | None
    profile: bool


def list_hosts(workspace: Workspace, hosts: Sequence[Host]) -> Outcome[ListedHost]:
    listed = []
    for host, target in zip(hosts, workspace.targets(hosts), strict=True):
        jumps = [hop.name if isinstance(hop, Host) else hop.host for hop in host.jumps]
        listed.append(
            ListedHost(
                host.name,
                address=host.address,
                user=target.login.user,
                port=target.login.port,
                groups=list(host.settings.groups),
                jump=",".join(jumps) or None,
                profile=host.settings.profile,
            )
        )
    return Outcome(listed)
