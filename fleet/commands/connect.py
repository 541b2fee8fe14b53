"""`fleet connect`: log in on the terminal, and hold the connections."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from fleet.inventory.model import Host
from fleet.results import HostResult, Outcome
from fleet.ssh.fan_out import fan_out
from fleet.ssh.login import Purpose
from fleet.ssh.masters import Masters
from fleet.ssh.remote import Remote
from fleet.workspace import Workspace, route_to


@dataclass(slots=True)
class ConnectResult(HostResult):
    """Whether a connection to the host is now held."""

    connected: bool = False


def connect(
    workspace: Workspace, hosts: Sequence[Host], timeout: float, on_turn: Callable[[str], object]
) -> Outcome[ConnectResult]:
    """One host at a time, so that each prompt is plainly that host's."""

    def hold(remote: Remote, result: ConnectResult) -> None:
        on_turn(result.name)
        if failure := remote.connect().failure:
            result.findings.append(failure)
        result.connected = failure is None

    visits = [(route_to(host), ConnectResult(host.name)) for host in hosts]
    fan_out(Masters(workspace.client, timeout, fresh=True, purpose=Purpose.HOLD), visits, hold, parallel=1)
    return Outcome([result for _, result in visits])
