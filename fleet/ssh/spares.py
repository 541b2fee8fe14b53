"""The spares of a process that runs many commands."""

import contextlib
import threading
from collections.abc import Iterable

from fleet.errors import FleetError
from fleet.ssh import introduction, mux
from fleet.ssh.command import Command
from fleet.ssh.link import Link
from fleet.ssh.login import is_held
from fleet.ssh.spare import Spare, suits_a_spare

# Seconds. A spare takes one of the host's sessions, and misses edits to the shell's start-up files.
LIFETIME = 60


class Spares:
    """At most one spare for each master. They all end together."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._spares: dict[str, Spare] = {}  # by socket
        self._busy: set[Spare] = set()
        self._timer: threading.Timer | None = None

    def prepare(self, links: Iterable[Link]) -> None:
        """Start a spare on each of these hosts that has none. It does not wait for the hosts."""
        with self._lock, contextlib.suppress(OSError, FleetError):
            if self._timer is None:
                self._timer = threading.Timer(LIFETIME, self.close)
                self._timer.daemon = True
                self._timer.start()
            for link in links:
                if link.socket not in self._spares and (shell := _shell_for_a_spare(link)):
                    self._spares[link.socket] = Spare(link, shell)

    def take(self, link: Link, command: Command) -> Spare | None:
        """The caller must give it back."""
        with self._lock:
            spare = self._spares.get(link.socket)
            if spare is None or spare in self._busy or not suits_a_spare(command):
                return None
            if spare.master != mux.identity(link.socket):
                self._spares.pop(link.socket).close()
                return None
            self._busy.add(spare)
            return spare

    def give_back(self, spare: Spare) -> None:
        with self._lock:
            self._busy.remove(spare)
            if self._spares.get(spare.socket) is not spare:
                spare.close()
            elif not spare.is_fit:
                self._spares.pop(spare.socket).close()

    def close(self) -> None:
        """One that is at work is closed when it is given back."""
        with self._lock:
            if self._timer:
                self._timer.cancel()
            for spare in set(self._spares.values()) - self._busy:
                spare.close()
            self._spares, self._timer = {}, None


def _shell_for_a_spare(link: Link) -> str | None:
    """A held master gets none: if its host had no session left, others could not simply log in again."""
    shell = introduction.known_shell(link.socket)
    return None if shell == introduction.NO_SH or is_held(link) else shell
