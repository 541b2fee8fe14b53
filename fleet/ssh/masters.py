"""Keep a working master for each link, with as few logins as that takes."""

import os
import threading
import time
from collections import defaultdict
from collections.abc import Sequence

from fleet.causes import NO_ANSWER, TURNED_DOWN, Cause
from fleet.event import Event
from fleet.findings import Finding
from fleet.ssh import mux
from fleet.ssh.client import Client
from fleet.ssh.command import Command
from fleet.ssh.endings import STOPPED
from fleet.ssh.link import Link
from fleet.ssh.login import DEFAULT_TIMEOUT, Login, Purpose, is_held, log_in
from fleet.ssh.login_findings import new_key
from fleet.ssh.session import Session
from fleet.ssh.spares import Spares
from fleet.ssh.turns import take_turn

# Enough that a few dozen silent hosts wait out one timeout together, and few enough that
# the key exchanges of live ones do not starve each other past it.
LOGINS_AT_ONCE = 64
_AT_ONE_SERVER = 8  # a stock sshd starts to drop logins when 10 are under way
_ANSWER_HOLDS = 1.0  # seconds for which a jump host's answer spares the next host the question


class Masters:
    """Logs in for any number of threads, and for as long as the process lives.

    It remembers failures and never successes, since a master can close at any time.
    """

    def __init__(
        self,
        client: Client,
        timeout: float = DEFAULT_TIMEOUT,
        *,
        fresh: bool = False,
        purpose: Purpose = Purpose.USE,
        patience: float | None = None,
        retry_after: float = 30,
        skip_names: bool = False,
    ) -> None:
        self.client = client
        self.timeout = timeout  # for one login
        self.spares = Spares()
        self._fresh = fresh  # log in to each host once, even if a master is open, unless that one is held
        self._purpose = purpose
        self._patience = patience or timeout / 2  # for an open master, before a new login replaces it
        self._retry_after = retry_after  # for a login that failed. One that was turned down is not retried
        self._skip_names = skip_names  # the caller asks each host for its name, and records it
        self._slots = threading.Semaphore(LOGINS_AT_ONCE)
        self._lock = threading.Lock()
        self._server_slots: dict[object, threading.Semaphore] = {}
        self._knocking: dict[str, threading.Lock] = defaultdict(threading.Lock)
        self._answered: dict[str, float] = {}
        self._logins: dict[str, Login] = {}  # the last that worked, by socket
        self._failures: dict[object, tuple[float, Finding]] = {}  # by socket or by server
        self._new_keys: dict[str, Finding] = {}

    def reusable(self, link: Link) -> Login | None:
        """The login behind the open master, if there may be one and it may be used."""
        if is_held(link):
            return Login(held=True)
        return self._logins.get(link.socket) if self._fresh else Login()

    def patience(self, link: Link, login: Login) -> float:
        """A master that was opened a moment ago is not given up in a hurry."""
        if login.seconds is not None:
            return self.timeout
        return min(1, self._patience) if link.route.optional else self._patience

    def ensure(self, link: Link, stop: Event, skip_name: bool = False) -> Login:
        """A master over which the host answers, for a jump or for later use."""
        with self._lock:
            knocking = self._knocking[link.socket]
        with knocking:
            seen, login = mux.identity(link.socket), self.reusable(link)
            if not (login and self._answers(link, self.patience(link, login), stop)):
                login = self.renew(link, seen, stop, skip_name)
            if not login.failure:
                self._answered[link.socket] = time.monotonic()
                self.worked(link)
            return login

    def _answers(self, link: Link, patience: float, stop: Event) -> bool:
        if time.monotonic() - self._answered.get(link.socket, -_ANSWER_HOLDS) < _ANSWER_HOLDS:
            return mux.master_pid(link.socket) is not None
        return _knock(link, patience, stop)

    def renew(self, link: Link, seen: object, stop: Event, skip_name: bool = False) -> Login:
        """Replace the master that had the identity `seen`, unless another caller has done so since."""
        login = self._replace(link, seen, stop, skip_name)
        # A held master may be only slow, and the one way in.
        if login.failure and is_held(link) and _knock(link, self.timeout, stop):
            return Login(held=True)
        return login

    def _replace(self, link: Link, seen: object, stop: Event, skip_name: bool) -> Login:
        if failure := self._remembered(link) or self._reach_jump(link, stop):
            return Login(failure)
        self.client.sockets.make()
        with take_turn(link.socket, stop, self.timeout + 1) as turn:
            if mux.identity(link.socket) not in (seen, None) and (login := self.reusable(link)):
                return login
            if failure := turn.failure_meanwhile():
                return Login(failure)
            login = self._log_in(link, stop, self._purpose, (), skip_name or self._skip_names)
            if login.failure and login.failure is not STOPPED:
                turn.share(login.failure)
        self._note(link, login)
        return login

    def try_login(self, link: Link, stop: Event, options: Sequence[str]) -> Login:
        """A login with other options, which leaves no master behind."""
        if failure := self._reach_jump(link, stop):
            return Login(failure)
        return self._log_in(link, stop, Purpose.TRY, options)

    def worked(self, link: Link) -> None:
        """The host has answered, so whatever failed before has been mended."""
        self._failures.pop(link.socket, None)

    def take_new_keys(self, link: Link) -> list[Finding]:
        """A warning for each new host key on this route. A jump host's is given once, not for every host."""
        found = (self._new_keys.pop(hop.socket, None) for hop in link.hops)
        return [finding for finding in found if finding]

    def _reach_jump(self, link: Link, stop: Event) -> Finding | None:
        if link.via and (failure := self.ensure(link.via, stop, skip_name=True).failure):
            return jump_failure(link, link.via, failure)
        return None

    def _log_in(
        self, link: Link, stop: Event, purpose: Purpose, options: Sequence[str], skip_name: bool = False
    ) -> Login:
        with self._lock:
            server_slots = self._server_slots.setdefault(link.server, threading.Semaphore(_AT_ONE_SERVER))
        with server_slots, self._slots:
            if stop.is_set():
                return Login(STOPPED)
            if failure := self._remembered(link):  # another account may just have found the server dead
                return Login(failure)
            login = log_in(self.client, link, self.timeout, stop, purpose, options, skip_name)
            if login.failure and login.failure.cause in NO_ANSWER and not login.host_key:
                self._failures[link.server] = time.monotonic(), login.failure
            return login

    def _remembered(self, link: Link) -> Finding | None:
        for key in (link.socket, link.server):
            failed_at, failure = self._failures.get(key, (0.0, None))
            if failure and (failure.cause in TURNED_DOWN or time.monotonic() - failed_at < self._retry_after):
                return failure
        return None

    def _note(self, link: Link, login: Login) -> None:
        if login.failure is None:
            self._logins[link.socket] = login._replace(held=False)
        elif login.failure is not STOPPED:
            self._failures[link.socket] = time.monotonic(), login.failure
        if login.key_is_new and login.host_key and link.settings.userknownhostsfile != os.devnull:
            self._new_keys[link.socket] = new_key(link, login.host_key)


def _knock(link: Link, patience: float, stop: Event) -> bool:
    return Session(Command(":", shell="sh"), len, len).knock(link.socket, stop, patience)


def jump_failure(link: Link, via: Link, failure: Finding) -> Finding:
    if failure.cause is Cause.JUMP_FAILED or failure is STOPPED:
        return failure
    detail = f"The jump host {via.route.name} failed ({failure.cause}): {failure.detail}"
    may_be_asleep = link.route.optional and via.route.optional and failure.cause in NO_ANSWER
    return Finding(failure.cause if may_be_asleep else Cause.JUMP_FAILED, detail, failure.fix)
