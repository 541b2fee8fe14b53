"""One fresh login, left behind as the master."""

import asyncio
import math
import os
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from fleet import files
from fleet.findings import Finding
from fleet.processes import run_process
from fleet.ssh import mux
from fleet.ssh.client import Client, Link
from fleet.ssh.diagnose import (
    LOG_OPTIONS,
    diagnose,
    forwarding_error,
    host_key,
    missing_key,
    takes_password,
    timed_out,
)
from fleet.ssh.route import PERSIST_SECONDS

HELD = ".held"
LOG = ".log"


@dataclass(frozen=True, slots=True)
class Login:
    failure: Finding | None = None
    seconds: float | None = None  # None if a live master served
    host_key: tuple[str, str] | None = None
    key_is_new: bool = False
    held: bool = False
    takes_password: bool = False


async def is_held(link: Link) -> bool:
    """Whether `fleet connect` opened the live master."""
    marker = files.read_bytes(link.socket + HELD)
    return marker is not None and marker.decode() == str(await mux.master_pid(link.socket))


async def close(socket: str) -> None:
    await mux.request(socket, mux.TERMINATE)
    for suffix in ("", HELD, LOG):
        files.remove(socket + suffix)


async def log_in(
    client: Client,
    link: Link,
    timeout: float,
    hold: bool = False,
    keep: bool = True,
    first: Sequence[str] = (),
) -> Login:
    """With `hold`, ssh may ask on the terminal and the master never expires. Without `keep`, none stays."""
    if failure := missing_key(link):
        return Login(failure)
    # The old master serves until the new one is up, so the new one starts under another name.
    draft = f"{client.sockets}/new-{os.urandom(6).hex()}"
    log_path = Path(draft + LOG)
    command = [
        *client.login_command(link, log_path, [*first, *LOG_OPTIONS], on_terminal=hold),
        *("-o", f"ControlPersist={'yes' if hold else PERSIST_SECONDS}", "-o", "ControlMaster=yes"),
        *("-o", f"ConnectTimeout={math.ceil(timeout)}", "-o", f"BatchMode={'no' if hold else 'yes'}"),
        *("-S", draft, "-f", "-N", "--", link.route.address),
    ]
    files.create(log_path, b"")
    jump_log = link.via.socket + LOG if link.via else os.devnull
    jump_log_start, start = _size(jump_log), time.monotonic()
    try:
        try:
            async with asyncio.timeout(None if hold else timeout):
                exit_code = await run_process(command, on_terminal=hold)
        except TimeoutError:
            return Login(timed_out(link, timeout))
        seconds = time.monotonic() - start
        log = log_path.read_text(errors="replace")
        if "forwarding request failed" in log:
            log += forwarding_error(link, _log_since(jump_log, jump_log_start))
        shown, is_new = host_key(log), "Permanently added" in log
        if exit_code:
            return Login(diagnose(link, log), None, shown, is_new, takes_password=takes_password(log))
        if keep:
            await _take_over(draft, link.socket, hold)
        return Login(None, seconds, shown, is_new, hold)
    finally:
        files.remove(log_path)
        if os.path.exists(draft):
            await close(draft)


async def _take_over(draft: str, socket: str, hold: bool) -> None:
    files.remove(socket + HELD)
    if hold:
        files.create(socket + HELD, str(await mux.master_pid(draft)).encode())
    # The old master finishes what runs on it, then exits.
    await mux.request(socket, mux.STOP_LISTENING)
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
