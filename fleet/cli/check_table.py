"""The table of a check, which several commands print."""

import re
import sys
from collections.abc import Sequence

from fleet.cli.explain import explain_findings, named, tally
from fleet.cli.output import is_fancy, safe, say
from fleet.cli.progress import ProgressLine
from fleet.cli.tables import Row, live_table, print_table
from fleet.commands.check.command import CheckResult, check
from fleet.inventory.model import Host
from fleet.progress import Stage, no_progress
from fleet.results import Outcome
from fleet.workspace import Workspace, route_to

_HEADER = ("HOST", "STATUS", "HOSTNAME", "LOGIN", "UPTIME")


def check_with_progress(
    workspace: Workspace, hosts: Sequence[Host], timeout: float, reuse: bool, live: bool
) -> Outcome[CheckResult]:
    """With `live`, the table fills in on a terminal while the check runs."""
    if not (live and is_fancy(sys.stdout)):
        with ProgressLine() as progress:
            stage = Stage(progress, "Checking", len(hosts))
            return check(workspace, hosts, timeout, reuse=reuse, on_result=lambda _: stage.advance())
    done: dict[str, Row] = {}

    def rows() -> list[Row]:
        return [done.get(host.name, (host.name, "...", "", "", "")) for host in hosts]

    def on_result(result: CheckResult) -> None:
        done[result.name] = _row(result)

    workspace.client.prefetch(map(route_to, hosts))  # its progress line must not cross the table
    workspace.client.on_progress = no_progress
    with live_table(_HEADER, rows, lambda: f"{len(done):,} of {len(hosts):,} checked"):
        return check(workspace, hosts, timeout, reuse=reuse, on_result=on_result)


def print_check(results: Sequence[CheckResult], verbose: bool = False) -> None:
    print_table(_HEADER, [_row(result) for result in results])
    explain_findings(results)
    if verbose and (failed := [result for result in results if result.status != "ok" and result.ssh_command]):
        print("\nTo repeat a login by hand:")
        for result in failed:
            print(safe(f"  # {result.name}\n  {result.ssh_command}"))
    if held := [result.name for result in results if result.connection == "held"]:
        say(f"\n{named(held)}: probed over the connection that `fleet connect` holds, with no new login.")
    if results:
        hubs = sum(result.hub_of is not None for result in results)
        print(f"\n{tally(results, hubs)}")


def causes(result: CheckResult) -> str:
    return ", ".join(dict.fromkeys(finding.cause for finding in result.findings))


def _row(result: CheckResult) -> Row:
    if result.hub_of is not None:
        return result.name, result.status, f"hub of {len(result.hub_of):,}", "", causes(result)
    login = f"{result.login_ms} ms" if result.login_ms else result.connection or ""
    uptime = re.sub(r"^.*?\bup\b", "up", " ".join((result.uptime or "").split()))
    uptime = re.sub(r"load averages?:", "load", re.sub(r" \d+ users?,", "", uptime))
    return result.name, result.status, result.hostname or "", login, uptime or causes(result)
