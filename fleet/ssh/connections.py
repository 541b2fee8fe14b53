"""The masters that one command uses: log in once a hop, and run commands over them."""

import asyncio
import fnmatch
import os
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from types import TracebackType

from fleet.causes import NO_ANSWER, TURNED_DOWN, Cause
from fleet.findings import Finding, Fix, fleet_fix, warning
from fleet.processes import affordable
from fleet.ssh import mux
from fleet.ssh.client import Client, Link
from fleet.ssh.login import Login, is_held, log_in
from fleet.ssh.resolver import Unresolvable
from fleet.ssh.route import Route

DEFAULT_TIMEOUT = 10.0
# Enough that a few dozen silent hosts wait out one timeout together, and few enough that
# the key exchanges of live ones do not starve each other past it.
AT_ONCE = 64
_AT_ONE_SERVER = 8  # a stock sshd starts to drop logins when 10 are under way
_BY_HAND = fleet_fix("Repeat it by hand, with the command that this prints", "check -v")


@dataclass(frozen=True, slots=True)
class Execution:
    login: Login
    failure: Finding | None = None  # why there is no exit code, a failed login included
    exit_code: int | None = None
    seconds: float | None = None


class Connections:
    def __init__(
        self, client: Client, timeout: float = DEFAULT_TIMEOUT, fresh: bool = False, hold: bool = False
    ) -> None:
        """With `fresh`, only masters that `fleet connect` holds are reused. With `hold`, this is connect."""
        self.client = client
        self.timeout = timeout
        self._fresh = fresh
        self._hold = hold
        self._logins: dict[str, asyncio.Task[Login]] = {}
        self._renewed: dict[str, asyncio.Task[Login]] = {}
        self._slots = asyncio.Semaphore(affordable(AT_ONCE))
        self._servers: dict[object, asyncio.Semaphore] = defaultdict(
            lambda: asyncio.Semaphore(_AT_ONE_SERVER)
        )
        self._told: set[str] = set()
        self._dead_servers: dict[object, Finding] = {}

    async def __aenter__(self) -> "Connections":
        return self

    async def __aexit__(self, kind: object, error: object, trace: TracebackType | None) -> None:
        tasks = [*self._logins.values(), *self._renewed.values()]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    def link(self, route: Route) -> Link | Finding:
        try:
            return self.client.link(route)
        except Unresolvable as error:
            return Finding(Cause.SSH_ERROR, error.message, Fix(error.fix))

    async def execute(
        self,
        link: Link,
        command: str,
        stdout: mux.Sink,
        stderr: mux.Sink,
        limit: float | None = None,
        on_start: Callable[[], object] = lambda: None,
        harmless: bool = False,
    ) -> Execution:
        """Run for up to `limit` seconds, logging in if need be. Never twice, unless it is `harmless`."""
        environment = _sent_variables(tuple(link.settings.sendenv))

        async def host_answers() -> bool:
            return (await self._renew(link)).host_key is not None

        async def attempt(login: Login) -> Execution | None:
            start = time.monotonic()
            ending = await mux.session(
                link.socket,
                command,
                stdout,
                stderr,
                environment,
                self.timeout / 2,
                limit,
                on_start,
                None if harmless else host_answers,
            )
            if ending.kind == "absent":
                return None
            if ending.kind == "stalled":
                login = await self._renew(link)
            return Execution(login, _failure(link, ending, limit), ending.exit_code, time.monotonic() - start)

        held = await is_held(link)
        if (held or not self._fresh) and (execution := await attempt(Login(held=held))):
            return execution
        login = await self._renew(link)
        if login.failure:
            return Execution(login, login.failure)
        dropped = Finding(
            Cause.SSH_ERROR, f"{link.target} fell silent or hung up right after the login.", _BY_HAND
        )
        return await attempt(login) or Execution(login, dropped)

    async def ensure(self, link: Link) -> Login:
        """A master that answers, for a jump host or for later use."""
        if link.socket not in self._logins:
            self._logins[link.socket] = asyncio.create_task(self._ensure(link))
        return await asyncio.shield(self._logins[link.socket])

    async def _ensure(self, link: Link) -> Login:
        held = await is_held(link)
        if (held or not (self._fresh or self._hold)) and await self._answers(link):
            return Login(held=held)
        return await self._renew(link)

    async def _answers(self, link: Link) -> bool:
        """Any reply will do: a jump host may refuse sessions, or hold one open."""
        ending = await mux.session(link.socket, ":", len, len, (), self.timeout / 2, limit=0)
        return ending.kind not in ("absent", "lost")

    async def _renew(self, link: Link) -> Login:
        if link.socket not in self._renewed:
            self._renewed[link.socket] = asyncio.create_task(self._log_in(link))
        return await asyncio.shield(self._renewed[link.socket])

    async def _jump(self, via: Link) -> Login:
        """In a long run, the jump host's master may have died since it was first needed."""
        login = await self.ensure(via)
        first = self._logins.get(via.socket)
        if login.failure or await mux.master_pid(via.socket):
            return login
        if first and first.done() and self._logins.get(via.socket) is first:
            del self._logins[via.socket]
            self._renewed.pop(via.socket, None)
        return await self.ensure(via)

    async def _log_in(self, link: Link) -> Login:
        if link.via and (failure := (await self._jump(link.via)).failure):
            return Login(jump_failure(link.via, failure))
        server = _server(link)
        async with self.turn_at(link), self._slots:
            if failure := self._dead_servers.get(server):
                return Login(failure)
            login = await log_in(self.client, link, self.timeout, self._hold)
            if login.failure and login.failure.cause in NO_ANSWER and not login.host_key:
                self._dead_servers[server] = login.failure
            return login

    def turn_at(self, link: Link) -> asyncio.Semaphore:
        """Held during a login, so that no sshd sees too many at once."""
        return self._servers[_server(link)]

    def forget_outcomes(self) -> None:
        """Let hosts be tried again. A refused login is not: fail2ban and sshd's penalties count each one."""
        self._dead_servers.clear()
        for tasks in (self._logins, self._renewed):
            for socket in [socket for socket, task in tasks.items() if task.done()]:
                failure = tasks[socket].result().failure
                if tasks is self._logins or not (failure and failure.cause in TURNED_DOWN):
                    del tasks[socket]

    def new_keys(self, link: Link) -> list[Finding]:
        """A warning for each new host key on this route. A jump host's is given once, not for every host."""
        findings = self.new_keys(link.via) if link.via and link.via.socket not in self._told else []
        task = self._renewed.get(link.socket)
        login = task.result() if task and task.done() and not task.cancelled() else None
        if login and login.key_is_new and login.host_key and link.settings.userknownhostsfile != os.devnull:
            detail = f"First contact with {link.endpoint}. Recorded {' '.join(login.host_key)}"
            fix = Fix(
                "Compare it, on the host's own console, with",
                "ssh-keygen -lf /etc/ssh/ssh_host_ed25519_key.pub",
            )
            self._told.add(link.socket)
            findings.append(warning(Cause.HOST_KEY_NEW, detail, fix))
        return findings


