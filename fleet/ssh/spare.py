"""A shell that stays on a host and runs one command after another, each in a subshell."""

import os
import re
from typing import TYPE_CHECKING

from fleet.event import Event
from fleet.ssh import mux
from fleet.ssh.command import Command
from fleet.ssh.framing import RUN_EACH_LINE, in_subshell, sh_line
from fleet.ssh.link import Link
from fleet.ssh.session import Session, sent_variables

if TYPE_CHECKING:
    from fleet.ssh.session import Kind, Sink

# What these start can outlive the command, and would then print into the next one's output.
_BACKGROUND = re.compile(r"(?<![&|>])&(?![&>])|[<>]\(|coproc|\btimeout\b")


def suits_a_spare(command: Command) -> bool:
    is_plain = command.shell == "bash or sh" and not command.sudo and command.stdin == b""
    return command.only_reads and is_plain and not _BACKGROUND.search(command.text)


class UntilMark:
    """Passes a stream on to a sink, up to a mark."""

    def __init__(self, mark: bytes, sink: "Sink") -> None:
        self.after_mark: bytes | None = None  # the rest of the mark's line, once that is whole
        self._mark = mark
        self._sink = sink
        self._held = b""  # it may be the start of the mark

    def __call__(self, chunk: bytes) -> None:
        if self.after_mark is not None:
            return
        seen = self._held + chunk
        end = seen.find(self._mark)
        if end < 0:
            end = max(0, len(seen) - len(self._mark))
        elif b"\n" in seen[end:]:
            self.after_mark = seen[end + len(self._mark) :].partition(b"\n")[0]
        self._held = seen[end:]
        if end:
            self._sink(seen[:end])

    def flush(self) -> None:
        """For a stream whose mark will not come."""
        if self._held and not self._held.startswith(self._mark):
            self._sink(self._held)


class Spare(Session):
    """One such shell. It spares each command the start of a session and of a shell."""

    def __init__(self, link: Link, login_shell: str) -> None:
        # With no input at all, the shell would get /dev/null, and never see a command.
        waiting = Command(RUN_EACH_LINE, shell="bash or sh", stdin=b"\n")
        super().__init__(waiting, len, len, login_shell)
        self.socket = link.socket
        self.master = mux.identity(link.socket)
        self.is_fit = True  # for another command
        self._ends: list[UntilMark] = []
        self._channel.request(link.socket, self._frame.line, sent_variables(link.settings.sendenv))

    def run_command(
        self, command: Command, sinks: tuple["Sink", "Sink"], stop: Event, patience: float
    ) -> "Kind | None":
        """None if the shell has gone or does not answer, and nothing ran."""
        self.is_fit = False
        # The link may have died during the wait, so the shell must answer before it gets the command.
        if not self._answers(stop, min(patience, command.deadline or patience)):
            return None
        self._command = command
        self._send(in_subshell(command.text), sinks)
        kind = self._follow(self.socket, stop, patience)
        for end in self._ends:
            end.flush()
        self.is_fit = kind == "exited" and not self._hung_up
        return kind

    def close(self) -> None:
        self._channel.close()

    def _answers(self, stop: Event, patience: float) -> bool:
        if self.has_started:
            self._send(":", (len, len))
            is_in_time = self._pump(self._has_ended, patience, stop)
        else:
            is_in_time = not self._open(stop, patience) and self._pump(
                lambda: self.has_started or self._hung_up, patience, stop
            )
        return is_in_time and not self._hung_up

    def _send(self, script: str, sinks: tuple["Sink", "Sink"]) -> None:
        """A new pair of marks follows the script's output, with its exit code."""
        random = os.urandom(12).hex()
        self.exit_code = None
        self._ends = [
            UntilMark(f"{random}-out".encode(), sinks[0]),
            UntilMark(f"{random}-err".encode(), sinks[1]),
        ]
        self._sinks = self._ends[0], self._ends[1]
        self._unsent = memoryview(sh_line(f'{script}; echo {random}""-out $?; echo {random}""-err >&2'))

    def _has_ended(self) -> bool:
        code, stderr_end = (end.after_mark for end in self._ends)
        if code is None or stderr_end is None or not code.strip().isdigit():
            return super()._has_ended()
        self.exit_code = int(code)
        return True

    def _source(self) -> None:
        """Its input stays open, for the next command."""
