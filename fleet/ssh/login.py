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
from fleet.ssh.diagnose import LOG_OPTIONS, diagnose, host_key, missing_key, takes_password, timed_out
from fleet.ssh.route import PERSIST_SECONDS

HELD = ".held"
_QUICK_REFUSAL = 8  # seconds; "No route to host" takes about 3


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


async def close(socket: str) -> bool:
    closed = await mux.master_pid(socket) is not None
    await mux.request(socket, mux.TERMINATE)
    files.remove(socket)
    files.remove(socket + HELD)
    return closed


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
    log_path = Path(draft + ".log")
    command = [
        *client.login_command(link, log_path, [*first, *LOG_OPTIONS], on_terminal=hold),
        *("-o", f"ControlPersist={'yes' if hold else PERSIST_SECONDS}", "-o", "ControlMaster=yes"),
        *("-o", f"ConnectTimeout={math.ceil(timeout)}", "-o", f"BatchMode={'no' if hold else 'yes'}"),
        *("-S", draft, "-f", "-N", "--", link.route.address),
    ]
    files.create(log_path, b"")
    start = time.monotonic()
    try:
        try:
            async with asyncio.timeout(None if hold else timeout):
                exit_code = await run_process(command, on_terminal=hold)
        except TimeoutError:
            return Login(timed_out(link, timeout))
        seconds = time.monotonic() - start
        log = log_path.read_text(errors="replace")
        if link.via and "forwarding request failed" in log:
            log += await _why_no_tunnel(link, link.via, seconds)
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


async def _why_no_tunnel(link: Link, via: Link, first_try: float) -> str:
    """The jump host's reason, as a line for the log. The host's sshd was never reached, so it counts nothing."""
    if first_try > _QUICK_REFUSAL:
        return "open failed: timed out\n"
    settings = link.settings
    asking = asyncio.create_task(
        mux.forwarding_error(via.socket, settings.hostname, settings.port, 2 * _QUICK_REFUSAL)
    )
    try:
        return f"open failed: {await asyncio.shield(asking) or 'no reason given'}\n"
    finally:
        await asking  # even on Ctrl-C: a master dies if its client leaves in the middle of this
