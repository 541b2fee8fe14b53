"""`fleet chat`."""

import contextlib
import os
import signal
import sys
from pathlib import Path
from typing import Annotated

import typer

from fleet import files
from fleet.cli.explain import explain_findings, explain_notices
from fleet.cli.options import (
    InventoryPath,
    LoginTimeout,
    complete_hosts,
    open_one,
    tail,
)
from fleet.cli.output import count, note
from fleet.cli.progress import ProgressLine
from fleet.commands.chat import add_hub, free_hub_name, prepare_chat
from fleet.commands.find_inventory import find_inventory
from fleet.errors import FleetError
from fleet.progress import no_progress
from fleet.ssh.login import DEFAULT_TIMEOUT
from fleet.workspace import Workspace


def chat(
    ctx: typer.Context,
    host: Annotated[
        str | None,
        typer.Argument(
            metavar="NAME",
            autocompletion=complete_hosts,
            show_default=False,
            help="A host or a hub. Default: the inventory's one hub.",
        ),
    ] = None,
    inventory: InventoryPath = None,
    timeout: LoginTimeout = DEFAULT_TIMEOUT,
) -> None:
    """Sync and check a host or a hub, then start Hermes on it.

    \b
    Examples:
      fleet chat
      fleet chat nas
      fleet chat nas -- --continue
    """
    workspace, chosen = open_one(inventory, _the_hub(inventory) if host is None else host, with_hubs=True)
    with ProgressLine() as progress:
        workspace.client.on_progress = no_progress  # its line would cross this one
        progress(f"Checking {chosen.name}", 0, 0)
        outcome = prepare_chat(workspace, chosen, tail(ctx), timeout)
    with contextlib.redirect_stdout(sys.stderr):
        explain_findings(outcome.hosts)
    if outcome.command is None:
        raise FleetError("Hermes was not started.", exit_code=1)
    explain_notices(outcome.notices)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and exec would pass that on
    os.execv(outcome.command[0], outcome.command)


def _the_hub(path: Path | None) -> str:
    workspace = Workspace.open(find_inventory(path))
    hosts, hubs = workspace.inventory.hosts, list(workspace.inventory.hubs)
    if len(hubs) == 1:
        return hubs[0]
    if hubs:
        raise FleetError(
            f"There are several hubs: {', '.join(hubs)}.", f"Name one, as in: fleet chat {hubs[0]}"
        )
    name, place = free_hub_name(workspace), files.tilde(workspace.inventory.path)
    if not hosts:
        raise FleetError(f"{place} has no hosts yet.", "Add one: fleet add USER@HOST")
    if sys.stdin.isatty():
        note("A hub is one agent for all your hosts. It reads freely, and asks before it changes anything.")
        question = f"Add the hub {name}, for {count(len(hosts), 'host')}? [Y/n] "
        print(question, end="", file=sys.stderr, flush=True)
        answer = sys.stdin.readline()
        if answer and answer.strip().lower() in ("", "y", "yes"):
            add_hub(workspace, name)
            note(f"Added [hubs.{name}] to {place}.")
            return name
    raise FleetError(f"{place} has no hub.", f"Name a host, or add the line [hubs.{name}] to it.")
