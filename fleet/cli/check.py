"""`fleet check`."""

import contextlib
import re
import sys
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from fleet.cli.explain import explain_findings, finish, named, tally
from fleet.cli.options import InventoryPath, Json, LoginTimeout, Selectors, open_workspace
from fleet.cli.output import Progress, is_fancy, note, safe, say
from fleet.cli.tables import Row, live_table, print_table
from fleet.errors import FleetError
from fleet.findings import Report
from fleet.inventory.model import Host
from fleet.workspace import Workspace

if TYPE_CHECKING:
    from fleet.commands.check.watch import Sighting

_HEADER = ("HOST", "STATUS", "HOSTNAME", "LOGIN", "UPTIME")
_WATCH_HEADER = ("HOST", "STATUS", "LOAD", "ROUND TRIP", "SINCE", "CAUSE")


def check(
    selectors: Selectors = None,
    inventory: InventoryPath = None,
    reuse: Annotated[
        bool, typer.Option("--reuse", help="Use open connections instead of logging in afresh.")
    ] = False,
    watch: Annotated[bool, typer.Option("--watch", help="Keep a live table until Ctrl-C.")] = False,
    timeout: LoginTimeout = 10,
    verbose: Annotated[
        bool, typer.Option("--verbose", "-v", help="Print the ssh command that repeats each failure.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Will Hermes work on these hosts?

    Logs in to each host, probes it as Hermes would, and leaves the connection
    open for Hermes to use. It spends no tokens.

    \b
    Examples:
      fleet check
      fleet check @k3s --watch
      fleet check nas -v --timeout 30
    """
    if watch and as_json:
        raise FleetError(
            "--watch never ends, so it has no JSON object to print.", "Use --reuse --json in a loop."
        )
    workspace, hosts = open_workspace(inventory, selectors)
    if watch and hosts:
        _watch(workspace, hosts, timeout)
    reports, notices = run_check(workspace, hosts, timeout, reuse, live=not as_json)
    if not as_json:
        print_check(reports, verbose)
    finish(reports, as_json, notices)


def run_check(
    workspace: Workspace, hosts: Sequence[Host], timeout: float, reuse: bool, live: bool
) -> tuple[list[Report], list[str]]:
    import asyncio

    from fleet.commands.check.hosts import check_hosts
    from fleet.commands.check.profiles import Profiles

    rows: dict[str, Row] = {host.name: (host.name, "...", "", "", "") for host in hosts}
    done: list[Report] = []
    live = live and is_fancy(sys.stdout)

    def on_report(report: Report) -> None:
        rows[report.name] = _row(report)
        done.append(report)
        if not live:
            progress("Checking", len(done), len(hosts))

    view = live_table(
        _HEADER, lambda: list(rows.values()), lambda: f"{len(done):,} of {len(hosts):,} checked"
    )
    with view if live else contextlib.nullcontext(), Progress() as progress:
        profiles = Profiles(workspace, hosts)
        reports = asyncio.run(check_hosts(workspace, hosts, profiles, timeout, reuse, on_report))
    return reports, profiles.notices()


def print_check(reports: Sequence[Report], verbose: bool = False) -> None:
    print_table(_HEADER, [_row(report) for report in reports])
    explain_findings(reports)
    if verbose and (failed := [r for r in reports if r.status != "ok" and r.facts["ssh_command"]]):
        print("\nTo repeat a login by hand:")
        for report in failed:
            print(safe(f"  # {report.name}\n  {report.facts['ssh_command']}"))
    if held := [report.name for report in reports if report.facts["connection"] == "held"]:
        say(f"\n{named(held)}: probed over the connection that `fleet connect` holds, with no new login.")
    if reports:
        print(f"\n{tally(reports)}")


def _row(report: Report) -> Row:
    facts = report.facts
    login = f"{facts['login_ms']} ms" if facts["login_ms"] else facts["connection"] or ""
    uptime = re.sub(r"^.*?\bup\b", "up", " ".join((facts["uptime"] or "").split()))
    uptime = (
        re.sub(r" \d+ users?,", "", uptime).replace("load averages:", "load").replace("load average:", "load")
    )
    return report.name, report.status, facts["hostname"] or "", login, uptime or _causes(report)


def _causes(report: Report) -> str:
    return ", ".join(dict.fromkeys(finding.cause for finding in report.findings))


def _watch(workspace: Workspace, hosts: Sequence[Host], timeout: float) -> None:
    import asyncio

    from fleet.commands.check.profiles import Profiles
    from fleet.commands.check.watch import watch

    latest: dict[str, Sighting | None] = dict.fromkeys(host.name for host in hosts)
    live = is_fancy(sys.stdout)

    def on_sighting(sighting: "Sighting", changed: bool) -> None:
        report = sighting.report
        latest[report.name] = sighting
        if changed and not live:
            print(
                f"{time.strftime('%H:%M:%S')}  {report.name}  {report.status}  {_causes(report)}".rstrip(),
                flush=True,
            )

    def rows() -> list[Row]:
        return [
            _watch_row(sighting) if sighting else (name, "...", "", "", "", "")
            for name, sighting in latest.items()
        ]

    profiles = Profiles(workspace, hosts)
    for notice in profiles.notices():
        note(f"Note: {notice}")
    try:
        with (
            live_table(_WATCH_HEADER, rows, lambda: "Ctrl-C ends the watch.", keep=True)
            if live
            else contextlib.nullcontext()
        ):
            asyncio.run(watch(workspace, hosts, profiles, timeout, on_sighting))
    finally:
        explain_findings([sighting.report for sighting in latest.values() if sighting])


def _watch_row(sighting: "Sighting") -> Row:
    report, seconds = sighting.report, int(time.monotonic() - sighting.since)
    age = (
        f"{seconds} s"
        if seconds < 120
        else f"{seconds // 60} min"
        if seconds < 7200
        else f"{seconds // 3600} h"
    )
    round_trip = report.facts["round_trip_ms"]
    return (
        report.name,
        report.status,
        sighting.load,
        "" if round_trip is None else f"{round_trip} ms",
        age,
        _causes(report),
    )
