"""Take turns at logging in to one host, among threads and among processes."""

import contextlib
import fcntl
import json
import os
import time
from collections.abc import Iterator

from fleet import files
from fleet.causes import Cause
from fleet.event import Event
from fleet.findings import Finding, Fix
from fleet.ssh.sockets import LOCK


class Turn:
    """The right to log in.

    Callers that waited for a login that failed share its failure, and try no other.
    """

    def __init__(self, descriptor: int, asked_at: float) -> None:
        self._descriptor = descriptor
        self._asked_at = asked_at

    def failure_meanwhile(self) -> Finding | None:
        with contextlib.suppress(ValueError, TypeError):
            failed_at, cause, detail, fix = json.loads(os.pread(self._descriptor, 65536, 0))
            if self._asked_at <= failed_at <= time.time():
                return Finding(Cause(cause), detail, Fix(*fix))
        return None

    def share(self, failure: Finding) -> None:
        note = json.dumps([time.time(), failure.cause, failure.detail, failure.fix])
        with contextlib.suppress(OSError):
            os.ftruncate(self._descriptor, 0)
            os.pwrite(self._descriptor, note.encode(), 0)


@contextlib.contextmanager
def take_turn(socket: str, stop: Event, seconds: float) -> Iterator[Turn]:
    """Waits for up to `seconds`, since `fleet connect` may keep its turn for as long as a prompt is open."""
    asked_at, end = time.time(), time.monotonic() + seconds
    descriptor = os.open(socket + LOCK, os.O_RDWR | os.O_CREAT, files.PRIVATE)
    try:
        while not _try_lock(descriptor) and time.monotonic() < end and not stop.wait(0.02):
            pass
        yield Turn(descriptor, asked_at)
    finally:
        os.close(descriptor)


def _try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
