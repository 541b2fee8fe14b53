"""`fleet add`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from fleet import files
from fleet.cli.check_table import print_check
from fleet.cli.enroll import note_keys
from fleet.cli.explain import named
from fleet.cli.finish import finish
from fleet.cli.options import InventoryPath, Json, LoginTimeout, PasswordStdin, Quiet, Retire, Yes
from fleet.cli.output import say
from fleet.cli.pasting import with_inventory
from fleet.cli.progress import ProgressLine
from fleet.cli.questions import Terminal
from fleet.commands.add import AddResult, Request
from fleet.commands.add import add as run_add
from fleet.commands.enroll.command import Enrollment
from fleet.commands.find_inventory import find_inventory
from fleet.ssh.login import DEFAULT_TIMEOUT


def add(
    addresses: Annotated[
        list[str],
        typer.Argument(metavar="ADDRESS...", help="[USER@]HOST[:PORT], or an alias from your ssh config."),
    ],
    name: Annotated[
        str | None, typer.Option("--name", metavar="NAME", help="What to call the host and its profile.")
    ] = None,
    groups: Annotated[
        list[str] | None, typer.Option("--group", metavar="GROUP", help="Put it in a group. Repeat for more.")
    ] = None,
    jump: Annotated[
        str | None, typer.Option("--jump", metavar="HOST", help="Reach it through this host.")
    ] = None,
    inventory: InventoryPath = None,
    password_stdin: PasswordStdin = False,
    yes: Yes = False,
    retire: Retire = None,
    timeout: LoginTimeout = DEFAULT_TIMEOUT,
    quiet: Quiet = False,
    as_json: Json = False,
) -> None:
    """Add a machine: install your key, make its profile, check it.

    It makes the inventory if there is none. A host is added only once your key
    logs in there.

    \b
    Examples:
      fleet add pi@192.0.2.7 --name garage
      fleet add 10.0.0.5 --name db --jump garage --group lab
      fleet add 'pi@192.0.2.[21-24]' --name 'pi[1-4]'
    """
    path = find_inventory(inventory)
    with ProgressLine() as progress:
        enrollment = Enrollment(Terminal(yes, password_stdin, progress), timeout, retire, progress)
        outcome = run_add(path, Request(addresses, name, groups or (), jump), enrollment)
    if not quiet:
        note_keys(outcome.hosts, retire is not None)
    if not (as_json or quiet):
        print_check(outcome.hosts)
        _print_actions(outcome.hosts, path)
    finish(outcome, as_json, quiet=quiet)


def _print_actions(results: Sequence[AddResult], path: Path) -> None:
    place = files.tilde(path)
    for action, words in (("added", "Added to"), ("unchanged", "Already in"), ("skipped", "Not added to")):
        if names := [result.name for result in results if result.action == action]:
            say(f"{words} {place}: {named(names)}")
    if ready := [result.name for result in results if result.hermes_may_start]:
        say(with_inventory(f"Next: fleet chat {ready[0]}"))
