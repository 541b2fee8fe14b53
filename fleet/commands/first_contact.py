"""First contact: confirm host keys, and install the public key where only a password works."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

from fleet import files
from fleet.causes import Cause
from fleet.event import Event
from fleet.findings import Finding, Fix
from fleet.inventory.model import Host
from fleet.parallel import in_parallel
from fleet.progress import OnProgress, Stage
from fleet.ssh import keys
from fleet.ssh.link import Link
from fleet.ssh.login import is_held
from fleet.ssh.masters import LOGINS_AT_ONCE, Masters, jump_failure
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
    """Whoever answers enroll's questions."""

    def agrees_to_make(self, key: Path) -> bool: ...

    def confirms(self, contacts: list[Contact]) -> bool: ...

    def password(self) -> str: ...


class FirstContact:
    """Tries the key on each account once, and asks the user before it records or sends anything."""

    def __init__(
        self, workspace: Workspace, hosts: Sequence[Host], user: User, timeout: float, on_progress: OnProgress
    ) -> None:
        self._on_progress = on_progress
        self._masters = Masters(workspace.client, timeout)
        self._client = workspace.client
        self._user = user
        self._timeout = timeout
        self._client.prefetch(map(route_to, hosts))
        self._links = {host.name: self._client.link(route_to(host)) for host in hosts}
        self._failures: dict[object, Finding] = {}  # by account
        self._public_keys: dict[Path, str | None] = {}
        self.installed: set[str] = set()
        self.has_changed_something = False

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
            if contacts := self._try_keys(links):
                self._enroll(contacts)
        failures = {name: self._failures.get(link.account) for name, link in self._links.items()}
        return {name: failure for name, failure in failures.items() if failure}

    def _public_key(self, link: Link) -> str | None:
        key = keys.key_for(link)
        if key not in self._public_keys:
            if keys.public_key(key) is None and self._user.agrees_to_make(key):
                keys.make_key(key)
                self.has_changed_something = True
            self._public_keys[key] = keys.public_key(key)
        return self._public_keys[key]

    def _try_keys(self, links: list[Link]) -> list[Contact]:
        stage = Stage(self._on_progress, "Trying the key", len(links))
        contacts: dict[int, Contact] = {}

        def try_key(number: int) -> None:
            found = self._try_key(links[number], Path(folder, str(number)), stop)
            if isinstance(found, Finding):
                self._failures[links[number].account] = found
            elif found:
                contacts[number] = found
            stage.advance()

        with tempfile.TemporaryDirectory() as folder, Event() as stop:
            in_parallel(try_key, range(len(links)), LOGINS_AT_ONCE, stop)
        return [contacts[number] for number in sorted(contacts)]

    def _try_key(self, link: Link, scratch: Path, stop: Event) -> Contact | Finding | None:
        if link.via and (failure := self._failures.get(link.via.account)):
            return jump_failure(link.via, failure)
        if is_held(link):
            return None
        login = self._masters.try_login(link, stop, keys.trial_options(link, scratch))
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
            self.has_changed_something |= bool(contact.new_lines)
        if waiting := [contact for contact in ready if contact.needs_password]:
            self._install(waiting, self._user.password())

    def _install(self, contacts: list[Contact], password: str) -> None:
        from fleet.ssh.password import install_key  # paramiko is slow to load

        stage = Stage(self._on_progress, "Installing the key", len(contacts))

        def install(contact: Contact) -> None:
            link, public_key = contact.link, self._public_key(contact.link) or ""
            # The tunnel to this host needs its jump host's master, which may have expired during the prompts.
            if link.via:
                self._masters.ensure(link.via, stop)
            if failure := install_key(
                self._client, link, contact.host_key, password, public_key, self._timeout
            ):
                self._failures[link.account] = failure
            else:
                self.installed.add(link.route.name)
                self.has_changed_something = True
            stage.advance()

        with Event() as stop:
            in_parallel(install, contacts, _PASSWORD_LOGINS, stop)
