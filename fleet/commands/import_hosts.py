"""`fleet import` and `fleet init`: append new hosts to the inventory, leaving its text as it is."""

import os
from dataclasses import dataclass
from pathlib import Path

from fleet import files
from fleet.errors import FleetError
from fleet.findings import Report
from fleet.hermes.home import Home
from fleet.hermes.rules import HermesRules
from fleet.importers.draft import Draft
from fleet.importers.found import Found, Harvest
from fleet.importers.toml_text import HEADER, STARTER, hoisted, hosts_text, table_text
from fleet.inventory.address import parse_address
from fleet.inventory.load import parse
from fleet.inventory.model import HOST_LIMIT
from fleet.ssh.client import Client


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
    draft = Draft(text, lambda text: parse(text, path, HermesRules(home)), client)
    tables = draft.new_tables(harvest)
    draft.pin_against_defaults(tables)
    for name, table in tables.items():
        if table["address"] == name:
            del table["address"]
    defaults = hoisted(list(tables.values())) if harvest.hoist and content is None else {}
    addition = (table_text("defaults", defaults) if defaults else "") + hosts_text(tables)
    draft.refuse_redirects(addition)
    if tables and not dry_run:
        start = HEADER.encode() if content is None else content
        ending = ("" if start.endswith(b"\n") else "\n") + addition
        _write(path, start + ending.replace("\n", "\r\n" if b"\r\n" in start else "\n").encode())
    return Imported(draft.reports, addition)


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    files.replace(path, content, path.stat().st_mode & 0o777 if path.exists() else 0o644)
