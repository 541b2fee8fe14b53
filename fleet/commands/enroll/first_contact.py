"""First contact: confirm host keys, and make sure that the inventory's key itself logs in."""

import os
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol, TypeVar

from fleet import files
from fleet.causes import Cause
from fleet.commands.enroll.ways_in import key_in_profile, other_ways_in
from fleet.event import Event
from fleet.findings import Finding, Fix
from fleet.inventory.model import Host
from fleet.parallel import in_parallel
from fleet.progress import OnProgress, Stage
from fleet.ssh import authorized_keys, diagnose, keys, known_hosts, mux
from fleet.ssh.command import Command
from fleet.ssh.link import Link
from fleet.ssh.login import Login, close, is_held
from fleet.ssh.masters import LOGINS_AT_ONCE, Masters, jump_failure
from fleet.ssh.one_key import options_for_one_key
from fleet.ssh.remote import Remote
from fleet.workspace import Workspace, route_to

T = TypeVar("T")

_PASSWORD_LOGINS = 8


@dataclass(frozen=True, slots=True)
class Contact:
    """A host on which something is left to do: record its key, or install ours."""

    link: Link
    host_key: tuple[str, str]
    new_lines: str  # for known_hosts
    lacks_key: bool
    way_in: Link | None = None  # another login that works

    @property
    def needs_password(self) -> bool:
        return self.lacks_key and self.way_in is None


class User(Protocol):
    """Whoever answers enroll's questions."""

    def agrees_to_make(self, key: Path) -> bool: ...

    def confirms(self, contacts: list[Contact]) -> bool: ...

    def password(self) -> str: ...


