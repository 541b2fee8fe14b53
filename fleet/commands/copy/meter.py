"""Tell how far a copy is, also in the middle of one large file."""

import contextlib
import os
import threading
from collections.abc import Iterator

from fleet.progress import OnProgress


class Meter:
    """Reports the bytes moved and the hosts done, a few times a second."""

    def __init__(self, on_progress: OnProgress, verb: str, hosts: int) -> None:
        self._on_progress = on_progress
        self._verb = verb
        self._hosts = hosts
        self._hosts_done = 0
        self._bytes = 0
        self._watched: set[int] = set()
        self._lock = threading.Lock()
        self._ended = threading.Event()
        self._reporter = threading.Thread(target=self._report, daemon=True)

    def __enter__(self) -> "Meter":
        self._reporter.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._ended.set()
        self._reporter.join()

    def add(self, size: int) -> None:
        with self._lock:
            self._bytes += size

    def host_done(self) -> None:
        with self._lock:
            self._hosts_done += 1

    @contextlib.contextmanager
    def watching(self, descriptor: int) -> Iterator[None]:
        """Count what someone else reads from this file."""
        with self._lock:
            self._watched.add(descriptor)
        try:
            yield
        finally:
            with self._lock:
                self._watched.remove(descriptor)
                self._bytes += _position(descriptor)

    def _report(self) -> None:
        while not self._ended.wait(0.2):
            with self._lock:
                moved = self._bytes + sum(map(_position, self._watched))
            self._on_progress(f"{self._verb} {size_text(moved)}, hosts done", self._hosts_done, self._hosts)


def _position(descriptor: int) -> int:
    return os.lseek(descriptor, 0, os.SEEK_CUR)


def size_text(size: int) -> str:
    for unit, factor in (("GB", 10**9), ("MB", 10**6), ("kB", 10**3)):
        if size >= factor:
            return f"{size / factor:.1f} {unit}"
    return f"{size} B"
