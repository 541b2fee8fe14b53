"""`fleet enroll`."""

from typing import Annotated

import typer

from fleet.cli.check_table import print_check
from fleet.cli.explain import named
from fleet.cli.finish import finish
from fleet.cli.options import InventoryPath, Json, LoginTimeout, Selectors, open_workspace
from fleet.cli.output import note
from fleet.cli.progress import ProgressLine
from fleet.cli.questions import Terminal
from fleet.commands.enroll import enroll as run_enroll


def enroll(
    selectors: Selectors = None,
    inventory: InventoryPath = None,
    password_stdin: Annotated[
        bool, typer.Option("--password-stdin", help="Read the password from standard input.")
    ] = False,
    yes: Annotated[
        bool, typer.Option("--yes", "-y", help="Accept the listed host keys, and make a missing key pair.")
    ] = False,
    timeout: LoginTimeout = 10,
    as_json: Json = False,
) -> None:
    """First contact: confirm host keys, install your key.

    Only hosts that refuse your key get the password, once each. Then it makes
    the profiles that are missing, and checks the hosts.

    \b
    Examples:
      fleet enroll
      pass show pi | fleet enroll @k3s --password-stdin
    """
    workspace, hosts = open_workspace(inventory, selectors)
    with ProgressLine() as progress:
        outcome = run_enroll(workspace, hosts, Terminal(yes, password_stdin, progress), timeout, progress)
    if outcome.installed:
        note(f"Installed your key on {named(outcome.installed)}.")
    if not as_json:
        print_check(outcome.hosts)
    finish(outcome, as_json)
