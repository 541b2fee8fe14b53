"""`fleet check`."""

import sys
import time
from typing import Annotated

import typer

from fleet.cli.check_table import causes, check_with_progress, print_check
from fleet.cli.explain import explain_findings, explain_notices
from fleet.cli.finish import finish
from fleet.cli.options import InventoryPath, Json, LoginTimeout, Quiet, Selectors, open_workspace
from fleet.cli.output import is_fancy
from fleet.cli.tables import Row, live_table
from fleet.commands.check.watch import HostState, Watch
from fleet.errors import FleetError
from fleet.ssh.login import DEFAULT_TIMEOUT

_WATCH_HEADER = ("HOST", "STATUS", "LOAD", "ROUND TRIP", "SINCE", "CAUSE")


def check(
    selectors: Selectors = None,
    inventory: InventoryPath = None,
    reuse: Annotated[
        bool, typer.Option("--reuse", help="Use open connections instead of logging in afresh.")
    ] = False,
    watch: Annotated[bool, typer.Option("--watch", help="Keep a live table until Ctrl-C.")] = False,
    timeout: LoginTimeout = DEFAULT_TIMEOUT,
    verbose: Annotated[
        bool, typer.Option("--verbose", "-v", help="Print the ssh command that repeats each failure.")
    ] = False,
    quiet: Quiet = False,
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
    workspace, hosts = open_workspace(inventory, selectors, with_hubs=True)
    if selectors:  # a hub works only as well as its hosts
        hosts = list(dict.fromkeys(each for host in hosts for each in (*host.members, host)))
    if watch and (watched := [host for host in hosts if not host.is_hub]):
        _show_watch(Watch(workspace, watched, timeout), [host.name for host in watched])
    outcome = check_with_progress(workspace, hosts, timeout, reuse, live=not (as_json or quiet))
    if not (as_json or quiet):
        print_check(outcome.hosts, verbose)
    finish(outcome, as_json, quiet=quiet)


def _show_watch(watch: Watch, names: list[str]) -> None:
    def rows() -> list[Row]:
        return [_watch_row(name, watch.states.get(name)) for name in names]

    explain_notices(watch.notices)
    try:
        if is_fancy(sys.stdout):
            with live_table(_WATCH_HEADER, rows, lambda: "Ctrl-C ends the watch.", keep=True):
                watch.run(lambda state: None)
        else:
            watch.run(_print_change)
    finally:
        explain_findings([watch.states[name].result for name in names if name in watch.states])


def _print_change(state: HostState) -> None:
    if state.changed:
        result = state.result
        line = f"{time.strftime('%H:%M:%S')}  {result.name}  {result.status}  {causes(result)}"
        print(line.rstrip() + "\n", end="", flush=True)  # in one piece, since each host has its own thread


def _watch_row(name: str, state: HostState | None) -> Row:
    if state is None:
        return name, "...", "", "", "", ""
    result = state.result
    round_trip = "" if result.round_trip_ms is None else f"{result.round_trip_ms} ms"
    return name, result.status, state.load, round_trip, _age(time.monotonic() - state.since), causes(result)


def _age(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} s"
    if seconds < 7200:
        return f"{seconds // 60:.0f} min"
    return f"{seconds // 3600:.0f} h"
