"""`fleet run`."""

import codecs
import contextlib
import os
import sys
import tempfile
import threading
from collections.abc import Iterable, Sequence
from typing import Annotated, TextIO

import typer

from fleet.causes import Cause
from fleet.cli import discard_unwritable_output
from fleet.cli.explain import explain_findings, needing_attention, tally
from fleet.cli.finish import finish
from fleet.cli.options import (
    AsRoot,
    InventoryPath,
    Json,
    Parallel,
    PasswordStdin,
    Quiet,
    Selectors,
    open_workspace,
    seconds,
    tail,
)
from fleet.cli.output import paint, safe
from fleet.cli.sudo import terminal_access
from fleet.commands.access import HOSTS_AT_ONCE
from fleet.commands.capture import Capture
from fleet.commands.run import Run, RunResult, StreamName
from fleet.errors import FleetError
from fleet.inventory.model import Host
from fleet.inventory.ranges import fold
from fleet.progress import no_progress
from fleet.results import HostResult
from fleet.ssh.login import DEFAULT_TIMEOUT

_LINE_LIMIT = 16384
_WIDEST_MARGIN = 30
_SHORTEST_LOGIN_TIMEOUT = 4.0  # a tight limit on the command must not pass for a hung connection

# A host's name, a remark on its output, and that output.
_Shown = tuple[str, str, Capture]


def run(
    ctx: typer.Context,
    selectors: Selectors = None,
    inventory: InventoryPath = None,
    as_root: AsRoot = False,
    password_stdin: PasswordStdin = False,
    no_stdin: Annotated[
        bool, typer.Option("--no-stdin", "-n", help="Give the command no input, even if some is piped in.")
    ] = False,
    read_only: Annotated[
        bool, typer.Option("--read-only", help="Run the command only if it changes nothing.")
    ] = False,
    stream: Annotated[
        bool, typer.Option("--stream", help="Print lines as they come, after the host's name.")
    ] = False,
    parallel: Parallel = HOSTS_AT_ONCE,
    fail_fast: Annotated[
        bool, typer.Option("--fail-fast", help="Start on no more hosts once one has failed.")
    ] = False,
    timeout: Annotated[float | None, seconds("Seconds that the command may take on each host.")] = None,
    quiet: Quiet = False,
    as_json: Json = False,
) -> None:
    """Run a shell command on many hosts.

    The command follows `--`, and reaches the login shell as it would through ssh.
    Every host gets what you pipe in.

    \b
    Examples:
      fleet run -- uptime
      fleet run @k3s -- 'df -h / | tail -1'
      fleet run @k3s -- bash -s < fix.sh
      fleet run --sudo --parallel 1 --fail-fast -- systemctl restart k3s
    """
    text = " ".join(tail(ctx))
    if not text.strip():
        raise FleetError("There is no command to run.", "Put it after `--`, as in: fleet run nas -- uptime")
    if stream and as_json:
        raise FleetError("--stream prints lines, and --json prints one object.", "Use one of them.")
    if stream and quiet:
        raise FleetError(
            "--stream prints every line, and --quiet only those of failures.", "Use one of them."
        )
    workspace, hosts = open_workspace(inventory, selectors)
    login_timeout = min(DEFAULT_TIMEOUT, max(timeout or DEFAULT_TIMEOUT, _SHORTEST_LOGIN_TIMEOUT))
    with tempfile.TemporaryDirectory(prefix="fleet-run-") as spool:
        job = Run(text, spool, timeout, None if no_stdin else _piped_input(), fail_fast)
        if read_only:
            _hold_to_reading(job, hosts)
        with terminal_access(workspace, as_root, password_stdin, parallel, login_timeout) as access:
            if stream:
                job.on_output = _Lines(max((len(host.name) for host in hosts), default=0)).write
                access.on_progress = no_progress
            outcome = job.on(access, hosts)
        troubled: Sequence[HostResult] = [result for result in outcome.hosts if result.findings]
        if stream:
            discard_unwritable_output()  # the findings say what came of it
            _print_findings(troubled, outcome.hosts)
        elif not as_json:
            if quiet:
                troubled = needing_attention(troubled)
            names = {result.name for result in troubled}
            _print_output([result for result in outcome.hosts if not quiet or result.name in names])
            _print_findings(list(map(_without_exit_code, troubled)), outcome.hosts)
        finish(outcome, as_json, 130 if outcome.interrupted else None)


