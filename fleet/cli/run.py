"""`fleet run`."""

import codecs
import contextlib
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated, TextIO

import typer

from fleet.cli.explain import explain_findings, finish, print_json, tally
from fleet.cli.options import InventoryPath, Json, Parallel, Selectors, open_workspace, seconds, tail
from fleet.cli.output import Progress, paint, safe
from fleet.errors import FleetError
from fleet.findings import Report
from fleet.inventory.ranges import fold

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
    import asyncio
    import tempfile

    from fleet.commands.run import Run

    command = " ".join(tail(ctx))
    if not command.strip():
        raise FleetError("There is no command to run.", "Put it after `--`, as in: fleet run nas -- uptime")
    if stream and as_json:
        raise FleetError("--stream prints lines, and --json prints one object.", "Use one of them.")
    workspace, hosts = open_workspace(inventory, selectors)
    with tempfile.TemporaryDirectory(prefix="fleet-run-") as spool, Progress() as progress:
        job = Run(workspace, command, Path(spool), parallel, fail_fast, timeout)
        if stream:
            job.stream = _Lines(max((len(host.name) for host in hosts), default=0)).write
        else:
            job.on_report = lambda _: progress("Running", len(job.finished), len(hosts))
            progress("Running", 0, len(hosts))
        interrupted = False
        try:
            asyncio.run(job.on(hosts))
        except KeyboardInterrupt:
            interrupted = True
        progress.clear()
        reports = job.reports(hosts)
        if not as_json:
            _print_results(reports, stream)
        if interrupted:
            if as_json:
                print_json(reports)
            raise typer.Exit(130)
        finish(reports, as_json)


def _print_results(reports: Sequence[Report], streamed: bool) -> None:
    for name, stream in () if streamed else (("stdout", sys.stdout), ("stderr", sys.stderr)):
        groups: dict[tuple[str, bytes], list[Report]] = {}
        for report in reports:
            capture, exit_code = report.facts[name], report.facts["exit_code"]
            if capture.size or (name == "stdout" and exit_code == 0):
                label = " (stderr)" if name == "stderr" else f" (exit {exit_code})" if exit_code else ""
                groups.setdefault((label, capture.fingerprint), []).append(report)
        for (label, _), members in groups.items():
            _print_block(
                f"== {fold(report.name for report in members)}{label}", members[0].facts[name].texts(), stream
            )
        stream.flush()
    if any(report.findings for report in reports):
        sys.stdout.flush()
        with contextlib.redirect_stdout(sys.stderr):
            explain_findings(reports)
            print(f"\n{tally(reports)}")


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
        self._unfinished: dict[tuple[str, str], tuple[codecs.IncrementalDecoder, str]] = {}

    def write(self, host: str, name: str, chunk: bytes) -> None:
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
            stream.write(prefix + safe(text).removesuffix("\n").replace("\n", "\n" + prefix) + "\n")
            stream.flush()
