"""One fresh login, left behind as the master."""

import math
import os
import shlex
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

from fleet import files
from fleet.causes import Cause
from fleet.event import Event
from fleet.findings import Finding
from fleet.processes import run_process
from fleet.ssh import diagnose, mux
from fleet.ssh.client import Client
from fleet.ssh.link import Link
from fleet.ssh.route import PERSIST_SECONDS
from fleet.ssh.sockets import HELD, LOG, SHELL

# A master leaves the terminal by itself, but its tunnel would die with it. macOS has no setsid(1).
_OFF_TERMINAL = (sys.executable, "-c", "import os, sys; os.setsid(); os.execv(sys.argv[1], sys.argv[1:])")

STOPPED = Finding(Cause.SKIPPED, "Nothing ran, because the work was stopped first.", severity="warn")


class Purpose(Enum):
    """What becomes of a login."""

    USE = auto()  # it is the master, until it has been idle for a while
    HOLD = auto()  # ssh may ask on the terminal, and the master never expires
    TRY = auto()  # it is closed at once


@dataclass(frozen=True, slots=True)
class Login:
    """How a login went, or that an open master made one needless."""

    failure: Finding | None = None
    seconds: float | None = None  # None if an open master served
    host_key: tuple[str, str] | None = None
    key_is_new: bool = False
    held: bool = False
    takes_password: bool = False


def is_held(link: Link) -> bool:
    """Whether `fleet connect` opened the live master."""
    marker = files.read_bytes(link.socket + HELD)
    return marker is not None and marker == str(mux.master_pid(link.socket)).encode()


def close(socket: str) -> None:
    mux.request(socket, mux.TERMINATE)
    for suffix in ("", HELD, LOG, SHELL):
        files.remove(socket + suffix)


def log_in(
    client: Client, link: Link, timeout: float, stop: Event, purpose: Purpose, options: Sequence[str] = ()
) -> Login:
    """The jump host's master must be open. `options` outrank all others."""
    if failure := diagnose.missing_key(link):
        return Login(failure)
    client.prepare()
    hold = purpose is Purpose.HOLD
    # The old master serves until the new one is up, so the new one starts under another name.
    draft = f"{client.sockets.path}/new-{os.urandom(6).hex()}"
    command = _login_command(client, link, draft, timeout, hold, options)
    files.create(draft + LOG, b"")
    jump_log = link.via.socket + LOG if link.via else os.devnull
    jump_log_start, start = _size(jump_log), time.monotonic()
    try:
        exit_code = run_process(command, stop, None if hold else timeout, on_terminal=hold)
        seconds = time.monotonic() - start
        log = _log_since(draft + LOG, 0)
        if "forwarding request failed" in log:
            log += diagnose.forwarding_error(link, _log_since(jump_log, jump_log_start))
        shown, is_new = diagnose.host_key(log), "Permanently added" in log
        if exit_code != 0 and stop.is_set():
            return Login(STOPPED)
        if exit_code is None:
            return Login(diagnose.timed_out(link, timeout), None, shown, is_new)
        if exit_code:
            takes_password = diagnose.takes_password(log)
            return Login(diagnose.diagnose(link, log), None, shown, is_new, takes_password=takes_password)
        if purpose is not Purpose.TRY:
            _take_over(draft, link.socket, hold)
        return Login(None, seconds, shown, is_new, hold)
    finally:
        close(draft)


def _login_command(
    client: Client, link: Link, draft: str, timeout: float, hold: bool, options: Sequence[str]
) -> list[str]:
    first = [*options, *diagnose.LOG_OPTIONS]
    if link.settings.stricthostkeychecking == "false":  # "no" would accept a changed key
        first += ["-o", "StrictHostKeyChecking=accept-new"]
    if link.via:
        program = [*(_OFF_TERMINAL if hold else ()), client.command[0], "-E", draft + LOG]
        first += ["-o", f"ProxyCommand={tunnel_command(program, link.via.socket)}"]
    return [
        *client.command,
        *("-E", draft + LOG, *first, *link.route.arguments()),
        *("-o", f"ControlPersist={'yes' if hold else PERSIST_SECONDS}", "-o", "ControlMaster=yes"),
        *("-o", f"ConnectTimeout={math.ceil(timeout)}", "-o", f"BatchMode={'no' if hold else 'yes'}"),
        *("-S", draft, "-f", "-N", "--", link.route.address),
    ]


def tunnel_command(program: Sequence[str], socket: str) -> str:
    """A ProxyCommand over a jump host's master. Without that master it fails."""
    start = shlex.join(program).replace("%", "%%")
    return f"{start} -F /dev/null -o ProxyCommand=false -S {socket} -W '[%h]:%p' jump"


def by_hand(client: Client, link: Link) -> str:
    """A command that repeats this login with no master involved."""
    proxy = []
    if link.via and link.route.via:
        hop = by_hand(client, link.via).replace(" -v ", " ", 1).replace("%", "%%")
        proxy = ["-o", f"ProxyCommand={hop} -W '[%h]:%p'"]
    return shlex.join(
        [*client.command, "-v", "-S", "none", *proxy, *link.route.arguments(), link.route.address]
    )


def _take_over(draft: str, socket: str, hold: bool) -> None:
    files.remove(socket + HELD)
    files.remove(socket + SHELL)
    if hold:
        files.create(socket + HELD, str(mux.master_pid(draft)).encode())
    # The old master finishes what runs on it, then exits.
    mux.request(socket, mux.STOP_LISTENING)
    os.replace(draft, socket)
    os.replace(draft + LOG, socket + LOG)


def _size(path: str) -> int:
    try:
        return os.path.getsize(path)
    except OSError:
        return 0


def _log_since(path: str, start: int) -> str:
    try:
        with open(path, "rb") as log:
            log.seek(start)
            return log.read().decode(errors="replace")
    except OSError:
        return ""
