"""Work on hosts from a terminal, where a sudo password can be asked for."""

import contextlib
import os
import select
import sys
import termios
import threading
from collections.abc import Iterator

from fleet.cli.output import note
from fleet.cli.progress import ProgressLine
from fleet.commands.access import Access
from fleet.errors import FleetError
from fleet.event import Event
from fleet.ssh.login import DEFAULT_TIMEOUT
from fleet.ssh.masters import Masters
from fleet.workspace import Workspace

_PASSWORD_LIMIT = 4096
_LOCAL_MODES = 3  # their place in termios's list


@contextlib.contextmanager
def terminal_access(
    workspace: Workspace,
    as_root: bool,
    password_stdin: bool,
    parallel: int,
    login_timeout: float = DEFAULT_TIMEOUT,
) -> Iterator[Access]:
    if password_stdin and not as_root:
        raise FleetError("--password-stdin gives sudo's password, but there is no --sudo.", "Add --sudo.")
    with ProgressLine() as progress, Event() as stop, _open_terminal() as terminal:
        masters, prompt = Masters(workspace.client, login_timeout), _Prompt(terminal, progress, stop)
        access = Access(workspace, masters, stop, as_root, prompt.answer, parallel, progress)
        if password_stdin:
            # Read at once, so that it reaches no command on a host that never asks for it.
            password = piped_password() or None
            access.ask_password = lambda: password
        yield access


def piped_password() -> str:
    """The first line of standard input. It is read byte by byte, since the rest may be a command's input."""
    line = b""
    while len(line) < _PASSWORD_LIMIT and (byte := os.read(sys.stdin.fileno(), 1)) not in (b"", b"\n"):
        line += byte
    if len(line) == _PASSWORD_LIMIT:
        message = f"The password is longer than the limit of {_PASSWORD_LIMIT:,} bytes."
        raise FleetError(message, "Put it alone on the first line of standard input.")
    return line.decode("utf-8-sig", "surrogateescape").removesuffix("\r")


@contextlib.contextmanager
def _open_terminal() -> Iterator[int | None]:
    """Opened before the hosts' many pipes, since `select` takes only descriptors with low numbers."""
    try:
        terminal = os.open("/dev/tty", os.O_RDWR)
    except OSError:
        terminal = None
    try:
        yield terminal
    finally:
        if terminal is not None:
            os.close(terminal)


class _Prompt:
    """Asks once, for whichever host comes first. The other hosts that need the password wait for it."""

    def __init__(self, terminal: int | None, progress: ProgressLine, stop: Event) -> None:
        self._terminal = terminal
        self._progress = progress
        self._stop = stop
        self._asking = threading.Lock()
        self._password: str | None = None

    def answer(self) -> str | None:
        with self._asking:
            if self._password is None:
                with self._progress.hidden():
                    self._password = self._ask()
        return self._password or None

    def _ask(self) -> str:
        """Not with getpass, which Ctrl-C cannot end in a worker thread."""
        if (terminal := self._terminal) is None:
            note("There is no terminal to ask for sudo's password on.")
            note("Pipe it in with --password-stdin, or give the host the secret SUDO_PASSWORD.")
            return ""
        before = termios.tcgetattr(terminal)
        without_echo = list(before)
        without_echo[_LOCAL_MODES] &= ~termios.ECHO
        try:
            termios.tcsetattr(terminal, termios.TCSAFLUSH, without_echo)
            os.write(terminal, b"Password for sudo: ")
            select.select([terminal, self._stop.fileno()], [], [])  # macOS cannot poll a terminal
            if self._stop.is_set():
                return ""
            return os.fsdecode(os.read(terminal, _PASSWORD_LIMIT)).removesuffix("\n")
        finally:
            termios.tcsetattr(terminal, termios.TCSAFLUSH, before)
            os.write(terminal, b"\n")
