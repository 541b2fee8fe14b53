"""A profile's memory is about one machine, so no rename or new host may take it to another."""

import contextlib
import re
from dataclasses import replace

from fleet.causes import Cause
from fleet.errors import FleetError
from fleet.findings import Finding, fleet_fix
from fleet.hermes.target import UNRESOLVABLE, Target, stated
from fleet.launcher.destination import Destination
from fleet.profiles.parts.launcher import ROUTE, SSH
from fleet.profiles.snapshot import Snapshot
from fleet.ssh.client import Client
from fleet.ssh.route import Route


def other_machine(client: Client, snapshot: Snapshot, route: Route) -> Route | None:
    """The profile's own route, if that leads to another machine than `route`."""
    old = _route_of(snapshot, route)
    return None if old is None or _machine(client, old) == _machine(client, route) else old


def changed_machine(client: Client, snapshot: Snapshot, target: Target) -> Finding | None:
    old, new = other_machine(client, snapshot, target.route), target.route
    if old is None:
        return None
    detail = (
        f"The profile {snapshot.folder.name} is for {old.address}, but under its new name it would lead to "
        f"{new.address}{' by another port or route' if old.address == new.address else ''}. It is untouched."
    )
    advice = f'Give the host its earlier route, with address = "{old.address}". If the machine has moved'
    return Finding(Cause.CONFLICT, detail, fleet_fix(advice, "sync --force"))


def stored_route(snapshot: Snapshot) -> Route | None:
    with contextlib.suppress(FleetError):
        return Destination.from_file(ROUTE, snapshot.content(ROUTE) or b"").route
    return None


def _route_of(snapshot: Snapshot, new: Route) -> Route | None:
    if route := stored_route(snapshot):
        return route
    # fleet 0.1 kept the address in its launcher, and the rest of the route in no form that can be read back.
    found = stated(snapshot.config, snapshot.env.values)
    addresses = [host for host in found["ssh_host"] if not host.endswith(UNRESOLVABLE)]
    addresses += re.findall(r" address='?([^\s']+)", snapshot.text(SSH))
    if not addresses:
        return None
    port = next((int(port) for port in found["ssh_port"] if port.isdecimal()), new.port)
    return replace(new, address=addresses[0], port=port)


def _machine(client: Client, route: Route) -> list[tuple[str, str]]:
    """Another account or key on the way is still the same machine."""
    if client.program is None:
        return [(hop.address.lower(), str(hop.port or 22)) for hop in route.hops]
    return client.link(route).machine
