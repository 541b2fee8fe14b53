"""`fleet check --watch`: check each host again and again over its open connection."""

import asyncio
import re
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from fleet.commands.check.hosts import check_host
from fleet.commands.check.profiles import Profiles, ProfileState
from fleet.findings import Report
from fleet.inventory.model import Host
from fleet.processes import affordable, together
from fleet.ssh.connections import AT_ONCE, Connections
from fleet.workspace import Workspace, route_to

INTERVAL = 2.0


@dataclass(frozen=True, slots=True)
class Sighting:
    report: Report
    since: float  # on the monotonic clock, when the status or its causes last changed

    @property
    def load(self) -> str:
        match = re.search(r"load averages?: *(\d+[.,]\d+)", self.report.facts["uptime"] or "")
        return match[1] if match else ""


async def watch(
    workspace: Workspace,
    hosts: Sequence[Host],
    profiles: Profiles,
    timeout: float,
    on_sighting: Callable[[Sighting, bool], object],
) -> None:
    """Runs until cancelled. `on_sighting` is also told whether the host's state changed."""
    workspace.client.prefetch(map(route_to, hosts))
    slots = asyncio.Semaphore(affordable(AT_ONCE))

    async def follow(host: Host) -> None:
        state, since = None, 0.0
        while True:
            async with slots:
                report = await check_host(connections, host, profiles.states.get(host.name, ProfileState()))
            now = (report.status, [finding.cause for finding in report.findings])
            changed, state = now != state, now
            since = time.monotonic() if changed else since
            on_sighting(Sighting(report, since), changed)
            await asyncio.sleep(INTERVAL)

    async def allow_retries() -> None:
        while True:
            await asyncio.sleep(INTERVAL / 2)
            connections.forget_outcomes()

    async with Connections(workspace.client, timeout) as connections:
        await together([allow_retries(), *map(follow, hosts)])
