"""Talk to a master's socket in OpenSSH's PROTOCOL.mux, which saves one ssh process a command.

The launcher loads this module for each of Hermes's calls, so it imports only what is quick to load.
"""

from __future__ import annotations

import _socket
import os
import stat
import sys

_HELLO, _VERSION = 0x00000001, 4
_NEW_SESSION, _ALIVE_CHECK, TERMINATE, STOP_LISTENING = 0x10000002, 0x10000004, 0x10000005, 0x10000009
EXIT_MESSAGE, _ALIVE, SESSION_OPENED = 0x80000004, 0x80000005, 0x80000006
_NO_ESCAPE = 0xFFFFFFFF
# Two seconds as a timeval, for an answer that needs no network.
_LOCAL_WAIT = (2).to_bytes(8, sys.byteorder) + bytes(8)


class Control:
    """One conversation with a master."""

    def __init__(self) -> None:
        self._socket = _socket.socket(_socket.AF_UNIX)
        # With settimeout, Python would poll before every call, which doubles the system calls.
        for option in (_socket.SO_RCVTIMEO, _socket.SO_SNDTIMEO):
            self._socket.setsockopt(_socket.SOL_SOCKET, option, _LOCAL_WAIT)

    def connect(self, path: str) -> None:
        """Raises OSError if no master of this user's answers at the path."""
        if not is_own_folder(os.path.dirname(path)):
            raise PermissionError
        self._socket.connect(path)
        self._send(_numbers(_HELLO, _VERSION))
        if (self.receive() or ())[:2] != (_HELLO, _VERSION):  # extensions may follow
            raise ConnectionError

    def fileno(self) -> int:
        return self._socket.fileno()

    def close(self) -> None:
        self._socket.close()

    def request(self, kind: int) -> tuple[int, int, int] | None:
        self._send(_numbers(kind, 1))
        return self.receive()

    def ask_for_session(self, line: str, environment: list[str], streams: list[int]) -> bool:
        """False if the master has gone. It keeps copies of `streams`: stdin, stdout and stderr."""
        # No terminal, X11 or subsystem; the agent if the master forwards it. Each flag takes 32 bits.
        flags = _numbers(0, 0, 1, 0, _NO_ESCAPE)
        strings = b"".join(_string(os.fsencode(text)) for text in ("", line, *environment))
        try:
            self._send(_numbers(_NEW_SESSION, 1) + _string(b"") + flags + strings)
            for descriptor in streams:
                rights = (_socket.SOL_SOCKET, _socket.SCM_RIGHTS, descriptor.to_bytes(4, sys.byteorder))
                self._socket.sendmsg([b"\0"], [rights])
        except OSError:
            return False
        return True

    def receive(self) -> tuple[int, int, int] | None:
        """A message's type and first two numbers, or None once the master has hung up."""
        try:
            message = self._read(int.from_bytes(self._read(4))).ljust(12, b"\0")
        except ConnectionError:
            return None
        return int.from_bytes(message[:4]), int.from_bytes(message[4:8]), int.from_bytes(message[8:12])

    def _send(self, message: bytes) -> None:
        self._socket.sendall(_string(message))

    def _read(self, size: int) -> bytes:
        content = b""
        while len(content) < size:
            chunk = self._socket.recv(size - len(content))
            if not chunk:
                raise ConnectionError
            content += chunk
        return content


def is_own_folder(path: str) -> bool:
    """Another user could put a folder, with a false master in it, where a cleaner has removed fleet's."""
    status = os.lstat(path)
    return stat.S_ISDIR(status.st_mode) and status.st_uid == os.getuid()


def identity(path: str) -> object:
    """It changes whenever another master takes over the socket. None if there is no socket."""
    try:
        status = os.lstat(path)
    except OSError:
        return None
    return status.st_ino, status.st_ctime_ns


def request(path: str, kind: int) -> tuple[int, int, int] | None:
    """The master's reply, or None if there is no master or it does not answer."""
    control = Control()
    try:
        control.connect(path)
        return control.request(kind)
    except OSError:
        return None
    finally:
        control.close()


def master_pid(path: str) -> int | None:
    reply = request(path, _ALIVE_CHECK)
    return reply[2] if reply and reply[0] == _ALIVE else None


def _numbers(*values: int) -> bytes:
    return b"".join([value.to_bytes(4) for value in values])


def _string(content: bytes) -> bytes:
    return len(content).to_bytes(4) + content