def _server(link: Link) -> object:
    return link.via and link.via.socket, link.endpoint, link.settings.proxycommand


def _failure(link: Link, ending: mux.Ending, limit: float | None) -> Finding | None:
    match ending.kind:
        case "late":
            detail = f"The command did not end in {limit:g} s. It may still be running."
            return Finding(
                Cause.TIMEOUT,
                detail,
                Fix("Allow more time with --timeout, or look for a shell start-up file that hangs."),
            )
        case "stalled":
            detail = (
                "The connection and the host are silent. The command may still start if they come back soon."
            )
            return Finding(Cause.TIMEOUT, detail, fleet_fix("Look before you repeat it", "check"))
        case "lost":
            detail = "The connection was lost. The command may have run, or still be running."
            return Finding(Cause.SSH_ERROR, detail, fleet_fix("Look before you repeat it", "check"))
        case "killed":
            return Finding(
                Cause.COMMAND_FAILED, "The command was ended by a signal.", Fix("See the host's log for why.")
            )
        case "refused":
            detail = f"{link.target} refused to open a session. Nothing ran."
            return Finding(
                Cause.SSH_ERROR,
                detail,
                Fix("Wait for other commands there to end, or raise MaxSessions in its sshd_config."),
            )
    return None


def jump_failure(via: Link, failure: Finding) -> Finding:
    if failure.cause is Cause.JUMP_FAILED:
        return failure
    detail = f"The jump host {via.route.name} failed ({failure.cause}): {failure.detail}"
    return Finding(Cause.JUMP_FAILED, detail, failure.fix)


@cache
def _sent_variables(patterns: tuple[str, ...]) -> list[str]:
    """What SendEnv makes ssh pass along."""
    return [
        f"{name}={os.environ[name]}" for pattern in patterns for name in fnmatch.filter(os.environ, pattern)
    ]
