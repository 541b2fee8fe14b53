"""`fleet run`: one command on many hosts."""

import contextlib
import os
import re
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from fleet.causes import Cause
from fleet.commands.access import Access, skipped
from fleet.commands.capture import Capture
from fleet.commands.shared_input import SharedInput
from fleet.errors import FleetError
from fleet.findings import Finding, Fix, fleet_fix, warning
from fleet.inventory.model import Host
from fleet.progress import Stage
from fleet.results import HostResult, Outcome
from fleet.ssh.command import Command
from fleet.ssh.endings import LOOK
from fleet.ssh.remote import Remote

if TYPE_CHECKING:
    from fleet.ssh.command import Shell

OUTPUT_LIMIT = 64 * 1024 * 1024
COMMAND_LIMIT = 100_000
_WANTS_A_TERMINAL = re.compile(
    rb"(?im)^(sudo|sudo-rs): .*(terminal is required|no tty present|(password|authentication) is required)"
)

StreamName = Literal["stdout", "stderr"]
# Given the host's name, the stream and its bytes, from many threads. Empty bytes end the stream.
OnOutput = Callable[[str, StreamName, bytes], object]


@dataclass(slots=True, kw_only=True)
class RunResult(HostResult):
    """How the command ended on one host, and what it printed."""

    exit_code: int | None = None
    stdout: Capture
    stderr: Capture

    @property
    def ending(self) -> str:
        return f"exit {self.exit_code}" if self.exit_code else super(RunResult, self).ending


@dataclass
class RunOutcome(Outcome[RunResult]):
    """Every host's result, also after Ctrl-C."""

    interrupted: bool = False


@dataclass
class Run:
    """One command, and how it is to go through the hosts."""

    text: str
    spool: str  # a folder for long output
    deadline: float | None = None
    stdin: int | None = None  # a descriptor, all of which goes to every host
    fail_fast: bool = False
    on_output: OnOutput | None = None  # without it, output is captured
    shell: "Shell" = "login"
    only_reads: bool = False
    _reason_to_stop: str = field(default="", init=False)

    def on(self, access: Access, hosts: Sequence[Host]) -> RunOutcome:
        if len(os.fsencode(self.text)) > COMMAND_LIMIT:
            message = f"The command is longer than the limit of {COMMAND_LIMIT:,} bytes."
            raise FleetError(message, "Pipe it in as a script: fleet run -- bash -s < script.sh")
        outcome = RunOutcome([self._blank(host.name) for host in hosts])
        stage = Stage(access.on_progress, "Running", len(hosts))
        shared = None
        if self.stdin is not None:
            shared = SharedInput(self.stdin, (host.name for host in hosts), access.stop)

        def job(remote: Remote, result: RunResult) -> None:
            if self._reason_to_stop:
                result.findings.append(skipped(self._reason_to_stop))
                return
            with contextlib.ExitStack() as stack:
                command = Command(
                    self.text,
                    shell=self.shell,
                    sudo=access.sudo(result.name),
                    deadline=self.deadline,
                    only_reads=self.only_reads,
                )
                if shared:
                    command.stdin = stack.enter_context(shared.for_host(result.name))
                self._on_host(remote, command, result)

        def on_result(result: RunResult) -> None:
            if self.fail_fast and result.status == "fail":
                self._reason_to_stop = self._reason_to_stop or "another host failed first (--fail-fast)"
            stage.advance()

        access.visit(outcome.hosts, job, on_result)
        outcome.interrupted = access.stop.is_set()
        if outcome.interrupted and shared and shared.error:
            outcome.interrupted = False
            detail = f"fleet could not read or keep the input: {shared.error.strerror}."
            failure = Finding(
                Cause.INTERRUPTED, detail, Fix("Make room in $TMPDIR, or redirect from a file.")
            )
            for result in outcome.hosts:
                if result.exit_code is None:
                    result.findings.append(failure)
        access.log(self.text, outcome.hosts)
        return outcome

    def _blank(self, name: str) -> RunResult:
        start = f"{self.spool}/{name}"
        return RunResult(name, stdout=Capture(f"{start}.stdout"), stderr=Capture(f"{start}.stderr"))

    def _on_host(self, remote: Remote, command: Command, result: RunResult) -> None:
        output = _Output(result, self.on_output)
        # It stands if a second Ctrl-C ends the wait for the host.
        unknown = Finding(Cause.INTERRUPTED, "The command may still be running there.", LOOK)
        result.findings.append(unknown)
        try:
            execution = remote.run(command, output.to_stdout, output.to_stderr)
            result.findings.remove(unknown)
            result.exit_code = execution.exit_code
            if execution.failure:
                result.findings.append(execution.failure)
            elif not command.sudo and _WANTS_A_TERMINAL.search(output.end_of_stderr):
                result.findings.append(self._needs_sudo(execution.exit_code))
            elif execution.exit_code:
                detail = f"The command exited with {execution.exit_code}."
                result.findings.append(Finding(Cause.COMMAND_FAILED, detail))
            output.finish()
        except _OutputFailed as error:
            # As with ssh in a pipeline, the command gets SIGPIPE if it prints more.
            self._reason_to_stop = f"fleet could not write its output ({error})"
            detail = f"fleet could not write its output ({error}), so the command may have been cut short."
            result.findings = [Finding(Cause.INTERRUPTED, detail, LOOK)]

    def _needs_sudo(self, exit_code: int | None) -> Finding:
        text = re.sub(r"^\s*sudo\s+(?=[^\s-])", "", self.text)
        fix = fleet_fix("Run the whole command as root", "run --sudo", f"-- {shlex.quote(text)}")
        detail = "sudo wants a password, and has no terminal to ask on."
        if exit_code:
            return Finding(Cause.COMMAND_FAILED, detail, fix)
        return warning(Cause.SUDO_FAILED, detail, fix)


class _OutputFailed(Exception):
    """Streamed output has nowhere to go."""


class _Output:
    """Takes one host's two streams, up to the limit."""

    def __init__(self, result: RunResult, on_output: OnOutput | None) -> None:
        self._result = result
        self._on_output = on_output
        self._room = OUTPUT_LIMIT
        self._why_cut = ""
        self.end_of_stderr = b""

    def to_stdout(self, chunk: bytes) -> None:
        self._take("stdout", self._result.stdout, chunk)

    def to_stderr(self, chunk: bytes) -> None:
        self.end_of_stderr = (self.end_of_stderr + chunk)[-4096:]
        self._take("stderr", self._result.stderr, chunk)

    def finish(self) -> None:
        self._pass_on("stdout", b"")
        self._pass_on("stderr", b"")
        if self._why_cut:
            fix = Fix("Send the output to a file on the host.")
            self._result.findings.append(warning(Cause.OUTPUT_CUT, self._why_cut, fix))

    def _take(self, name: StreamName, capture: Capture, chunk: bytes) -> None:
        if len(chunk) > self._room:
            chunk, self._why_cut = chunk[: self._room], self._why_cut or "Output past 64 MB was cut."
        self._room -= len(chunk)
        if chunk and self._on_output:
            self._pass_on(name, chunk)
        elif chunk:
            try:
                capture.write(chunk)
            except OSError as error:
                self._room = 0
                self._why_cut = f"Output was cut, because it could not be stored: {error.strerror}."

    def _pass_on(self, name: StreamName, chunk: bytes) -> None:
        try:
            if self._on_output:
                self._on_output(self._result.name, name, chunk)
        except OSError as error:
            raise _OutputFailed(error.strerror) from None