def _hold_to_reading(job: Run, hosts: Sequence[Host]) -> None:
    from fleet.commands.reading import why_not_read_only  # its parser would slow every other run

    if reasons := why_not_read_only(job.text, hosts):
        message = f"Nothing ran. {next(iter(reasons.values()))}"
        raise FleetError(message, "Leave out --read-only, or add the command to allow_commands.")
    job.shell = "bash or sh"  # the grammar by which it was judged


def _piped_input() -> int | None:
    """Standard input, unless it is a terminal or is known to be empty."""
    source = sys.stdin.fileno()
    if os.isatty(source) or os.path.samestat(os.fstat(source), os.stat(os.devnull)):
        return None
    return source


def _print_output(results: Sequence[RunResult]) -> None:
    stdout: list[_Shown] = []
    stderr: list[_Shown] = []
    for result in results:
        ending = [f"exit {result.exit_code}"] if result.exit_code else []
        if result.stdout.size:
            stdout.append((result.name, "".join(ending), result.stdout))
            ending = []
        if result.stderr.size:
            stderr.append((result.name, ", ".join([*ending, "stderr"]), result.stderr))
        elif result.exit_code is not None and not result.stdout.size:
            stdout.append((result.name, ", ".join([*ending, "no output"]), result.stdout))
    _print_folded(stdout, sys.stdout)
    _print_folded(stderr, sys.stderr)


def _print_folded(outputs: list[_Shown], stream: TextIO) -> None:
    """Hosts with the same remark and output share it. Single lines go first, to be no part of a block."""
    groups: dict[tuple[str, bytes], tuple[Capture, list[str]]] = {}
    for name, remark, capture in outputs:
        groups.setdefault((remark, capture.fingerprint), (capture, []))[1].append(name)
    lines, blocks = [], []
    for (remark, _), (capture, names) in groups.items():
        title = f"{fold(names)} ({remark})" if remark else fold(names)
        if capture.only_line is None:
            blocks.append((f"== {title}", capture))
        else:
            lines.append((title + ":" * bool(capture.size), capture.only_line))
    margin = max((len(title) for title, line in lines if line and len(title) <= _WIDEST_MARGIN), default=0)
    for title, line in lines:
        gap = " " * max(1, margin + 1 - len(title)) if line else ""
        stream.write(paint(title, "bold", stream) + gap + safe(line) + "\n")
    for title, capture in blocks:
        _print_block(title, capture.texts(), stream)
    stream.flush()


def _without_exit_code(result: HostResult) -> HostResult:
    """The output has shown it. A failed command that has more to say has a fix."""
    kept = [
        finding for finding in result.findings if finding.cause is not Cause.COMMAND_FAILED or finding.fix
    ]
    return HostResult(result.name, kept)


def _print_findings(troubled: Sequence[HostResult], results: Sequence[RunResult]) -> None:
    if troubled:
        with contextlib.redirect_stdout(sys.stderr):
            explain_findings(troubled)
            print(f"\n{tally(results)}")


def _print_block(title: str, texts: Iterable[str], stream: TextIO) -> None:
    last = paint(title, "bold", stream) + "\n"
    stream.write(last)
    for text in filter(None, texts):
        stream.write(last := safe(text))
    stream.write("" if last.endswith("\n") else "\n")


class _Lines:
    """Whole lines from many hosts, each after its host's name."""

    def __init__(self, name_width: int) -> None:
        self._name_width = name_width
        self._printing = threading.Lock()
        self._unfinished: dict[tuple[str, str], tuple[codecs.IncrementalDecoder, str]] = {}

    def write(self, host: str, name: StreamName, chunk: bytes) -> None:
        start = codecs.getincrementaldecoder("utf-8")("replace"), ""
        decoder, text = self._unfinished.pop((host, name), start)
        text += decoder.decode(chunk, final=not chunk)
        rest = text[text.rfind("\n") + 1 :]
        if chunk:
            rest = rest if len(rest) < _LINE_LIMIT else ""
            self._unfinished[host, name] = decoder, rest
            text = text[: len(text) - len(rest)]
        if text:
            stream = sys.stdout if name == "stdout" else sys.stderr
            prefix = paint(f"{host}:".ljust(self._name_width + 1), "bold", stream) + " "
            with self._printing:
                stream.write(prefix + safe(text).removesuffix("\n").replace("\n", "\n" + prefix) + "\n")
                stream.flush()
