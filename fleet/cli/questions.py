"""Ask the user for a yes or a password."""

import getpass
import os
import sys
from pathlib import Path
from typing import TextIO

from fleet import files
from fleet.cli.output import count, note, safe
from fleet.cli.progress import ProgressLine
from fleet.commands.enroll.first_contact import Contact
from fleet.errors import FleetError

_PASSWORD_LIMIT = 4096


def piped_password() -> str:
    """The first line of standard input. It is read byte by byte, since the rest may be a command's input."""
    line = b""
    while len(line) < _PASSWORD_LIMIT and (byte := os.read(sys.stdin.fileno(), 1)) not in (b"", b"\n"):
        line += byte
    if len(line) == _PASSWORD_LIMIT:
        message = f"The password is longer than the limit of {_PASSWORD_LIMIT:,} bytes."
        raise FleetError(message, "Put it alone on the first line of standard input.")
    return line.decode("utf-8-sig", "surrogateescape").removesuffix("\r")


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
            print(
                safe(
                    f"{contact.link.route.name}  {contact.link.label}  ({', '.join(what)})\n  "
                    f"{' '.join(contact.host_key)}"
                ),
                file=sys.stderr,
            )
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
