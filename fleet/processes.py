"""Child processes that never outlive the wait for them."""

import contextlib
import os
import signal
import subprocess
import threading
from collections.abc import Callable, Mapping, Sequence
from typing import IO

from fleet.event import Event, wait_for


def run_process(
    command: Sequence[str],
    stop: Event,
    seconds: float | None,
    stdout: IO[bytes] | None = None,
    stderr: IO[bytes] | None = None,
    environment: Mapping[str, str] | None = None,
    on_terminal: bool = False,
    more_time: Callable[[], float] = lambda: 0,
) -> int | None:
    """The exit code.

    None if the time ran out or `stop` was set; the process and its children are then ended.
    `more_time` is asked once, when `seconds` have passed.
    """
    process = subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=stdout or subprocess.DEVNULL,
        stderr=stderr or (None if on_terminal else subprocess.DEVNULL),
        env=environment,
        start_new_session=not on_terminal,
    )
    # Popen.wait with a timeout polls, which would add up to 50 ms to each login.
    ended, writer = os.pipe()

    def report_the_end() -> None:
        process.wait()
        os.close(writer)

    threading.Thread(target=report_the_end, daemon=True).start()
    try:
        ready = wait_for([ended, stop.fileno()], [], seconds) or wait_for(
            [ended, stop.fileno()], [], more_time()
        )
        if ended in ready:
            return process.returncode
        send = os.kill if on_terminal else os.killpg
        # First ask: ssh then restores the terminal, and Hermes ends its tools and MCP servers.
        for number, grace in ((signal.SIGTERM, 3), (signal.SIGKILL, 1)):
            with contextlib.suppress(ProcessLookupError, PermissionError):
                send(process.pid, number)
            wait_for([ended], [], grace)
        return None
    finally:
        os.close(ended)
