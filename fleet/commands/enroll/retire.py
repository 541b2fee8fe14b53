"""Take an old key off hosts, where the inventory's key has just logged in alone."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from fleet import files
from fleet.causes import Cause
from fleet.commands.copy.transfer import CopyFailed, Transfer
from fleet.errors import FleetError
from fleet.findings import Finding, Fix
from fleet.inventory.model import Host
from fleet.inventory.ranges import fold
from fleet.results import HostResult
from fleet.ssh import authorized_keys, keys
from fleet.ssh.command import Command
from fleet.ssh.fan_out import fan_out
from fleet.ssh.masters import Masters
from fleet.ssh.remote import Remote
from fleet.workspace import Workspace, route_to


@dataclass(slots=True)
class RetireResult(HostResult):
    """Whether the old key was there, and is gone."""

    retired: bool = False


class Retirement:
    """One old key, and its removal."""

    def __init__(self, path: Path) -> None:
        path = path.expanduser().absolute()
        self.private_key = Path(str(path).removesuffix(".pub"))  # it need not exist
        self._shown = files.tilde(path)
        public_half = files.read_text(f"{self.private_key}.pub") or files.read_text(path) or ""
        self._public_key = public_half.strip().partition("\n")[0]
        if not re.match(r"(ssh|ecdsa|sk)-\S+\s+AAAA\S+", self._public_key):
            message = f"There is no public key in {self._shown}."
            raise FleetError(message, "Give --retire the old key's .pub file.")
        self.notices: list[str] = []
        self._on_account: dict[object, list[str]] = {}  # the inventory's hosts
        self._accounts: dict[str, object] = {}
        self._new_keys: dict[str, Path] = {}

    def refuse_lockout(self, workspace: Workspace, hosts: Sequence[Host]) -> None:
        """No host may still need the old key, also none that shares an account with a chosen one."""
        routes = list(map(route_to, workspace.inventory.hosts.values()))
        workspace.client.prefetch(routes)
        links = list(map(workspace.client.link, routes))
        for link in links:
            name = link.route.name
            self._accounts[name], self._new_keys[name] = link.account, keys.key_for(link)
            self._on_account.setdefault(link.account, []).append(name)
        chosen = {self._accounts[host.name] for host in hosts}
        is_old = cache(lambda key: keys.same_key(keys.public_key(key), self._public_key))
        concerned = [link for link in links if link.account in chosen]
        if needing := fold(link.route.name for link in concerned if is_old(keys.key_for(link))):
            message = f"{self._shown} is still the key of {needing}, so retiring it would lock you out."
            raise FleetError(message, "First set key in the inventory to the new one. enroll can make it.")
        for link in links:
            for hop in link.hops[:-1]:
                if hop.account in chosen and all(map(is_old, [keys.key_for(hop), *keys.other_keys(hop)])):
                    message = f"{link.route.name} is reached through {hop.label} with {self._shown} alone."
                    raise FleetError(message, "First name the new key for that jump in your ssh config.")
        if any(is_old(key) for link in concerned for key in keys.other_keys(link)):
            self.notices.append(f"Your ssh config still names {self._shown}. Give plain ssh the new key too.")

    def run(
        self, workspace: Workspace, proven: Sequence[Host], unproven: Collection[str], timeout: float
    ) -> dict[str, RetireResult]:
        """Each account is edited once, and its hosts share the result."""
        results: dict[object, RetireResult] = {}
        visits = []
        for host in proven:
            account = self._accounts[host.name]
            if account in results:
                continue
            result = results[account] = RetireResult(host.name)
            if blocked := [name for name in self._on_account[account] if name in unproven]:
                detail = f"The old key stays, because the key of {fold(blocked)} does not log in there yet."
                result.findings.append(Finding(Cause.SKIPPED, detail))
            else:
                visits.append((route_to(host), result))
        fan_out(Masters(workspace.client, timeout), visits, self._retire_on)
        return {host.name: results[self._accounts[host.name]] for host in proven}

    def _retire_on(self, remote: Remote, result: RetireResult) -> None:
        listing = remote.run(Command(authorized_keys.LIST_FILES, shell="sh", deadline=remote.masters.timeout))
        if listing.failure:
            result.findings.append(_by_hand(f"The old key stays. {listing.failure.detail}"))
            return
        transfer = Transfer(remote)
        try:
            contents = {path: transfer.read(path) for path in listing.stdout.decode(errors="replace").split()}
            for path, content in contents.items():
                if authorized_keys.holds(content, self._public_key):
                    transfer.send_bytes(authorized_keys.without(content, self._public_key), path)
                    result.retired = True
        except CopyFailed as error:
            result.retired = False
            result.findings.append(_by_hand(f"The old key stays. {error.finding.detail}"))
            return
        new_key = keys.public_key(self._new_keys[result.name]) or self._public_key
        if not result.retired and not any(authorized_keys.holds(text, new_key) for text in contents.values()):
            detail = "Neither key is in ~/.ssh/authorized_keys, so the host keeps them somewhere else."
            result.findings.append(_by_hand(detail))


def _by_hand(detail: str) -> Finding:
    return Finding(Cause.SSH_ERROR, detail, Fix("Remove the old key there by hand."))
