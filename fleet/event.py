"""An event that can be waited for together with file descriptors."""

from __future__ import annotations

import os
import select

_LONGEST_POLL = 2**31 - 1  # milliseconds, or 24 days


class Event:
    """Like threading.Event, but it has a descriptor for poll, and it works across a fork."""

    def __init__(self) -> None:
        self._reader, self._writer = os.pipe()

    def __enter__(self) -> Event:
        return self

    def __exit__(self, *error: object) -> None:
        os.close(self._reader)
        os.close(self._writer)

    def fileno(self) -> int:
        return self._reader

    def set(self) -> None:
        if not self.is_set():
            os.write(self._writer, b"!")

    def set_when_parent_ends(self) -> None:
        """For a forked child. The pipe's last writer is then the parent, so even SIGKILL sets the event."""
        os.close(self._writer)

    def is_set(self) -> bool:
        return self.wait(0)

    def wait(self, seconds: float | None = None) -> bool:
        return bool(wait_for([self._reader], [], seconds))


def wait_for(reading: list[int], writing: list[int], seconds: float | None) -> set[int]:
    """The descriptors that are ready, or none once the time is up."""
    poller = select.poll()
    for descriptor in reading:
        poller.register(descriptor, select.POLLIN)
    for descriptor in writing:
        poller.register(descriptor, select.POLLOUT)
    milliseconds = None if seconds is None else min(max(0, seconds) * 1000, _LONGEST_POLL)
    return {descriptor for descriptor, _ in poller.poll(milliseconds)}
