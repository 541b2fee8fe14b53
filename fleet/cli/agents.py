"""`fleet chat`, `ask`, `doctor` and `export`: the commands about the agents themselves."""

import contextlib
import os
import signal
import sys
from collections.abc import Sequence
from typing import Annotated, Literal

import typer

from fleet.causes import Cause
from fleet.cli.check import run_check
from fleet.cli.explain import explain_findings, finish, named, tally
from fleet.cli.options import (
    InventoryPath,
    Json,
    LoginTimeout,
    OneHost,
    Parallel,
    Selectors,
    Words,
    open_one,
    open_workspace,
    seconds,
    tail,
    with_profiles,
)
from fleet.cli.output import Progress, note, paint, safe, wrapped
from fleet.cli.tables import print_table
from fleet.errors import FleetError
from fleet.findings import Report


def chat(
    ctx: typer.Context, host: OneHost, inventory: InventoryPath = None, timeout: LoginTimeout = 10
) -> None:
    """Check one host, then start Hermes on it.

    \b
    Examples:
      fleet chat nas
      fleet chat nas -- --continue
    """
    from fleet.hermes.oneshot import chat_command

    workspace, chosen = open_one(inventory, host)
    (report,), notices = run_check(workspace, [chosen], timeout, reuse=True, live=False)
    _refuse_if(report, report.status == "fail" or not report.facts["hostname"], "Hermes was not started.")
    command = chat_command(chosen.name, *tail(ctx))
    for notice in notices:
        note(f"Note: {notice}")
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and exec would pass that on
    os.execv(command[0], command)


def _refuse_if(report: Report, refused: bool, message: str) -> None:
    with contextlib.redirect_stdout(sys.stderr):
        explain_findings([report])
    if refused:
        raise FleetError(message, exit_code=1)


def ask(
    words: Words,
    inventory: InventoryPath = None,
    parallel: Parallel = 4,
    timeout: Annotated[float, seconds("Seconds that each host's agent may take.")] = 300,
    as_json: Json = False,
) -> None:
    """Put one question to many hosts' agents.

    Each costs tokens. Commands that need approval are refused.

    \b
    Examples:
      fleet ask '*' "Which disks are over 80%?"
      fleet ask @k3s "Is anything restarting?" --json
    """
    import asyncio

    from fleet.commands.ask import ask as run_ask

    if len(words) < 2:
        raise FleetError(
            "Name the hosts, then the question.", "For all hosts: fleet ask '*' \"Which disks are over 80%?\""
        )
    workspace, hosts = open_workspace(inventory, words[:-1])
    hosts, done = with_profiles(hosts), []

    def on_report(report: Report) -> None:
        done.append(report)
        progress("Asking", len(done), len(hosts))

    with Progress() as progress:
        progress("Asking", 0, len(hosts))
        reports = asyncio.run(run_ask(workspace, hosts, words[-1], parallel, timeout, on_report))
    if not as_json:
        _print_answers(reports)
    finish(reports, as_json)


def _print_answers(reports: Sequence[Report]) -> None:
    answered = [report for report in reports if report.facts["answer"]]
    margin = max((len(report.name) for report in answered), default=0) + 2
    for report in answered:
        print(
            paint(report.name.ljust(margin), "bold")
            + wrapped(report.facts["answer"], " " * margin)[margin:]
            + "\n"
        )
    if resumable := [report for report in answered if report.facts["session"]]:
        print("To carry on a conversation:")
        for report in resumable:
            print(safe(f"  fleet chat {report.name} -- --resume {report.facts['session']}"))
    explain_findings(reports)
    print(f"\n{tally(reports)}")


def doctor(
    selectors: Selectors = None,
    inventory: InventoryPath = None,
    timeout: Annotated[float, seconds("Seconds that each model may take.")] = 15,
    as_json: Json = False,
) -> None:
    """Will the models, keys and MCP servers work?

    Sends one tiny request to each distinct endpoint, key and model, fallbacks
    included. That spends a few tokens.

    \b
    Example:
      fleet doctor
    """
    import asyncio

    from fleet.commands.doctor.command import doctor as run_doctor

    workspace, hosts = open_workspace(inventory, selectors)
    with Progress() as progress:
        reports = asyncio.run(run_doctor(workspace.home, with_profiles(hosts), timeout, progress))
    if not as_json and reports:
        alike: dict[tuple[str, str], list[str]] = {}
        for report in reports:
            alike.setdefault((report.status, report.facts["model"] or ""), []).append(report.name)
        print_table(("HOST", "STATUS", "MODEL"), [(named(names), *rest) for rest, names in alike.items()])
        explain_findings(reports, in_full=(Cause.LOGIN_NEEDED,))
        print(f"\n{tally(reports)}")
    finish(reports, as_json)


def export(
    kind: Annotated[Literal["nemo-fabric"], typer.Argument(show_default=False)],
    host: OneHost,
    inventory: InventoryPath = None,
) -> None:
    """Print a NeMo Fabric config that works on a host.

    It is a Python module, so that it can refuse to run once the profile has gone.

    \b
    Example:
      fleet export nemo-fabric nas > nas_agent.py
    """
    from fleet.commands.check.profiles import Profiles
    from fleet.hermes.fabric import fabric_module

    workspace, chosen = open_one(inventory, host)
    workspace.targets([chosen])
    findings = Profiles(workspace, [chosen]).states[chosen.name].findings
    _refuse_if(Report(chosen.name, findings), bool(findings), "Nothing was exported.")
    print(fabric_module(workspace.home.profile(chosen.name)), end="")
    note(
        "Warning: Fabric applies no approvals. "
        f"Its agent can run any command on {chosen.name} without asking."
    )
