"""`fleet enroll`."""

from collections.abc import Sequence

from fleet.cli.check_table import print_check
from fleet.cli.explain import named
from fleet.cli.finish import finish
from fleet.cli.options import (
    InventoryPath,
    Json,
    LoginTimeout,
    PasswordStdin,
    Quiet,
    Retire,
    Selectors,
    Yes,
    open_workspace,
)
from fleet.cli.output import note
from fleet.cli.progress import ProgressLine
from fleet.cli.questions import Terminal
from fleet.commands.enroll.command import Enrollment, EnrollResult
from fleet.ssh.login import DEFAULT_TIMEOUT


def enroll(
    selectors: Selectors = None,
    inventory: InventoryPath = None,
    password_stdin: PasswordStdin = False,
    yes: Yes = False,
    retire: Retire = None,
    timeout: LoginTimeout = DEFAULT_TIMEOUT,
    quiet: Quiet = False,
    as_json: Json = False,
) -> None:
    """Confirm host keys, and install or replace your key.

    It makes sure that the inventory's key itself logs in. Only hosts that take
    none of your keys get the password, once each. Then it checks the hosts.

    \b
    Examples:
      fleet enroll
      pass show pi | fleet enroll @k3s --password-stdin
      fleet enroll --retire ~/.ssh/old_key.pub
    """
    workspace, hosts = open_workspace(inventory, selectors)
    with ProgressLine() as progress:
        enrollment = Enrollment(Terminal(yes, password_stdin, progress), timeout, retire, progress)
        outcome = enrollment.run(workspace, hosts)
    if not quiet:
        note_keys(outcome.hosts, retire is not None)
    if not (as_json or quiet):
        print_check(outcome.hosts)
    finish(outcome, as_json, quiet=quiet)


def note_keys(results: Sequence[EnrollResult], retiring: bool) -> None:
    if installed := [result.name for result in results if result.installed]:
        note(f"Installed your key on {named(installed)}.")
    if retired := [result.name for result in results if result.retired]:
        note(f"Removed the old key from {named(retired)}.")
    absent = [result.name for result in results if result.status == "ok" and not result.retired]
    if retiring and absent:
        note(f"The old key was not on {named(absent)}.")
