"""`fleet enroll`: confirm host keys, and install the public key where only a password works."""

import asyncio
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

from fleet import files
from fleet.causes import Cause
from fleet.findings import Finding, Fix
from fleet.inventory.model import Host
from fleet.processes import affordable, together
from fleet.ssh import keys
from fleet.ssh.client import Link
from fleet.ssh.connections import AT_ONCE, Connections, jump_failure
from fleet.ssh.login import is_held, log_in
from fleet.ssh.password import install_key
from fleet.workspace import Workspace, route_to

_PASSWORD_LOGINS = 8


@dataclass(frozen=True, slots=True)
class Contact:
    """A host that needs the user's word: for its new key, or to be sent the password."""

    link: Link
    host_key: tuple[str, str]
    new_lines: str  # for known_hosts
    needs_password: bool


class User(Protocol):
    def agrees_to_make(self, key: Path) -> bool: ...

    def confirms(self, contacts: list[Contact]) -> bool: ...

    def password(self) -> str: ...

    def progress(self, stage: str, done: int, total: int) -> None: ...


class Enrollment:
    def __init__(self, workspace: Workspace, hosts: Sequence[Host], user: User, timeout: float) -> None:
        self._client = workspace.client
        self._user = user
        self._timeout = timeout
        self._client.prefetch(map(route_to, hosts))
        self._links = {host.name: self._client.link(route_to(host)) for host in hosts}
        self._failures: dict[object, Finding] = {}  # by account
        self._public_keys: dict[Path, str | None] = {}
        self.installed: set[str] = set()

    def run(self) -> dict[str, Finding]:
        """Why each host that could not be enrolled was not. Jump hosts go first, since the rest need them."""
        levels: dict[int, dict[object, Link]] = {}
        # One try for each account. The inventory's own entry, with its key, speaks for it.
        hops = [hop for link in self._links.values() for hop in link.hops]
        for link in (*self._links.values(), *hops):
            levels.setdefault(len(link.hops), {}).setdefault(link.account, link)
        for depth in sorted(levels):
            links = list(levels[depth].values())
            for link in links:
                if link.route.key:
                    self._public_key(link)
            if contacts := asyncio.run(self._try_keys(links)):
                self._enroll(contacts)
        failures = {name: self._failures.get(link.account) for name, link in self._links.items()}
        return {name: failure for name, failure in failures.items() if failure}

    def _public_key(self, link: Link) -> str | None:
        key = keys.key_for(link)
        if key not in self._public_keys:
            if keys.public_key(key) is None and self._user.agrees_to_make(key):
                keys.make_key(key)
            self._public_keys[key] = keys.public_key(key)
        return self._public_keys[key]

    async def _try_keys(self, links: list[Link]) -> list[Contact]:
        slots = asyncio.Semaphore(affordable(AT_ONCE))
        tried = 0

        async def one(link: Link, scratch: Path) -> Contact | None:
            nonlocal tried
            async with slots:
                found = await self._try_key(connections, link, scratch)
            tried += 1
            self._user.progress("Trying the key", tried, len(links))
            if isinstance(found, Finding):
                self._failures[link.account] = found
                return None
            return found

        with tempfile.TemporaryDirectory() as folder:
            async with Connections(self._client, self._timeout) as connections:
                found = await together(one(link, Path(folder, str(n))) for n, link in enumerate(links))
        return [contact for contact in found if contact]

    async def _try_key(self, connections: Connections, link: Link, scratch: Path) -> Contact | Finding | None:
        if link.via and (
            failure := self._failures.get(link.via.account) or (await connections.ensure(link.via)).failure
        ):
            return jump_failure(link.via, failure)
        if await is_held(link):
            return None
        async with connections.turn_at(link):
            login = await log_in(
                self._client, link, self._timeout, keep=False, first=keys.trial_options(link, scratch)
            )
        failure = login.failure
        denied = (
            failure is not None
            and failure.cause in (Cause.AUTH_DENIED, Cause.KEY_MISSING)
            and login.host_key is not None
        )
        if denied and not login.takes_password and failure:
            fix = (
                f"It takes no password. Add {files.tilde(keys.key_for(link))}.pub to ~/.ssh/authorized_keys "
                "there."
            )
            return replace(failure, fix=Fix(fix))
        if (failure and not denied) or login.host_key is None:
            return failure
        new_lines = files.read_text(scratch) or ""
        return Contact(link, login.host_key, new_lines, denied) if denied or new_lines else None

    def _enroll(self, contacts: list[Contact]) -> None:
        ready = []
        for contact in contacts:
            if contact.needs_password and self._public_key(contact.link) is None:
                detail = f"There is no key {files.tilde(keys.key_for(contact.link))} to install."
                self._failures[contact.link.account] = Finding(
                    Cause.KEY_MISSING, detail, Fix("Let fleet make it, or set key in the inventory.")
                )
            else:
                ready.append(contact)
        if ready and not self._user.confirms(ready):
            for contact in ready:
                cause = Cause.AUTH_DENIED if contact.needs_password else Cause.HOST_KEY_UNKNOWN
                self._failures[contact.link.account] = Finding(
                    cause,
                    "You did not confirm this host, so nothing was sent or recorded.",
                )
            return
        for contact in ready:
            keys.remember_host_key(contact.link, contact.new_lines)
        if waiting := [contact for contact in ready if contact.needs_password]:
            asyncio.run(self._install(waiting, self._user.password()))

    async def _install(self, contacts: list[Contact], password: str) -> None:
        slots = asyncio.Semaphore(_PASSWORD_LOGINS)
        done = 0

        async def one(contact: Contact) -> None:
            nonlocal done
            link, public_key = contact.link, self._public_key(contact.link) or ""
            async with slots:
                failure = await asyncio.to_thread(
                    install_key, self._client, link, contact.host_key, password, public_key, self._timeout
                )
            if failure:
                self._failures[link.account] = failure
            else:
                self.installed.add(link.route.name)
            done += 1
            self._user.progress("Installing the key", done, len(contacts))

        await together(map(one, contacts))
