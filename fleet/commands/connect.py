"""`fleet connect` and `fleet disconnect`."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence

from fleet.findings import Finding, Report
from fleet.inventory.model import Host
from fleet.processes import affordable, together
from fleet.ssh import login, mux
from fleet.ssh.connections import AT_ONCE, Connections
from fleet.workspace import Workspace, route_to


async def connect(
    workspace: Workspace, hosts: Sequence[Host], timeout: float, on_turn: Callable[[Host], object]
) -> list[Report]:
    """One host at a time, so that each prompt is plainly that host's."""
    reports = []
    async with Connections(workspace.client, timeout, hold=True) as connections:
        for host in hosts:
            on_turn(host)
            link = connections.link(route_to(host))
            failure = link if isinstance(link, Finding) else (await connections.ensure(link)).failure
            findings = [failure.excused(host.settings.optional)] if failure else []
            findings += [] if isinstance(link, Finding) else connections.new_keys(link)
            reports.append(Report(host.name, findings, {"connected": failure is None}))
    return reports


async def disconnect(workspace: Workspace, hosts: Sequence[Host] | None) -> list[Report]:
    """With `hosts` None, also the connections of jump hosts and of hosts that have left the inventory."""
    chosen = list(workspace.inventory.hosts.values() if hosts is None else hosts)
    sockets = workspace.client.open_sockets(map(route_to, chosen))
    sockets = {path: names for path, names in sockets.items() if names or hosts is None}
    slots = asyncio.Semaphore(affordable(AT_ONCE))

    async def limited(job: Callable[[str], Awaitable[object]], path: str) -> object:
        async with slots:
            return await job(path)

    # Look first: closing a jump host takes the hosts behind it along.
    alive = await together(limited(mux.master_pid, path) for path in sockets)
    await together(limited(login.close, path) for path in sockets)
    closed = {name for names, pid in zip(sockets.values(), alive, strict=True) if pid for name in names}
    return [Report(host.name, [], {"closed": host.name in closed}) for host in chosen]
