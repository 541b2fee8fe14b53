"""Run one command over one open master. The launcher loads this module, so its imports are few."""

from __future__ import annotations

import os
import time

from fleet.event import Event, wait_for
from fleet.ssh import mux
from fleet.ssh.channel import Channel
from fleet.ssh.command import Command
from fleet.ssh.framing import Frame, MarkedStream, end_group

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Literal

    Sink = Callable[[bytes], object]

    # Nothing has run:   absent (no master), silent (no answer), refused (by the host), withheld (stopped)
    # It ended:          exited, killed (by a signal)
    # fleet gave up:     late (past the deadline), stopped
    # Nobody knows:      lost (the connection), stalled (no answer, and the command has no frame)
    Kind = Literal[
        "absent", "silent", "refused", "withheld", "exited", "killed", "late", "stopped", "lost", "stalled"
    ]

_CHUNK = 1 << 18
_KEPT = 1 << 16
_WAIT_FOR_MARK = 1.0  # seconds, for a mark that may be on its way when fleet gives up


class Session:
    """One try at running a command. After `run`, its attributes say how that went."""

    def __init__(self, command: Command, stdout: Sink, stderr: Sink, login_shell: str | None = None) -> None:
        self.exit_code: int | None = None
        self.may_still_run = False  # after "late" and "stopped"
        self.had_no_room_to_end = False  # the host refused the session that was to end it
        self.password_prompts = 0
        self._command = command
        self._frame = frame = Frame(command, login_shell)
        self._sinks = stdout, stderr
        self._stdout = MarkedStream(frame.stdout_mark if frame.is_marked else None)
        self._stderr = MarkedStream(frame.stderr_mark if frame.is_marked else None)
        self._channel = Channel(has_much_input=isinstance(command.stdin, int))
        self._outputs: dict[int, MarkedStream] = {}  # until each ends
        self._unsent = memoryview(frame.opening)
        self._rest_of_input: bytes | int | None = command.stdin
        self._hung_up = False
        self._typing = 0.0  # seconds spent waiting for the password, which no deadline counts

    @property
    def has_started(self) -> bool:
        """Whether the shell got as far as the command."""
        return self._stdout.has_begun or self._stderr.has_begun

    @property
    def noise(self) -> tuple[bytes, bytes]:
        """What came on stdout and stderr before the command started, or instead."""
        return self._stdout.noise, self._stderr.noise.replace(self._frame.password_prompt, b"")

    @property
    def group(self) -> int | None:
        """The command's process group on the host."""
        number = self._stdout.after_mark.strip()
        return int(number) if number.isdigit() and int(number) > 1 else None

    def run(self, socket: str, stop: Event, patience: float, environment: Sequence[str] = ()) -> Kind:
        """`patience` is the seconds that the host may take to open the session."""
        try:
            self._channel.request(socket, self._frame.line, environment)
            return self._open(stop, patience) or self._follow(socket, stop, patience)
        finally:
            self._channel.close()

    def knock(self, socket: str, stop: Event, patience: float) -> bool:
        """Whether the host answers over this master, be it with a refusal. The command does not run."""
        try:
            self._channel.request(socket, self._frame.line, ())
            return self._open(stop, patience) in (None, "refused")
        finally:
            self._channel.close()

    def _open(self, stop: Event, patience: float) -> Kind | None:
        """Why no session opened, if none did."""
        channel = self._channel
        if not channel.is_requested:
            return "absent"
        self._outputs = {channel.stdout: self._stdout, channel.stderr: self._stderr}
        ready = wait_for([channel.control.fileno(), stop.fileno()], [], patience)
        if stop.fileno() in ready or not ready:
            if not self._frame.is_marked:
                return "stalled"
            return "withheld" if ready else "silent"
        # A master reports an open session before it sends the command.
        reply = self._channel.control.receive()
        if reply is None:
            return "absent"
        return None if reply[0] == mux.SESSION_OPENED else "refused"

    def _follow(self, socket: str, stop: Event, patience: float) -> Kind:
        master = mux.identity(socket)
        if self._pump(self._has_ended, self._command.deadline, stop):
            if self.exit_code is not None:
                return "exited"
            is_alive = mux.identity(socket) == master and mux.master_pid(socket)
            return "killed" if is_alive else "lost"
        kind: Kind = "stopped" if stop.is_set() else "late"
        self._end_on_host(socket, patience)
        return kind

    def _has_ended(self) -> bool:
        return self._hung_up and not self._outputs

    def _pump(self, done: Callable[[], bool], seconds: float | None, stop: Event | None = None) -> bool:
        """Move input and output until `done`. False if the time ran out first, or `stop` was set."""
        end = None if seconds is None else time.monotonic() + seconds - self._typing
        control, stopping = self._channel.control.fileno(), [stop.fileno()] if stop else []
        while not done():
            source = self._source()
            reading = [*self._outputs, *stopping] if self._hung_up else [*self._outputs, *stopping, control]
            if source is not None:
                reading.append(source)
            left = None if end is None else end + self._typing - time.monotonic()
            ready = wait_for(reading, [self._channel.stdin] if self._unsent else [], left)
            if not ready.isdisjoint(stopping) or (left is not None and left <= 0):
                return False
            if self._unsent and self._channel.stdin in ready:
                self._write_input()
            elif source is not None and source in ready:
                self._unsent = memoryview(os.read(source, _CHUNK))
                self._rest_of_input = source if self._unsent else None
            for descriptor in ready & self._outputs.keys():
                self._read_output(descriptor)
            if control in ready:
                self._read_control()
        return True

    def _source(self) -> int | None:
        """The descriptor to read more input from, if it is time for that. It also ends a finished input."""
        rest = self._rest_of_input
        if self._unsent or self._channel.stdin < 0:
            return None
        if rest is None or (rest == b"" and not self._command.sudo):
            self._end_input()
        elif not self.has_started:
            pass  # the shell's start-up files and sudo must not get the command's input
        elif isinstance(rest, int):
            return rest
        else:
            self._unsent, self._rest_of_input = memoryview(rest), None
            return self._source()
        return None

    def _write_input(self) -> None:
        try:
            self._unsent = self._unsent[self._channel.write(self._unsent) :]
        except ConnectionError:  # the command reads no more
            self._end_input()

    def _end_input(self) -> None:
        self._channel.end_input()
        self._unsent = memoryview(b"")

    def _read_output(self, descriptor: int) -> None:
        stream = self._outputs[descriptor]
        sink = self._sinks[0] if stream is self._stdout else self._sinks[1]
        chunk = self._channel.read(descriptor)
        if not chunk:
            del self._outputs[descriptor]
        elif own := stream.own_part(chunk):
            sink(own)
        elif self._command.sudo and not self.has_started:
            self._answer_sudo(self._command.sudo.password)

    def _answer_sudo(self, password: Callable[[], str | None]) -> None:
        """The password goes out only when sudo asks, and once: a second prompt means that it was wrong."""
        prompts = self._stderr.noise.count(self._frame.password_prompt)
        if prompts <= self.password_prompts or self._channel.stdin < 0:
            return
        self.password_prompts = prompts
        asked = time.monotonic()
        answer = password() if prompts == 1 else None
        self._typing += time.monotonic() - asked
        if answer is None:
            self._end_input()
        else:
            self._unsent = memoryview(os.fsencode(answer) + b"\n")

    def _read_control(self) -> None:
        message = self._channel.control.receive()
        if message is None:
            self._hung_up = True
        elif message[0] == mux.EXIT_MESSAGE:
            self.exit_code = message[2]

    def _end_on_host(self, socket: str, patience: float) -> None:
        # A shell that is still starting dies of SIGPIPE when it prints the mark to the closed session.
        self._pump(lambda: self._stdout.has_begun or self._hung_up, _WAIT_FOR_MARK)
        if self.exit_code is not None or not self.has_started:
            return  # what outlives its shell was meant for the background
        self.may_still_run = True
        if self.group:
            ending = Session(end_group(self.group, self._command), len, len)
            with Event() as never:
                kind = ending.run(socket, never, patience)
            self.may_still_run = kind != "exited" or ending.exit_code != 0
            self.had_no_room_to_end = kind == "refused"


def keeper(buffer: bytearray) -> Sink:
    """A sink that keeps the start of a stream."""
    return lambda chunk: buffer.extend(chunk[: _KEPT - len(buffer)])


def sent_variables(patterns: list[str]) -> list[str]:
    """What SendEnv makes ssh pass along."""
    names = {name: None for pattern in patterns for name in _variables_like(pattern)}
    return [f"{name}={os.environ[name]}" for name in names]


def _variables_like(pattern: str) -> list[str]:
    prefix = pattern.removesuffix("*")
    if "*" in prefix or "?" in prefix:
        from fnmatch import fnmatchcase  # slow to load, and most configs send only LANG and LC_*

        return [name for name in os.environ if fnmatchcase(name, pattern)]
    if prefix == pattern:
        return [pattern] if pattern in os.environ else []
    return [name for name in os.environ if name.startswith(prefix)]
