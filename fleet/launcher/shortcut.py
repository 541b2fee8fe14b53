"""Remember which socket a call came to, so that the next call need not load the code that works it out.

A shortcut holds only while the profile's route and the ssh config stay the same.
"""

from __future__ import annotations

import marshal
import os
import zlib

from fleet.launcher.call import Call
from fleet.ssh.checksum import cksum, state_of
from fleet.ssh.mux import is_own_folder


class Shortcut:
    """A master's socket, with what must still be true for it to lead to the right machine."""

    def __init__(
        self,
        socket: str,
        profile: str,
        read_only: bool,
        allow_remote_hermes: bool,
        sent_variables: list[str],
        route_file: tuple[str, bytes],
        home: str,
        states: dict[str, object],
        questions: list[tuple[list[str], int]],
    ) -> None:
        self.socket = socket
        self.profile = profile
        self.read_only = read_only
        self.allow_remote_hermes = allow_remote_hermes
        self.sent_variables = sent_variables  # the patterns of SendEnv in the ssh config
        self.route_file = route_file  # its path and content
        self.home = home
        self.states = states  # of the ssh config's files and folders
        # Where the files alone do not decide: for each hop, `ssh -G` and the checksum of its answer.
        self.questions = questions

    def holds(self) -> bool:
        path, content = self.route_file
        with open(path, "rb") as file:
            if file.read() != content:
                return False
        if any(state_of(path) != state for path, state in self.states.items()):
            return False
        return all(cksum(self._output_of(command)) == checksum for command, checksum in self.questions)

    def to_bytes(self, key: bytes) -> bytes:
        body = marshal.dumps(vars(self))
        return _seal(key, body) + body

    def _output_of(self, command: list[str]) -> bytes:
        reader, writer = os.pipe()
        streams = [
            (os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0),
            (os.POSIX_SPAWN_DUP2, writer, 1),
            (os.POSIX_SPAWN_OPEN, 2, os.devnull, os.O_WRONLY, 0),
        ]
        with open(reader, "rb") as answer:
            try:
                pid = os.posix_spawn(
                    command[0], command, {**os.environ, "HOME": self.home}, file_actions=streams
                )
            finally:
                os.close(writer)
            output = answer.read()
        os.waitpid(pid, 0)
        return output


def key_for(folder: str, call: Call) -> bytes:
    return os.fsencode("\0".join((folder, call.user, call.host, call.port, call.key, "")))


def path_for(sockets: str, key: bytes) -> str:
    return f"{sockets}/shortcut-{zlib.crc32(key):08x}"


def find(sockets: str, key: bytes) -> Shortcut | None:
    """None if there is none, or it is damaged or no longer holds."""
    try:
        if not is_own_folder(sockets):
            return None
        with open(path_for(sockets, key), "rb") as file:
            content = file.read()
        body = content[len(_seal(key, b"")) :]
        if not content.startswith(_seal(key, body)):
            return None
        shortcut = Shortcut(**marshal.loads(body))
        return shortcut if shortcut.holds() else None
    except (OSError, EOFError, ValueError, TypeError):  # also one from another version of fleet or Python
        return None


def _seal(key: bytes, body: bytes) -> bytes:
    return key + zlib.crc32(body).to_bytes(4)
