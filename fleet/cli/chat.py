"""`fleet chat`."""

import contextlib
import os
import signal
import sys

import typer

from fleet.cli.explain import explain_findings
from fleet.cli.options import (
    InventoryPath,
    LoginTimeout,
    OneHost,
    open_one,
    tail,
)
from fleet.cli.output import note
from fleet.cli.progress import ProgressLine
from fleet.commands.chat import prepare_chat
from fleet.errors import FleetError


def chat(
    ctx: typer.Context, host: OneHost, inventory: InventoryPath = None, timeout: LoginTimeout = 10
) -> None:
    """Sync and check one host, then start Hermes on it.

    \b
    Examples:
      fleet chat nas
      fleet chat nas -- --continue
    """
    workspace, chosen = open_one(inventory, host)
    with ProgressLine() as progress:
        progress(f"Checking {chosen.name}", 0, 0)
        outcome = prepare_chat(workspace, chosen, tail(ctx), timeout)
    with contextlib.redirect_stdout(sys.stderr):
        explain_findings(outcome.hosts)
    if outcome.command is None:
        raise FleetError("Hermes was not started.", exit_code=1)
    for notice in outcome.notices:
        note(f"Note: {notice}")
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and exec would pass that on
    os.execv(outcome.command[0], outcome.command)
