"""`fleet connect` and `fleet disconnect`."""

import asyncio
import os
from collections.abc import Callable, Sequence

from fleet.findings import Finding, Report
from fleet.inventory.model import Host
from fleet.processes import affordable, together
from fleet.ssh import login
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
    client = workspace.client
    names = [host.name for host in (workspace.inventory.hosts.values() if hosts is None else hosts)]
    owners = {client.socket_prefix(name): name for name in names}
    slots = asyncio.Semaphore(affordable(AT_ONCE))
    closed = set()

    async def close(file: str, owner: str | None) -> None:
        async with slots:
            if await login.close(str(client.sockets / file)):
                closed.add(owner)

    present = os.listdir(client.sockets) if client.sockets.is_dir() else []
    sockets = {
        file: owners.get(file[: len(client.socket_prefix("any"))])
        for file in present
        if file.startswith(client.socket_prefix()) and not file.endswith((login.HELD, login.LOG))
    }
    # Closing a jump host first would take its hosts along before they could be counted.
    depths = {name: len(workspace.inventory.hosts[name].jumps) for name in names}
    for depth in sorted({*depths.values(), -1}, reverse=True):
        await together(
            close(file, owner)
            for file, owner in sockets.items()
            if depths.get(owner or "", -1) == depth and (owner or hosts is None)
        )
    return [Report(name, [], {"closed": name in closed}) for name in names]
