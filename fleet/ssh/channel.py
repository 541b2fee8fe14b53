"""This end of one session's three streams. The launcher loads this module, so its imports are few."""

from __future__ import annotations

import _socket
import fcntl
import os
import sys

from fleet.ssh import mux

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

_SMALL_READ = 1 << 14  # a larger buffer costs three more system calls a read
_LARGE_READ = 1 << 18
_WIDE_PIPE = 1 << 20  # for a flood, which then takes a quarter less time


class Channel:
    """A session that a master has been asked for, and the pipes to it."""

    def __init__(self, has_much_input: bool) -> None:
        self._has_much_input = has_much_input
        self.control = mux.Control()
        self.is_requested = False
        self.stdin = self.stdout = self.stderr = -1
        self._read_size = _SMALL_READ
        self._widened: set[int] = set()

    def request(self, socket: str, line: str, environment: Sequence[str]) -> None:
        """The master's reply comes through `control`. Without a master, `is_requested` stays false."""
        try:
            self.control.connect(socket)
        except OSError:
            return
        far = [-1, -1, -1]
        try:
            far[0], self.stdin = (
                _socket_pair() if self._has_much_input and sys.platform == "linux" else os.pipe()
            )
            self.stdout, far[1] = os.pipe()
            self.stderr, far[2] = os.pipe()
            os.set_blocking(self.stdin, False)
            self.is_requested = self.control.ask_for_session(line, [*environment], far)
        finally:
            _close(*far)
            if not self.is_requested:
                self.close()

    def read(self, descriptor: int) -> bytes:
        chunk = os.read(descriptor, self._read_size)
        if len(chunk) == self._read_size:
            self._read_size = _LARGE_READ
            self._widen(descriptor)
        return chunk

    def write(self, content: memoryview) -> int:
        """How much of it stdin had room for. Raises ConnectionError if the command reads no more."""
        try:
            return os.write(self.stdin, content)
        except BlockingIOError:
            return 0

    def end_input(self) -> None:
        _close(self.stdin)
        self.stdin = -1

    def close(self) -> None:
        self.control.close()
        _close(self.stdin, self.stdout, self.stderr)
        self.stdin = self.stdout = self.stderr = -1

    def _widen(self, descriptor: int) -> None:
        if descriptor not in self._widened and hasattr(fcntl, "F_SETPIPE_SZ"):
            self._widened.add(descriptor)
            try:  # noqa: SIM105
                fcntl.fcntl(descriptor, fcntl.F_SETPIPE_SZ, _WIDE_PIPE)
            except OSError:
                pass


def _socket_pair() -> tuple[int, int]:
    """A full pipe would wake its writer for every small piece that ssh takes out.

    Not for macOS, which can destroy a socket that is closed while on its way to another process.
    """
    far, near = _socket.socketpair()
    near.setsockopt(_socket.SOL_SOCKET, _socket.SO_SNDBUF, _WIDE_PIPE)
    return far.detach(), near.detach()


def _close(*descriptors: int) -> None:
    for descriptor in descriptors:
        if descriptor >= 0:
            os.close(descriptor)
