"""Run commands on one host, logging in whenever its master has gone, and never running one twice."""

import copy
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from fleet.causes import Cause
from fleet.event import Event
from fleet.findings import Finding
from fleet.ssh import introduction, mux
from fleet.ssh.command import Command
from fleet.ssh.endings import not_started, unfinished
from fleet.ssh.framing import end_group
from fleet.ssh.link import Link
from fleet.ssh.login import Login
from fleet.ssh.masters import Masters
from fleet.ssh.session import Session, keeper, sent_variables

if TYPE_CHECKING:
    from fleet.ssh.session import Kind

Sink = Callable[[bytes], object]


class Execution(NamedTuple):
    """How a command went. It has an exit code or a failure, and never both."""

    login: Login
    failure: Finding | None = None
    exit_code: int | None = None
    seconds: float | None = None
    stdout: bytes = b""  # the start of a stream that went to no sink
    stderr: bytes = b""


class Remote:
    """One host, for one thread. Setting `stop` ends what it is doing, on the host too."""

    def __init__(self, masters: Masters, link: Link, stop: Event) -> None:
        self.masters = masters
        self.link = link
        self.stop = stop

    def connect(self) -> Login:
        """Make sure of a master, without running anything."""
        login = self.masters.ensure(self.link, self.stop)
        return login._replace(failure=self._excused(login.failure))

    def run(self, command: Command, stdout: Sink | None = None, stderr: Sink | None = None) -> Execution:
        if command.shell not in ("login", "bash or sh") or command.sudo:
            return self._run(command, None, stdout, stderr)
        login = Login()
        if mux.identity(self.link.socket) is None:  # a login may bring the answer along
            login = self.masters.renew(self.link, None, self.stop)
        if login.failure:
            return Execution(login, self._excused(login.failure))
        shell = introduction.known_shell(self.link.socket)
        if shell is None:
            # A router's command line may run half of a frame, so ask first what will read the command.
            answer = self._run(introduction.question(command.deadline), None, None, None)
            if answer.failure and answer.failure.cause is not Cause.COMMAND_FAILED:
                return answer
            shell = introduction.read_answer(answer.stdout, self.link.socket).shell
        return self._run(command, None if shell == introduction.NO_SH else shell, stdout, stderr)

    def _run(
        self, command: Command, shell: str | None, stdout: Sink | None, stderr: Sink | None
    ) -> Execution:
        kept = bytearray(), bytearray()
        sinks = stdout or keeper(kept[0]), stderr or keeper(kept[1])
        seen, login = mux.identity(self.link.socket), self.masters.reusable(self.link)
        has_logged_in = False
        while True:
            if login:
                start = time.monotonic()
                session, kind = self._try(command, shell, sinks, self.masters.patience(self.link, login))
                if has_logged_in or not _calls_for_a_login(kind, login, command):
                    break
            login = self.masters.renew(self.link, seen, self.stop)
            if login.failure:
                return Execution(login, self._excused(login.failure))
            seen, has_logged_in = mux.identity(self.link.socket), login.seconds is not None
        seconds = time.monotonic() - start
        failure = self.conclude(command, session, kind)
        if kind == "exited" and not session.has_started and command.shell == "login" and not command.sudo:
            for sink, noise in zip(sinks, session.noise, strict=True):
                sink(noise)  # the shell's own complaint, such as a syntax error
        exit_code = None if failure else session.exit_code
        return Execution(login, failure, exit_code, seconds, bytes(kept[0]), bytes(kept[1]))

    def _try(
        self, command: Command, shell: str | None, sinks: tuple[Sink, Sink], patience: float
    ) -> tuple[Session, "Kind"]:
        if spare := self.masters.spares.take(self.link, command):
            try:
                if kind := spare.run_command(command, sinks, self.stop, patience):
                    return copy.copy(spare), kind  # the next command may take the spare itself at once
            finally:
                self.masters.spares.give_back(spare)
        session, variables = Session(command, *sinks, shell), sent_variables(self.link.settings.sendenv)
        return session, session.run(self.link.socket, self.stop, patience, variables)

    def conclude(self, command: Command, session: Session, kind: "Kind") -> Finding | None:
        """Why the session gives no exit code, if it does not. A command that was given up is ended."""
        if kind == "exited":
            self.masters.worked(self.link)
            return None if session.has_started else not_started(self.link, command, session)
        # Not after a silence: the host may have rebooted, and given the group's number to another process.
        if session.had_no_room_to_end and session.group:
            with Event() as never:
                ending = Remote(self.masters, self.link, never).run(end_group(session.group, command))
            session.may_still_run = ending.exit_code != 0
        return unfinished(self.link, command, session, kind)

    def _excused(self, failure: Finding | None) -> Finding | None:
        return failure and failure.excused(self.link.route.optional)


def _calls_for_a_login(kind: "Kind", login: Login, command: Command) -> bool:
    """Only where the command has not run, or may run twice. A held master is not given up for being full."""
    if kind == "refused":
        return not login.held
    return kind in ("absent", "silent") or (kind == "stalled" and command.shell == "plain")
