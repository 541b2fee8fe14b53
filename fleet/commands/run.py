"""`fleet run`: one command on many hosts."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from fleet.causes import Cause
from fleet.commands.capture import Capture
from fleet.errors import FleetError
from fleet.findings import Finding, Fix, warning
from fleet.inventory.model import Host
from fleet.progress import OnProgress, Stage, no_progress
from fleet.results import HostResult, Outcome
from fleet.ssh.command import Command
from fleet.ssh.endings import LOOK
from fleet.ssh.fan_out import fan_out
from fleet.ssh.masters import DEFAULT_TIMEOUT, Masters
from fleet.ssh.remote import Remote
from fleet.workspace import Workspace, route_to

OUTPUT_LIMIT = 64 * 1024 * 1024
COMMAND_LIMIT = 100_000
_SHORTEST_LOGIN_TIMEOUT = 4.0  # a tight limit on the command must not pass for a hung connection

StreamName = Literal["stdout", "stderr"]
# Given the host's name, the stream and its bytes, from many threads. Empty bytes end the stream.
OnOutput = Callable[[str, StreamName, bytes], object]


@dataclass(slots=True, kw_only=True)
class RunResult(HostResult):
    """How the command ended on one host, and what it printed."""

    exit_code: int | None = None
    stdout: Capture
    stderr: Capture


@dataclass
class RunOutcome(Outcome[RunResult]):
    """Every host's result, also after Ctrl-C."""

    interrupted: bool = False


@dataclass
class Run:
    """One command, and how it is to go through the hosts."""

    command: Command
    spool: Path  # a folder for long output
    parallel: int
    fail_fast: bool = False
    on_output: OnOutput | None = None  # without it, output is captured
    on_progress: OnProgress = no_progress
    _reason_to_stop: str = field(default="", init=False)

    def on(self, workspace: Workspace, hosts: Sequence[Host]) -> RunOutcome:
        if len(os.fsencode(self.command.text)) > COMMAND_LIMIT:
            message = f"The command is longer than the limit of {COMMAND_LIMIT:,} bytes."
            raise FleetError(message, "Put it in a script on the hosts.")
        outcome = RunOutcome([self._blank(host.name) for host in hosts])
        stage = Stage(self.on_progress, "Running", len(hosts))

        def on_result(result: RunResult) -> None:
            if self.fail_fast and result.status == "fail":
                self._reason_to_stop = self._reason_to_stop or "another host failed first (--fail-fast)"
            stage.advance()

        login_timeout = max(self.command.deadline or DEFAULT_TIMEOUT, _SHORTEST_LOGIN_TIMEOUT)
        masters = Masters(workspace.client, min(DEFAULT_TIMEOUT, login_timeout))
        visits = list(zip(map(route_to, hosts), outcome.hosts, strict=True))
        try:
            fan_out(masters, visits, self._on_host, parallel=self.parallel, on_result=on_result)
        except KeyboardInterrupt:
            outcome.interrupted = True
            for result in outcome.hosts:
                if result.exit_code is None and not result.findings:
                    result.findings.append(_skipped("the run was interrupted"))
        return outcome

    def _blank(self, name: str) -> RunResult:
        stdout, stderr = (Capture(self.spool / f"{name}.{stream}") for stream in ("stdout", "stderr"))
        return RunResult(name, stdout=stdout, stderr=stderr)

    def _on_host(self, remote: Remote, result: RunResult) -> None:
        if self._reason_to_stop:
            result.findings.append(_skipped(self._reason_to_stop))
            return
        output = _Output(result, self.on_output)
        # It stands if a second Ctrl-C ends the wait for the host.
        unknown = Finding(Cause.INTERRUPTED, "The command may still be running there.", LOOK)
        result.findings.append(unknown)
        try:
            execution = remote.run(self.command, output.to_stdout, output.to_stderr)
            result.findings.remove(unknown)
            result.exit_code = execution.exit_code
            if execution.failure:
                result.findings.append(execution.failure)
            elif execution.exit_code:
                detail = f"The command exited with {execution.exit_code}."
                result.findings.append(Finding(Cause.COMMAND_FAILED, detail))
            output.finish()
        except _OutputFailed as error:
            # As with ssh in a pipeline, the command gets SIGPIPE if it prints more.
            self._reason_to_stop = f"fleet could not write its output ({error})"
            detail = f"fleet could not write its output ({error}), so the command may have been cut short."
            result.findings = [Finding(Cause.INTERRUPTED, detail, LOOK)]


class _OutputFailed(Exception):
    """Streamed output has nowhere to go."""


class _Output:
    """Takes one host's two streams, up to the limit."""

    def __init__(self, result: RunResult, on_output: OnOutput | None) -> None:
        self._result = result
        self._on_output = on_output
        self._room = OUTPUT_LIMIT
        self._why_cut = ""

    def to_stdout(self, chunk: bytes) -> None:
        self._take("stdout", self._result.stdout, chunk)

    def to_stderr(self, chunk: bytes) -> None:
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


def _skipped(reason: str) -> Finding:
    return warning(Cause.SKIPPED, f"Nothing ran, because {reason}.")