class FirstContact:
    """Tries each key on each account once, and asks the user before it trusts a host or sends a password."""

    def __init__(
        self,
        workspace: Workspace,
        hosts: Sequence[Host],
        user: User,
        timeout: float,
        on_progress: OnProgress,
        old_key: Path | None = None,
    ) -> None:
        """With an `old_key` to retire, every host must prove one key, also where the inventory names none."""
        self._on_progress = on_progress
        self._masters = Masters(workspace.client, timeout)
        self._client = workspace.client
        self._user = user
        self._is_retiring = old_key is not None
        self._client.prefetch(map(route_to, hosts))
        self._links = {host.name: self._link_to_prove(host) for host in hosts}
        self._earlier_keys: dict[object, list[Path]] = {}  # by account
        for host in hosts:
            link = self._links[host.name]
            named = (old_key, key_in_profile(workspace, host), link.route.key)
            self._earlier_keys.setdefault(link.account, []).extend(Path(key) for key in named if key)
        self._failures: dict[object, Finding] = {}  # by account and key
        self._installed: set[object] = set()
        self._public_keys: dict[Path, str | None] = {}
        self.has_changed_something = False

    def _link_to_prove(self, host: Host) -> Link:
        link = self._client.link(route_to(host))
        if self._is_retiring and not link.route.key:
            return self._client.link(replace(link.route, key=str(keys.key_for(link))))
        return link

    @property
    def installed(self) -> set[str]:
        return {name for name, link in self._links.items() if _pair(link) in self._installed}

    def run(self) -> dict[str, Finding]:
        """Why each host that could not be enrolled was not. Jump hosts go first, since the rest need them."""
        # A jump from the ssh config names no key, so the inventory's own entry speaks for its account.
        accounts = {link.account for link in self._links.values()}
        hops = [hop for link in self._links.values() for hop in link.hops[:-1]]
        levels: dict[int, dict[object, Link]] = {}
        for link in (*self._links.values(), *(h for h in hops if h.route.key or h.account not in accounts)):
            levels.setdefault(len(link.hops), {}).setdefault(_pair(link), link)
        for depth in sorted(levels):
            links = list(levels[depth].values())
            for link in links:
                if link.route.key:
                    self._public_key(link)
            self._enroll(self._try_keys(links))
        failures = {name: self._failures.get(_pair(link)) for name, link in self._links.items()}
        return {name: failure for name, failure in failures.items() if failure}

    def _public_key(self, link: Link) -> str | None:
        key = keys.key_for(link)
        if key not in self._public_keys:
            # A .pub file stands for a key in an agent, and ssh-keygen would put a private key in it.
            if key.suffix != ".pub" and keys.public_key(key) is None and self._user.agrees_to_make(key):
                keys.make_key(key)
                self.has_changed_something = True
            self._public_keys[key] = keys.public_key(key)
        return self._public_keys[key]

    def _try_keys(self, links: list[Link]) -> list[Contact]:
        contacts: dict[int, Contact] = {}

        def try_key(number: int, stop: Event) -> None:
            found = self._try_key(links[number], stop)
            if isinstance(found, Finding):
                self._failures[_pair(links[number])] = found
            elif found:
                contacts[number] = found

        self._each("Trying the key", try_key, range(len(links)), LOGINS_AT_ONCE)
        return [contacts[number] for number in sorted(contacts)]

    def _try_key(self, link: Link, stop: Event) -> Contact | Finding | None:
        if link.via and (failure := self._failures.get(_pair(link.via))):
            return jump_failure(link, link.via, failure)
        if is_held(link) and not link.route.key:
            return None
        login, new_lines = self._try_login(link, stop)
        if login.host_key is None:
            return login.failure
        if login.failure is None:
            return Contact(link, login.host_key, new_lines, lacks_key=False) if new_lines else None
        if not diagnose.lacks_our_key(login.failure):
            return self._unless_held(link, login.failure)
        way_in = self._way_in(link, stop)
        if way_in or login.takes_password:
            return Contact(link, login.host_key, new_lines, True, way_in)
        key = files.tilde(keys.key_for(link))
        return login.failure._replace(
            fix=Fix(f"It takes no password. Add {key}.pub to ~/.ssh/authorized_keys there.")
        )

    def _unless_held(self, link: Link, failure: Finding) -> Finding | None:
        """A key that needs a passphrase or a code serves through `fleet connect`, but that is no proof."""
        serves = is_held(link) and failure.cause in (Cause.KEY_LOCKED, Cause.AUTH_DENIED)
        return None if serves and not self._is_retiring else failure

    def _try_login(self, link: Link, stop: Event) -> tuple[Login, str]:
        """A fresh login with the route's key alone, if it has one, and the lines that known_hosts lacks."""
        with tempfile.TemporaryDirectory() as folder:
            options = known_hosts.trial_options(link, Path(folder, "known_hosts"))
            if link.route.key:
                options += options_for_one_key(self._client, link, Path(folder, "config"))
            login = self._masters.try_login(link, stop, options)
            return login, files.read_text(os.path.join(folder, "known_hosts")) or ""

    def _way_in(self, link: Link, stop: Event) -> Link | None:
        if is_held(link):
            return link
        for other in other_ways_in(self._client, link, self._earlier_keys.get(link.account, ())):
            failure = self._try_login(other, stop)[0].failure
            if failure is None:
                return other
            if not diagnose.offered_too_many_keys(failure):
                break
        return link if mux.master_pid(link.socket) else None

    def _enroll(self, contacts: list[Contact]) -> None:
        ready = []
        for contact in contacts:
            if contact.lacks_key and self._public_key(contact.link) is None:
                detail = f"There is no key {files.tilde(keys.key_for(contact.link))} to install."
                fix = Fix("Let fleet make it, or set key in the inventory.")
                self._failures[_pair(contact.link)] = Finding(Cause.KEY_MISSING, detail, fix)
            else:
                ready.append(contact)
        asking = [contact for contact in ready if contact.new_lines or contact.needs_password]
        if asking and not self._user.confirms(asking):
            for contact in asking:
                cause = Cause.AUTH_DENIED if contact.needs_password else Cause.HOST_KEY_UNKNOWN
                detail = "You did not confirm this host, so nothing was sent or recorded."
                self._failures[_pair(contact.link)] = Finding(cause, detail)
            ready = [contact for contact in ready if _pair(contact.link) not in self._failures]
        password = self._user.password() if any(contact.needs_password for contact in ready) else ""
        accounts: dict[object, list[Contact]] = {}
        for contact in ready:
            if contact.new_lines:
                if failure := known_hosts.remember_host_key(contact.link, contact.new_lines):
                    self._failures[_pair(contact.link)] = failure
                    continue
                self.has_changed_something = True
            if contact.lacks_key:
                accounts.setdefault(contact.link.account, []).append(contact)

        def install(on_account: list[Contact], stop: Event) -> None:
            self._install_on_account(on_account, password, stop)

        self._each("Installing the key", install, list(accounts.values()), _PASSWORD_LOGINS)

    def _install_on_account(self, contacts: list[Contact], password: str, stop: Event) -> None:
        """One key after the other, since they go into one file, and a wrong password must be tried once."""
        said: Finding | str = ""
        for contact in contacts:
            link = contact.link
            if not (isinstance(said, Finding) and contact.needs_password):
                said = self._append_key(contact, password, stop)
            if isinstance(said, Finding):
                self._failures[_pair(link)] = said
                continue
            self.has_changed_something = True
            failure = self._try_login(link, stop)[0].failure
            if failure and diagnose.lacks_our_key(failure):
                failure = authorized_keys.why_ignored(link.label, said)
            elif failure:
                failure = self._unless_held(link, failure)
            if failure:
                self._failures[_pair(link)] = failure
            else:
                self._installed.add(_pair(link))

    def _append_key(self, contact: Contact, password: str, stop: Event) -> Finding | str:
        """Gives what the host said, if the key is in the file."""
        link, public_key, timeout = contact.link, self._public_key(contact.link) or "", self._masters.timeout
        if contact.way_in is None:
            from fleet.ssh.password import install_key  # paramiko is slow to load

            # The tunnel needs the jump host's master, which may have expired during the prompts.
            if link.via:
                self._masters.ensure(link.via, stop)
            return install_key(self._client, link, contact.host_key, password, public_key, timeout)
        was_open = mux.master_pid(contact.way_in.socket) is not None
        line = f"{public_key}\n".encode()
        command = Command(authorized_keys.INSTALL, shell="sh", stdin=line, deadline=timeout)
        execution = Remote(self._masters, contact.way_in, stop).run(command)
        if not was_open:
            close(contact.way_in.socket)
        said = (execution.stdout + execution.stderr).decode(errors="replace")
        if execution.exit_code:
            return authorized_keys.not_added(link.label, said, public_key)
        return execution.failure or said

    def _each(self, name: str, job: Callable[[T, Event], object], items: Sequence[T], width: int) -> None:
        stage = Stage(self._on_progress, name, len(items))

        def one(item: T) -> None:
            job(item, stop)
            stage.advance()

        with Event() as stop:
            in_parallel(one, items, width, stop)


def _pair(link: Link) -> tuple[object, Path]:
    """Equal for two links that log in to one account with one key."""
    return link.account, keys.key_for(link)
