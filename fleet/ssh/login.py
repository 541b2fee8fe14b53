"""One fresh login, left behind as the master."""

import math
import os
import shlex
import sys
import time
from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

from fleet import files
from fleet.event import Event
from fleet.findings import Finding
from fleet.processes import run_process
from fleet.ssh import diagnose, introduction, mux
from fleet.ssh.client import Client
from fleet.ssh.endings import STOPPED, unfinished
from fleet.ssh.known_hosts import key_not_recorded
from fleet.ssh.link import Link
from fleet.ssh.login_findings import (
    OtherKey,
    kept_waiting,
    other_key,
    with_certificate_advice,
)
from fleet.ssh.route import PERSIST_SECONDS
from fleet.ssh.session import Session, keeper
from fleet.ssh.sockets import HELD, LOG, SHELL

# A master leaves the terminal by itself, but its tunnel would die with it. macOS has no setsid(1).
_OFF_TERMINAL = (sys.executable, "-c", "import os, sys; os.setsid(); os.execv(sys.argv[1], sys.argv[1:])")

DEFAULT_TIMEOUT = 10.0
_ASLEEP_AFTER = 2.0  # seconds for an optional host's first answer, unless the timeout is above the default
_INTRODUCTION_WAIT = 2.0  # where the answer is only for the record, and a slow shell must not delay Hermes
_HOST_ANSWERED = "Remote protocol version"
_SAID = ".said"  # ssh prints the server's banner apart from its log


class Purpose(Enum):
    """What becomes of a login."""

    USE = auto()  # it is the master, until it has been idle for a while
    HOLD = auto()  # ssh may ask on the terminal, and the master never expires
    TRY = auto()  # it is closed at once


class Login(NamedTuple):
    """How a login went, or that an open master made one needless."""

    failure: Finding | None = None
    seconds: float | None = None  # None if an open master served
    host_key: tuple[str, str] | None = None
    key_is_new: bool = False
    held: bool = False
    takes_password: bool = False
    other_key: OtherKey | None = None


def is_held(link: Link) -> bool:
    """Whether `fleet connect` opened the live master."""
    marker = files.read_bytes(link.socket + HELD)
    return marker is not None and marker == str(mux.master_pid(link.socket)).encode()


def close(socket: str) -> None:
    mux.request(socket, mux.TERMINATE)
    for suffix in ("", HELD, LOG, SHELL):
        files.remove(socket + suffix)


def log_in(
    client: Client,
    link: Link,
    timeout: float,
    stop: Event,
    purpose: Purpose,
    options: Sequence[str] = (),
    skip_name: bool = False,
) -> Login:
    """The jump host's master must be open. `options` outrank all others.

    With `skip_name`, the host is asked for its name only where nothing else shows which machine it is.
    """
    if failure := diagnose.missing_key(link):
        return Login(failure)
    client.prepare()
    # The old master serves until the new one is up, so the new one starts under another name.
    draft = f"{client.sockets.path}/new-{os.urandom(6).hex()}"
    try:
        login = _start_master(client, link, draft, timeout, stop, purpose, options)
        if login.failure or purpose is Purpose.TRY:
            return login
        if failure := _verify_machine(client, link, draft, login, timeout, stop, skip_name):
            return login._replace(failure=failure, seconds=None)
        _take_over(draft, link.socket, login.held)
        return login
    finally:
        close(draft)
        files.remove(draft + _SAID)


def _start_master(
    client: Client,
    link: Link,
    draft: str,
    timeout: float,
    stop: Event,
    purpose: Purpose,
    options: Sequence[str],
) -> Login:
    hold = purpose is Purpose.HOLD
    command = _login_command(client, link, draft, timeout, hold, options)
    files.create(draft + LOG, b"")
    jump_log = link.via.socket + LOG if link.via else os.devnull
    jump_log_start = files.size(jump_log)
    known_hosts_size = sum(map(files.size, link.known_hosts_files[:1]))
    first_wait = (
        min(_ASLEEP_AFTER, timeout) if link.route.optional and timeout <= DEFAULT_TIMEOUT else timeout
    )

    def more_time() -> float:
        return timeout - first_wait if _HOST_ANSWERED in _log_since(draft + LOG, 0) else 0

    start = time.monotonic()
    if hold:
        exit_code = run_process(command, stop, None, on_terminal=True)
    else:
        with open(draft + _SAID, "wb") as said:
            exit_code = run_process(command, stop, first_wait, stderr=said, more_time=more_time)
    seconds, log = time.monotonic() - start, _log_since(draft + LOG, 0)
    if "forwarding request failed" in log:
        log += diagnose.forwarding_error(link, _log_since(jump_log, jump_log_start))
    login = Login(None, None, diagnose.host_key(log), "Permanently added" in log)
    if exit_code != 0 and stop.is_set():
        return Login(STOPPED)
    if purpose is not Purpose.TRY and (failure := key_not_recorded(link, log, known_hosts_size)):
        return login._replace(failure=failure, key_is_new=False)
    if exit_code is None and login.host_key:
        return login._replace(failure=kept_waiting(link, timeout, log, _log_since(draft + _SAID, 0)))
    if exit_code is None:
        return Login(diagnose.timed_out(link, first_wait + more_time()))
    if exit_code:
        failure = with_certificate_advice(diagnose.diagnose(link, log), link, login.host_key)
        return login._replace(failure=failure, takes_password=diagnose.takes_password(log))
    return login._replace(seconds=seconds, held=hold, other_key=other_key(link, log))


def _verify_machine(
    client: Client, link: Link, draft: str, login: Login, timeout: float, stop: Event, skip_name: bool
) -> Finding | None:
    """Where the key does not show which machine this is, ask for its hostname before anything else runs."""
    if login.host_key is None:
        return None
    relatives = client.machines.look_up(link, login.host_key[1])
    if not relatives.must_verify and (skip_name or not relatives.is_worth_asking):
        return None
    output = bytearray()
    command = introduction.question(timeout if relatives.must_verify else _INTRODUCTION_WAIT)
    session = Session(command, keeper(output), len)
    kind = session.run(draft, stop, timeout)
    if kind == "exited":
        return relatives.judge(introduction.read_answer(bytes(output), draft).hostname)
    return unfinished(link, command, session, kind) if relatives.must_verify else None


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
    if os.path.exists(draft + SHELL):
        os.replace(draft + SHELL, socket + SHELL)
    if hold:
        files.create(socket + HELD, str(mux.master_pid(draft)).encode())
    # The old master finishes what runs on it, then exits.
    mux.request(socket, mux.STOP_LISTENING)
    os.replace(draft, socket)
    os.replace(draft + LOG, socket + LOG)


def _log_since(path: str, start: int) -> str:
    try:
        with open(path, "rb") as log:
            log.seek(start)
            return log.read().decode(errors="replace")
    except OSError:
        return ""
