"""The route file in a profile: all that the launcher knows of the profile's host."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fleet.errors import FleetError
from fleet.launcher.call import Call
from fleet.ssh.route import Route

ROUTE_FILE = "route.json"
VERSION = 1


@dataclass(frozen=True, slots=True)
class Destination:
    """Which calls are for one host, and how to reach it. A sync writes it, so the inventory is never read."""

    host: str  # as Hermes names it
    user: str
    port: int
    unsaid_port: int  # the port of a call that gives none
    route: Route
    allow_remote_hermes: bool
    read_only: bool
    allow_commands: list[str]
    hub_toolsets: list[str] | None  # None for a host
    root: str  # Hermes's
    home: str  # the user's, which some callers change
    ssh_configs: list[str]
    sockets: str
    source: tuple[str, bytes] = ("", b"")  # the file's path and content, once it is read

    @property
    def is_clone(self) -> bool:
        """The user copied or renamed its profile with Hermes, so no sync keeps this file true."""
        return Path(self.source[0]).parent.parent.name != self.route.name

    def is_meant_by(self, call: Call) -> bool:
        # A request to close the master comes without a port.
        same_port = call.closes_master or (call.port or str(self.unsaid_port)) == str(self.port)
        return (call.user, call.host) == (self.user, self.host) and same_port

    def to_bytes(self) -> bytes:
        plain = {name: getattr(self, name) for name in _PLAIN_FIELDS}
        hops = [[hop.name, hop.address, hop.user, hop.port, hop.key, hop.options] for hop in self.route.hops]
        return json.dumps({"version": VERSION, **plain, "hops": hops}).encode() + b"\n"

    @classmethod
    def from_file(cls, path: str, content: bytes) -> "Destination":
        try:
            stored = json.loads(content)
            if stored["version"] > VERSION:
                raise FleetError(f"{path} was written by a newer fleet.", "Upgrade fleet.")
            plain = {name: stored[name] for name in _PLAIN_FIELDS}
            return cls(**plain, route=_route(stored["hops"]), source=(path, content))
        except (ValueError, KeyError, TypeError):
            raise FleetError(f"{path} is damaged.", "Run: fleet sync") from None


_PLAIN_FIELDS = (
    "host",
    "user",
    "port",
    "unsaid_port",
    "allow_remote_hermes",
    "read_only",
    "allow_commands",
    "hub_toolsets",
    "root",
    "home",
    "ssh_configs",
    "sockets",
)


def _route(hops: list[Any]) -> Route:
    *earlier, (name, address, user, port, key, options) = hops
    via = _route(earlier) if earlier else None
    return Route(name, address, user, port, key, tuple(map(tuple, options)), via)
