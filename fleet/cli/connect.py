"""`fleet enroll`, `connect` and `disconnect`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TextIO

import typer

from fleet import files
from fleet.cli.check import print_check, run_check
from fleet.cli.explain import explain_findings, finish, named
from fleet.cli.options import InventoryPath, Json, LoginTimeout, Selectors, open_workspace
from fleet.cli.output import Progress, count, note, safe, say
from fleet.errors import FleetError

if TYPE_CHECKING:
    from fleet.commands.enroll import Contact


def connect(
    selectors: Selectors = None,
    inventory: InventoryPath = None,
    timeout: LoginTimeout = 10,
    as_json: Json = False,
) -> None:
    """Open connections that need a passphrase, touch or code.

    Hermes, check and run use them until `fleet disconnect`.

    \b
    Example:
      fleet connect nas
    """
    import asyncio

    from fleet.commands.connect import connect as run_connect

    workspace, hosts = open_workspace(inventory, selectors)
    reports = asyncio.run(
        run_connect(workspace, hosts, timeout, lambda host: note(f"Connecting to {host.name}..."))
    )
    if not as_json:
        if opened := [report.name for report in reports if report.facts["connected"]]:
            say(f"Connected until `fleet disconnect`: {named(opened)}")
        explain_findings(reports)
    finish(reports, as_json)


def disconnect(selectors: Selectors = None, inventory: InventoryPath = None, as_json: Json = False) -> None:
    """Close fleet's connections, and no others.

    Commands that are running over them end. One that began before the last
    check runs on to its end.

    \b
    Example:
      fleet disconnect
    """
    import asyncio

    from fleet.commands.connect import disconnect as run_disconnect

    workspace, hosts = open_workspace(inventory, selectors)
    reports = asyncio.run(run_disconnect(workspace, hosts if selectors else None))
    if not as_json:
        closed = [report.name for report in reports if report.facts["closed"]]
        say(f"Closed: {named(closed)}" if closed else "No connection was open.")
    finish(reports, as_json)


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
    from fleet.commands.check.hosts import blank_report
    from fleet.commands.enroll import Enrollment
    from fleet.commands.sync import sync

    workspace, hosts = open_workspace(inventory, selectors)
    with Progress() as progress:
        enrollment = Enrollment(workspace, hosts, _Terminal(yes, password_stdin, progress), timeout)
        failures = enrollment.run()
    if enrollment.installed:
        note(f"Installed your key on {named(sorted(enrollment.installed))}.")
    if missing := [
        host for host in hosts if host.settings.profile and not workspace.home.profile(host.name).exists()
    ]:
        sync(workspace, missing)
    # A host that has just refused a login is not tried again.
    checked, notices = run_check(
        workspace, [host for host in hosts if host.name not in failures], timeout, False, not as_json
    )
    by_name = {report.name: report for report in checked}
    reports = [
        by_name.get(host.name) or blank_report(host.name, failures[host.name].excused(host.settings.optional))
        for host in hosts
    ]
    if not as_json:
        print_check(reports)
    finish(reports, as_json, notices)


class _Terminal:
    """Asks on the terminal itself, since standard input may carry the password."""

    def __init__(self, yes: bool, password_stdin: bool, progress: Progress) -> None:
        self._yes, self._password_stdin, self._progress = yes, password_stdin, progress
        self._password: str | None = None

    def progress(self, stage: str, done: int, total: int) -> None:
        self._progress(stage, done, total)

    def agrees_to_make(self, key: Path) -> bool:
        return self._agrees(f"Make the key pair {files.tilde(key)}, with no passphrase?")

    def confirms(self, contacts: "list[Contact]") -> bool:
        self._progress.clear()
        for contact in contacts:
            what = ["new host key"] * bool(contact.new_lines) + ["gets the password"] * contact.needs_password
            print(
                safe(
                    f"{contact.link.route.name}  {contact.link.target}  ({', '.join(what)})\n  "
                    f"{' '.join(contact.host_key)}"
                ),
                file=sys.stderr,
            )
        return self._agrees(f"Trust {count(len(contacts), 'host')} with these fingerprints?")

    def password(self) -> str:
        import getpass

        if self._password is None:
            if not self._password_stdin:
                self._open_terminal().close()
            self._password = (
                sys.stdin.readline(4096).rstrip("\r\n")
                if self._password_stdin
                else getpass.getpass("Password: ")
            )
        if not self._password:
            raise FleetError(
                "The password is empty, so none was sent.",
                "Type it at the prompt, or pipe it in with --password-stdin.",
            )
        return self._password

    def _agrees(self, question: str) -> bool:
        self._progress.clear()
        if self._yes:
            note(f"{question} Yes (--yes).")
            return True
        with self._open_terminal() as terminal:
            print(safe(question), "[y/N] ", end="", file=sys.stderr, flush=True)
            return terminal.readline().strip().lower() in ("y", "yes")

    @staticmethod
    def _open_terminal() -> TextIO:
        try:
            return open("/dev/tty")
        except OSError:
            raise FleetError(
                "There is no terminal to ask on.", "Run it in one, or use --yes and --password-stdin."
            ) from None
