"""Decide whether a call is for a fleet host, and pass it on to the real ssh if not."""

import contextlib
import os
import signal
from pathlib import Path
from typing import NoReturn

from fleet.errors import FleetError
from fleet.launcher.call import Call
from fleet.launcher.destination import ROUTE_FILE, Destination
from fleet.ssh.programs import LAUNCHER_FOLDER, find_program


def destination_or_pass_on(folder: str, call: Call) -> Destination:
    if call.host and not call.sets_own_route and call.is_for_the_launcher:
        own = _read(Path(folder, ROUTE_FILE))
        if own.is_meant_by(call):
            return own
        # A gateway serves many profiles with one PATH, so each launcher serves the whole root.
        others = [other for other in _all_in(Path(own.root), call.host) if other.is_meant_by(call)]
        if others:
            return min(
                others, key=lambda other: ((other.route.key or "") != call.key, other.allow_remote_hermes)
            )
    return become("ssh", call.arguments)


def become(name: str, arguments: list[str]) -> NoReturn:
    program = find_program(name)
    if program is None:
        raise FleetError(f"{name} is not on PATH.", "Install the OpenSSH client.")
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and exec would pass that on
    os.execv(program, [program, *arguments])


def _read(path: Path) -> Destination:
    return Destination.from_file(str(path), path.read_bytes())


def _all_in(root: Path, host: str) -> list[Destination]:
    """Those that may be for this host. Another profile's damaged file is that profile's concern."""
    found = []
    for path in sorted(root.glob(f"profiles/[!.]*/{LAUNCHER_FOLDER}/{ROUTE_FILE}")):
        with contextlib.suppress(OSError, FleetError):
            if os.fsencode(host) in (content := path.read_bytes()):
                found.append(Destination.from_file(str(path), content))
    return [destination for destination in found if not destination.is_clone]
