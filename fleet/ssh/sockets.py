"""The folder for masters' sockets, and the names of the files in it."""

import os
import re
import shlex
from collections.abc import Iterable
from pathlib import Path

from fleet.errors import FleetError
from fleet.ssh import mux
from fleet.ssh.checksum import cksum
from fleet.ssh.route import Route, short_hash

# Files beside a socket.
HELD = ".held"  # the pid of a master that `fleet connect` opened
LOG = ".log"  # the master's log
LOCK = ".lock"  # locked during a login; it holds the last failure
SHELL = ".shell"  # the account's login shell

_PATH_LIMIT = 40  # macOS allows 104 bytes for a socket's path; the name and ssh's suffix take the rest
_SHORT_ALIAS = re.compile(r"[A-Za-z0-9._-]{1,26}")


class SocketFolder:
    """Where masters listen. Those of one `scope` are shared by every process that uses that scope."""

    def __init__(self, scope: str, path: Path | None = None) -> None:
        # Not under $TMPDIR or $XDG_RUNTIME_DIR, which differ between a terminal and cron.
        self.path = Path(path or os.environ.get("FLEET_SOCKET_DIR") or f"/tmp/fleet-{os.getuid()}").absolute()
        self.scope = short_hash(scope, 6)

    def make(self) -> None:
        """Called before each use, since a cleaner of /tmp may remove the folder at any time."""
        fix = "Set FLEET_SOCKET_DIR to a short, plain path of your own, then run `fleet sync`."
        text = str(self.path)
        if len(text) > _PATH_LIMIT or shlex.quote(text) != text or "%" in text:
            raise FleetError(f"{text} is too long or too unusual a path to hold ssh's sockets.", fix)
        self.path.mkdir(0o700, parents=True, exist_ok=True)
        if not mux.is_own_folder(text):
            raise FleetError(f"{text}, the folder for ssh's sockets, is a link or is not yours.", fix)
        if self.path.stat().st_mode & 0o077:
            self.path.chmod(0o700)

    def socket(self, route: Route, checksum: int) -> str:
        return f"{self.path}/{self.scope}+{stem(route)}+{checksum}"

    def in_use(self, routes: Iterable[Route]) -> dict[str, list[str]]:
        """Every socket of this scope, with the names of the routes that it serves or once served."""
        owners: dict[str, list[str]] = {}
        for route in routes:
            for each in {_name_stem(route.name), stem(route)}:
                owners.setdefault(each, []).append(route.name)
        sockets = {}
        for path in self.path.glob(f"{self.scope}+*+*[0-9]"):
            found = path.name.split("+")[1]
            if found.startswith("="):
                found = found[: len(_name_stem(""))]
            sockets[str(path)] = owners.get(found, [])
        return sockets


def stem(route: Route) -> str:
    """A bare alias has one socket, whether it is a host of its own or in a ProxyJump line."""
    alias = route.address.removeprefix("ssh://")
    from_config = alias != route.address
    if _SHORT_ALIAS.fullmatch(alias) and (from_config or not route.arguments()):
        return alias
    if from_config:
        return str(cksum(os.fsencode(alias)))
    return _name_stem(route.name) + short_hash([hop.question() for hop in route.hops], 10)


def _name_stem(name: str) -> str:
    return f"={short_hash(name, 10)}"
