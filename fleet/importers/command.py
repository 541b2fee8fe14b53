"""`fleet import` and `fleet init`: append new hosts to the inventory, leaving its text as it is."""

import ipaddress
import itertools
import os
from dataclasses import dataclass
from pathlib import Path

from fleet import files
from fleet.errors import FleetError
from fleet.findings import Report, warning
from fleet.hermes.home import RESERVED_NAMES, Home
from fleet.hermes.rules import HermesRules
from fleet.importers.found import Found, Harvest
from fleet.importers.toml_text import HEADER, STARTER, hoisted, table_text
from fleet.inventory.address import parse_address
from fleet.inventory.hosts import NAME, legal_name
from fleet.inventory.load import parse
from fleet.inventory.model import HOST_LIMIT, Host, Inventory, InventoryError
from fleet.ssh.client import Client
from fleet.ssh.route import Route
from fleet.trees import Tree
from fleet.workspace import route_to


@dataclass(frozen=True, slots=True)
class Imported:
    reports: list[Report]
    addition: str


def start_inventory(path: Path, addresses: list[str], home: Home, client: Client) -> Imported:
    if os.path.lexists(path):
        raise FleetError(f"{path} already exists.", "Edit it, or add hosts with `fleet import`.")
    harvest = Harvest(hoist=True)
    for text in addresses:
        try:
            address = parse_address(text)
        except ValueError as error:
            raise FleetError(f"Cannot add that host: {error.args[0]}.", error.args[1]) from None
        table = {"address": address.host, "user": address.user, "port": address.port}
        harvest.hosts.append(Found(address.host, {key: value for key, value in table.items() if value}))
    if not addresses:
        _write(path, (HEADER + STARTER).encode())
        return Imported([], STARTER)
    return add_hosts(path, harvest, home, client)


def add_hosts(path: Path, harvest: Harvest, home: Home, client: Client, dry_run: bool = False) -> Imported:
    if len(harvest.hosts) > HOST_LIMIT:
        raise FleetError(
            f"The source has more than the limit of {HOST_LIMIT:,} hosts.", "Import a part of it."
        )
    content = files.read_bytes(path)
    text = HEADER if content is None else files.decode(content, path)
    draft = _Draft(path, text, home, client)
    tables = draft.new_tables(harvest)
    draft.pin_against_defaults(tables)
    for name, table in tables.items():
        if table["address"] == name:
            del table["address"]
    defaults = hoisted(list(tables.values())) if harvest.hoist and content is None else {}
    addition = (table_text("defaults", defaults) if defaults else "") + _hosts_text(tables)
    draft.parsed(text + "\n" + addition)
    if tables and not dry_run:
        start = HEADER.encode() if content is None else content
        ending = ("" if start.endswith(b"\n") else "\n") + addition
        _write(path, start + ending.replace("\n", "\r\n" if b"\r\n" in start else "\n").encode())
    return Imported(draft.reports, addition)


