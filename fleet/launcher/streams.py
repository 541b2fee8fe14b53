"""The caller's own input and output."""

from __future__ import annotations

import os
import select

from fleet.event import Event, wait_for
from fleet.hermes.calls import command_for
from fleet.launcher.call import Call
from fleet.launcher.vouching import is_read_only
from fleet.ssh.command import Command

FAILED = 255  # as for ssh
# Seconds before a silent master is replaced. Hermes allows 15 in all, for every hop's wait and login.
PATIENCE = 2.5


class Output:
    """Passes one stream on to the caller, and drops it once the caller has gone."""

    def __init__(self, descriptor: int, gone: Event) -> None:
        self._descriptor = descriptor
        self._gone = gone.fileno()

    def __call__(self, chunk: bytes) -> None:
        rest = memoryview(chunk)
        # In pieces that cannot block, so that a caller that stops reading does not hide its own end.
        while rest and self._gone not in wait_for([self._gone], [self._descriptor], None):
            rest = rest[os.write(self._descriptor, rest[: select.PIPE_BUF]) :]


def command_of(call: Call, allow_remote_hermes: bool, read_only: bool) -> Command:
    variables = {name: os.environ[name] for name in call.variables if name in os.environ}
    has_input = call.has_input and not os.path.samestat(os.fstat(0), os.stat(os.devnull))
    stdin = 0 if has_input else b""
    return command_for(
        call.words,
        stdin=stdin,
        variables=variables,
        allow_remote_hermes=allow_remote_hermes,
        read_only=is_read_only(read_only),
    )


def complain(text: str) -> int:
    """One line, since Hermes shows it to the agent as the command's output."""
    line = "".join(letter if letter.isprintable() else " " for letter in text)
    os.write(2, f"fleet: {line}\n".encode(errors="replace"))
    return FAILED
