"""Shells that wait on hosts for the next command, which then need not wait for a shell to start."""

import contextlib
import threading
from collections.abc import Iterable
from typing import TYPE_CHECKING

from fleet.errors import FleetError
from fleet.event import Event
from fleet.ssh import introduction, mux
from fleet.ssh.command import Command
from fleet.ssh.framing import RUN_NEXT_LINE, next_line
from fleet.ssh.link import Link
from fleet.ssh.login import is_held
from fleet.ssh.session import Session, sent_variables

if TYPE_CHECKING:
    from fleet.ssh.session import Kind, Sink

# Seconds. A waiting shell takes one of the host's sessions, and misses edits to its start-up files.
LIFETIME = 60
_PAUSE = 0.002  # seconds before each host. Nobody waits for this work, so it must not crowd out any other


class Spare(Session):
    """A shell that has been started, and has not yet been told what to run."""

    def __init__(self, link: Link, login_shell: str) -> None:
        super().__init__(Command(RUN_NEXT_LINE, shell="bash or sh"), len, len, login_shell)
        self._socket = link.socket
        self.master = mux.identity(link.socket)
        self._channel.request(link.socket, self._frame.line, sent_variables(link.settings.sendenv))

    def run_command(
        self, command: Command, sinks: tuple["Sink", "Sink"], stop: Event, patience: float
    ) -> "Kind | None":
        """None if the shell has gone or does not answer, and nothing ran."""
        self._sinks, self._rest_of_input = sinks, next_line(command.text)
        try:
            if kind := self._open(stop, patience):
                return None if kind in ("absent", "refused") else kind
            # The link may have died during the wait, so the shell must answer before it gets the command.
            self._pump(lambda: self.has_started or self._hung_up, patience, stop)
            if stop.is_set():
                return "withheld"
            if self._hung_up or not self.has_started:
                return None  # a new session can tell a slow shell from a dead link
            self._command = command
            return self._follow(self._socket, stop, patience)
        finally:
            self.close()

    def close(self) -> None:
        self._channel.close()


class Spares:
    """At most one waiting shell for each master. For a process that runs many commands."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._waiting: dict[str, Spare] = {}  # by socket
        self._closed = threading.Event()

    def prepare(self, links: Iterable[Link]) -> None:
        """Replace all waiting shells by one on each of these hosts. It returns at once."""
        with self._lock:
            self._close_all()
            self._closed = closed = threading.Event()
        threading.Thread(target=self._keep, args=(links, closed), daemon=True).start()

    def take(self, link: Link, command: Command) -> Spare | None:
        if command.shell != "bash or sh" or command.sudo or command.stdin != b"":
            return None
        with self._lock:
            spare = self._waiting.pop(link.socket, None)
        if spare and spare.master != mux.identity(link.socket):
            spare.close()
            return None
        return spare

    def close(self) -> None:
        with self._lock:
            self._close_all()

    def _keep(self, links: Iterable[Link], closed: threading.Event) -> None:
        with contextlib.suppress(OSError, FleetError):
            for link in links:
                if closed.wait(_PAUSE):
                    return
                self._open(link, closed)
        closed.wait(LIFETIME)
        with self._lock:
            if not closed.is_set():
                self._close_all()

    def _open(self, link: Link, closed: threading.Event) -> None:
        shell = introduction.known_shell(link.socket)
        # If a host has no session left, others log in again. A held master may have taken a password.
        if shell is None or shell == introduction.NO_SH or is_held(link):
            return
        spare = Spare(link, shell)
        with self._lock:
            if closed.is_set() or self._waiting.setdefault(link.socket, spare) is not spare:
                spare.close()

    def _close_all(self) -> None:
        self._closed.set()
        while self._waiting:
            self._waiting.popitem()[1].close()
