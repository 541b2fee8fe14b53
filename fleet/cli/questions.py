"""Ask the user for a yes or a password."""

import getpass
import sys
from pathlib import Path
from typing import TextIO

from fleet import files
from fleet.cli.output import count, note, safe
from fleet.cli.progress import ProgressLine
from fleet.cli.sudo import piped_password
from fleet.commands.enroll.first_contact import Contact
from fleet.errors import FleetError


class Terminal:
    """Asks on the terminal itself, since standard input may carry the password."""

    def __init__(self, yes: bool, password_stdin: bool, progress: ProgressLine) -> None:
        self._yes, self._password_stdin, self._progress = yes, password_stdin, progress
        self._password: str | None = None

    def agrees_to_make(self, key: Path) -> bool:
        return self._agrees(f"Make the key pair {files.tilde(key)}, with no passphrase?")

    def confirms(self, contacts: list[Contact]) -> bool:
        self._progress.clear()
        for contact in contacts:
            what = ["new host key"] * bool(contact.new_lines) + ["gets the password"] * contact.needs_password
            heading = f"{contact.link.route.name}  {contact.link.label}  ({', '.join(what)})"
            print(safe(f"{heading}\n  {' '.join(contact.host_key)}"), file=sys.stderr)
        return self._agrees(f"Trust {count(len(contacts), 'host')} with these fingerprints?")

    def password(self) -> str:
        if self._password is None:
            if not self._password_stdin:
                self._open_terminal().close()
            self._password = piped_password() if self._password_stdin else getpass.getpass("Password: ")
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
