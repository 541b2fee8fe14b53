"""Child processes that never outlive the wait for them, and how many can run at once."""

import asyncio
import contextlib
import os
import resource
import signal
import subprocess
from collections.abc import Coroutine, Iterable, Mapping, Sequence
from typing import IO, Any, TypeVar

T = TypeVar("T")

_FILES_PER_JOB = 6
_FILES_KEPT_FREE = 40


async def run_process(
    command: Sequence[str],
    stdout: IO[bytes] | None = None,
    stderr: IO[bytes] | None = None,
    environment: Mapping[str, str] | None = None,
    on_terminal: bool = False,
) -> int:
    """Run to the end. If the wait is cancelled, the process and all that it started are killed."""
    process = await asyncio.create_subprocess_exec(
        *command,
        stdin=subprocess.DEVNULL,
        stdout=stdout or subprocess.DEVNULL,
        stderr=stderr or (None if on_terminal else subprocess.DEVNULL),
        env=environment,
        start_new_session=not on_terminal,
    )
    try:
        return await process.wait()
    except asyncio.CancelledError:
        send = os.kill if on_terminal else os.killpg
        # First ask: ssh then restores the terminal, and Hermes ends its tools and MCP servers.
        for number, grace in ((signal.SIGTERM, 3), (signal.SIGKILL, 1)):
            with contextlib.suppress(ProcessLookupError, PermissionError, TimeoutError):
                send(process.pid, number)
                await asyncio.wait_for(process.wait(), grace)
        raise


def affordable(wanted: int) -> int:
    """How many of `wanted` parallel jobs the limit on open files allows, once raised as far as it goes."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    higher = 10240 if hard == resource.RLIM_INFINITY else min(hard, 10240)  # macOS refuses more
    if 0 <= soft < higher:
        with contextlib.suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (higher, hard))
            soft = higher
    return wanted if soft < 0 else max(1, min(wanted, (soft - _FILES_KEPT_FREE) // _FILES_PER_JOB))


async def together(jobs: Iterable[Coroutine[Any, Any, T]]) -> list[T]:
    """Like gather, but no job is left running or half cleaned up when one raises or the wait is cancelled."""
    try:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(job) for job in jobs]
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None
    return [task.result() for task in tasks]
