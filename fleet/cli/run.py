"""`fleet run`."""

import codecs
import contextlib
import sys
import tempfile
import threading
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated, TextIO

import typer

from fleet.cli import discard_unwritable_output
from fleet.cli.explain import explain_findings, tally
from fleet.cli.finish import finish
from fleet.cli.options import (
    InventoryPath,
    Json,
    Parallel,
    Selectors,
    open_workspace,
    seconds,
    tail,
)
from fleet.cli.output import paint, safe
from fleet.cli.progress import ProgressLine
from fleet.commands.capture import Capture
from fleet.commands.run import Run, RunResult, StreamName
from fleet.errors import FleetError
from fleet.inventory.ranges import fold
from fleet.ssh.command import Command

_LINE_LIMIT = 16384


def run(
    ctx: typer.Context,
    selectors: Selectors = None,
    inventory: InventoryPath = None,
    stream: Annotated[
        bool, typer.Option("--stream", help="Print lines as they come, after the host's name.")
    ] = False,
    parallel: Parallel = 128,
    fail_fast: Annotated[
        bool, typer.Option("--fail-fast", help="Start on no more hosts once one has failed.")
    ] = False,
    timeout: Annotated[float | None, seconds("Seconds that the command may take on each host.")] = None,
    as_json: Json = False,
) -> None:
    """Run a shell command on many hosts.

    The command follows `--`, and reaches the login shell as it would through ssh.

    \b
    Examples:
      fleet run -- uptime
      fleet run @k3s -- 'df -h / | tail -1'
      fleet run --parallel 1 --fail-fast -- sudo systemctl restart k3s
    """
    text = " ".join(tail(ctx))
    if not text.strip():
        raise FleetError("There is no command to run.", "Put it after `--`, as in: fleet run nas -- uptime")
    if stream and as_json:
        raise FleetError("--stream prints lines, and --json prints one object.", "Use one of them.")
    workspace, hosts = open_workspace(inventory, selectors)
    with tempfile.TemporaryDirectory(prefix="fleet-run-") as spool:
        job = Run(Command(text, deadline=timeout), Path(spool), parallel, fail_fast)
        with ProgressLine() as progress:
            if stream:
                job.on_output = _Lines(max((len(host.name) for host in hosts), default=0)).write
            else:
                job.on_progress = progress
            outcome = job.on(workspace, hosts)
        if stream:
            discard_unwritable_output()  # the findings say what came of it
        elif not as_json:
            _print_output(outcome.hosts)
        if not as_json:
            _print_findings(outcome.hosts)
        finish(outcome, as_json, 130 if outcome.interrupted else None)


def _print_output(results: Sequence[RunResult]) -> None:
    stdout = [
        (r.name, f" (exit {r.exit_code})" if r.exit_code else "", r.stdout)
        for r in results
        if r.stdout.size or r.exit_code == 0
    ]
    _print_blocks(stdout, sys.stdout)
    _print_blocks([(r.name, " (stderr)", r.stderr) for r in results if r.stderr.size], sys.stderr)


def _print_blocks(outputs: list[tuple[str, str, Capture]], stream: TextIO) -> None:
    """Hosts with the same label and output share one block."""
    groups: dict[tuple[str, bytes], tuple[Capture, list[str]]] = {}
    for name, label, capture in outputs:
        groups.setdefault((label, capture.fingerprint), (capture, []))[1].append(name)
    for (label, _), (capture, names) in groups.items():
        _print_block(f"== {fold(names)}{label}", capture.texts(), stream)
    stream.flush()


def _print_findings(results: Sequence[RunResult]) -> None:
    if any(result.findings for result in results):
        with contextlib.redirect_stdout(sys.stderr):
            explain_findings(results)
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
