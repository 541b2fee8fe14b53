"""Turn found hosts into new inventory tables that mean what the source meant."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Literal

from fleet.causes import Cause
from fleet.errors import FleetError
from fleet.findings import warning
from fleet.hermes.home import Home
from fleet.importers.found import Harvest
from fleet.importers.naming import held_names, names_for
from fleet.importers.source import Candidate, candidates
from fleet.inventory.edit import hosts_section
from fleet.inventory.jumps import names_in_jumps
from fleet.inventory.model import Address, Host, Inventory
from fleet.profiles.record import RECORD
from fleet.profiles.renames import other_machine, stored_route
from fleet.profiles.snapshot import Snapshot
from fleet.results import WHEN_SET, HostResult
from fleet.ssh.client import Client
from fleet.ssh.resolver import Unresolvable
from fleet.trees import Tree, merged
from fleet.workspace import route_to


@dataclass(slots=True)
class ImportResult(HostResult):
    """What became of one host of the source."""

    action: Literal["added", "unchanged", "skipped"] = "added"
    address: str | None = field(default=None, metadata=WHEN_SET)


class NewHosts:
    """Names the found hosts, and makes sure that they and the inventory's own hosts keep their routes."""

    def __init__(self, document: Tree, load: Callable[[Tree], Inventory], home: Home, client: Client) -> None:
        self._document, self._load, self._home, self._client = document, load, home, client
        inventory = load(document)
        self._present, self._held = inventory.hosts, held_names(inventory)
        self._alone: dict[str, Host] = {}  # each new host without this inventory's defaults
        self._names: dict[str, str] = {}  # what each candidate is called in the inventory
        self.results: list[ImportResult] = []

    def _skip(self, label: str, reason: str) -> None:
        self.results.append(ImportResult(label, [warning(Cause.SKIPPED, reason)], "skipped"))

    def new_tables(self, harvest: Harvest) -> dict[str, Tree]:
        for skipped in harvest.skipped:
            self._skip(*skipped)
        found = candidates(harvest, self._load, self._client.config, self._skip)
        everyone = [*self._present.values(), *(candidate.host for candidate in found)]
        left_over = [
            Snapshot(self._home.profile(name))
            for name in self._home.profile_names()
            if name not in self._present
        ]
        self._client.prefetch([*map(route_to, everyone), *filter(None, map(stored_route, left_over))])
        known = {self._account(host): name for name, host in self._present.items()}
        jump_names = names_in_jumps(everyone)
        labels, seen = {candidate.label.lower() for candidate in found}, set[str]()
        added: dict[str, Tree] = {}
        for candidate in sorted(found, key=lambda candidate: len(candidate.host.jumps)):
            host, label = candidate.host, candidate.label.lower()
            if reason := self._obstacle(candidate):
                self._skip(candidate.label, reason)
                continue
            account = self._account(host)
            name = None if candidate.name_is_fixed else known.get(account)
            if label in self._present:
                name = label
            if not name:
                name = known[account] = next(
                    name
                    for name in names_for(candidate.label)
                    if name not in self._present
                    and name not in self._alone
                    and name not in self._held
                    and (name == label or name not in labels)
                    and (name not in jump_names or name == host.address.lower())
                    and (candidate.name_is_fixed or not self._is_left_from_another_machine(name, host))
                )
                self._alone[name], added[host.name] = host, candidate.table_with(self._names)
                self.results.append(ImportResult(name, address=host.address))
            elif name == label or (name in self._present and name not in seen and name not in labels):
                self.results.append(ImportResult(name, action="unchanged"))
            else:
                self._skip(candidate.label, f"the same machine and account as {name}")
            self._names[host.name] = name
            seen.add(name)
        return {self._names[c.host.name]: added[c.host.name] for c in found if c.host.name in added}

    def _is_left_from_another_machine(self, name: str, host: Host) -> bool:
        """A sync would give that profile, with its memory, to this host."""
        folder = self._home.profile(name)
        return (folder / RECORD).exists() and bool(
            other_machine(self._client, Snapshot(folder), route_to(host))
        )

    def _obstacle(self, candidate: Candidate) -> str | None:
        try:
            account = self._account(candidate.host)
        except Unresolvable as error:
            return error.message
        entry = self._present.get(candidate.label.lower())
        if entry and self._account(entry) != account:
            return "the inventory has a host of this name, with another target"
        if candidate.name_is_fixed and (holder := self._held.get(candidate.label.lower())):
            return f"in the inventory, this name belongs to {holder}"
        for hop in candidate.host.jumps:
            if isinstance(hop, Host) and hop.name not in self._names:
                return "its jump host was skipped"
            namesake = self._present.get(hop.host.lower()) if isinstance(hop, Address) else None
            if namesake and namesake.address.lower() != namesake.name:
                return f"its jump, {namesake.name}, would be taken for the inventory's host of that name"
        return None

    def pin_against_defaults(self, tables: dict[str, Tree]) -> None:
        """Where the inventory's defaults or groups would send a new host elsewhere, state its own values."""
        if not tables:
            return
        section = hosts_section(self._document)
        layered = self._load(merged(self._document, {section: tables})).hosts
        for name, table in tables.items():
            host, alone = layered[name], self._alone[name]
            if (host.user, host.port, host.settings.key) != (alone.user, alone.port, alone.settings.key):
                meant = self._client.settings(route_to(alone))
                table |= {"user": meant.user} if host.user not in (None, meant.user) else {}
                table |= {"port": meant.port} if host.port not in (None, meant.port) else {}
                own_keys = self._client.own_keys(meant)
                table |= {"key": own_keys[0]} if host.settings.key != alone.settings.key and own_keys else {}
            if "jump" not in table and (
                host.jumps or host.settings.ssh.get("proxycommand") != alone.settings.ssh.get("proxycommand")
            ):
                table["jump"] = False

    def refuse_redirects(self, document: Tree) -> None:
        """The last word: every host, old or new, leads where it did before."""
        for name, host in self._load(document).hosts.items():
            meant = self._present.get(name) or self._alone[name]
            if route_to(host) != replace(route_to(meant), name=name) and self._account(host) != self._account(
                meant
            ):
                message = (
                    f"With these hosts added, {name} would lead to another machine or account. "
                    "Nothing was added."
                )
                raise FleetError(message, "Import into a new file with -i, and merge the two by hand.")

    def _account(self, host: Host) -> object:
        return self._client.link(route_to(host)).account