class _Draft:
    def __init__(self, path: Path, text: str, home: Home, client: Client) -> None:
        self._path, self._text, self._home, self._client = path, text, home, client
        self._present = self.parsed(text)
        self._alone: dict[
            str, Host
        ] = {}  # each new host as its source means it, without this inventory's defaults
        self.reports: list[Report] = []

    def parsed(self, text: str) -> Inventory:
        return parse(text, self._path, HermesRules(self._home))

    def _skip(self, label: str, reason: str) -> None:
        self.reports.append(Report(label, [warning("skipped", reason)], {"action": "skipped"}))

    def new_tables(self, harvest: Harvest) -> dict[str, Tree]:
        for label, reason in harvest.skipped:
            self._skip(label, reason)
        candidates = self._valid(harvest)
        routes = [
            route_to(host) for host in (*self._present.hosts.values(), *(host for _, host in candidates))
        ]
        self._client.prefetch(routes)
        known = {self._machine(route_to(host)): name for name, host in self._present.hosts.items()}
        taken, names, tables = set(self._present.hosts), {}, {}
        matched: set[str | None] = set()
        exact = {found.label.lower() for found, _ in candidates}
        for found, host in candidates:
            machine, label = self._machine(route_to(host)), found.label.lower()
            twin = None if found.name_is_fixed else known.get(machine)
            if entry := self._present.hosts.get(label):
                twin = label
                if self._machine(route_to(entry)) == machine:
                    self.reports.append(Report(label, [], {"action": "unchanged"}))
                else:
                    self._skip(found.label, "the inventory has a host of this name, with another target")
            elif twin in self._present.hosts and twin not in matched and twin not in exact:
                self.reports.append(Report(str(twin), [], {"action": "unchanged"}))
            elif twin:
                self._skip(found.label, f"the same machine and account as {twin}")
            else:
                twin = known[machine] = _free_name(found.label, taken, exact)
                taken.add(twin)
                tables[twin], self._alone[twin] = dict(found.table), host
                self.reports.append(Report(twin, [], {"action": "added", "address": host.address}))
            names[found.label] = str(twin)
            matched.add(twin)
        for table in tables.values():
            if "jump" in table:
                table["jump"] = self._jump(table["jump"], harvest, names, taken)
        return tables

    def _valid(self, harvest: Harvest) -> list[tuple[Found, Host]]:
        """The found hosts that make valid entries, each parsed by the inventory's own rules."""
        numbered = {f"n-{index}": found for index, found in enumerate(harvest.hosts)}
        while True:
            try:
                hosts = self.parsed(_hosts_text({key: found.table for key, found in numbered.items()})).hosts
            except InventoryError as error:
                for problem in error.problems:
                    if found := numbered.pop(problem.place[1], None):
                        self._skip(found.label, f"{problem.place[-1]}: {problem.what}")
            else:
                return [(found, hosts[key]) for key, found in numbered.items()]

    def _jump(self, value: str, harvest: Harvest, names: dict[str, str], taken: set[str]) -> str:
        """A ProxyJump value that means in the inventory what it meant in the source."""
        hops = []
        for hop in value.split(","):
            label, address = harvest.same_as.get(hop, hop), parse_address(hop)
            is_alias = self._client.config.singles_out(address.host) and not harvest.aliases_jumps
            if label in names and not is_alias:
                hop = names[label]
            elif (name := address.host.lower()) in taken:
                # Left as it is, the word would name the inventory's host, or be refused as ambiguous.
                meant = self._alone.get(name) or self._present.hosts[name]
                link = self._client.link(
                    Route(hop, address.host if is_alias else meant.address, address.user, address.port)
                )
                hop = link.target
            hops.append(hop)
        return ",".join(hops)

    def pin_against_defaults(self, tables: dict[str, Tree]) -> None:
        """Where the inventory's defaults or groups would send a new host elsewhere, state its own values."""
        if not tables:
            return
        layered = self.parsed(self._text + "\n" + _hosts_text(tables)).hosts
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

    def _machine(self, route: Route) -> object:
        link = self._client.link(route)
        return link.target, link.settings.proxycommand, link.via and link.via.endpoint


def _hosts_text(tables: dict[str, Tree]) -> str:
    return "".join(table_text(f"hosts.{name}", table) for name, table in tables.items())


def _free_name(label: str, taken: set[str], exact: set[str]) -> str:
    """nas.lan becomes nas, or nas-lan if that is taken; 10.0.0.5 becomes ip-10-0-0-5."""
    whole = legal_name(label)
    try:
        ipaddress.ip_address(label)
        choices = [whole := f"ip-{whole}"]
    except ValueError:
        choices = [legal_name(label.partition(".")[0]), whole, f"{whole[:59]}-host"]
        choices = choices if whole in RESERVED_NAMES else choices[:2]
    numbered = (f"{whole[:58]}-{number}" for number in itertools.count(2))
    return next(
        name
        for name in itertools.chain(choices, numbered)
        if NAME.fullmatch(name)
        and name not in taken
        and name not in RESERVED_NAMES
        and (name == label.lower() or name not in exact)
    )


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    files.replace(path, content, path.stat().st_mode & 0o777 if path.exists() else 0o644)
