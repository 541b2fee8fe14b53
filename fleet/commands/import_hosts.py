"""`fleet import`: append new hosts to the inventory, leaving its text as it is."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from fleet.errors import FleetError
from fleet.hermes.home import Home
from fleet.hermes.rules import HermesRules
from fleet.importers import profiles, ssh_config
from fleet.importers.found import Harvest
from fleet.importers.new_hosts import ImportResult, NewHosts
from fleet.inventory.edit import InventoryFile
from fleet.inventory.load import from_tables
from fleet.inventory.model import HOST_LIMIT
from fleet.inventory.toml_text import read_toml
from fleet.progress import OnProgress, no_progress
from fleet.results import Outcome
from fleet.ssh.client import Client
from fleet.trees import Tree, canonical

Source = Literal["ssh-config", "ansible", "profiles"]


@dataclass
class ImportOutcome(Outcome[ImportResult]):
    """Each host of the source, and the text that the inventory gains."""

    addition: str = ""


def import_hosts(
    inventory: Path,
    source: Source,
    path: Path | None,
    dry_run: bool = False,
    on_progress: OnProgress = no_progress,
) -> ImportOutcome:
    home = Home.of_user()
    client = home.client()
    client.on_progress = on_progress
    if source == "ssh-config":
        harvest = ssh_config.harvest(client, path)
    elif source == "profiles":
        harvest = profiles.harvest(home, path)
    else:
        from fleet.importers import ansible  # jinja2 is slow to load

        harvest = ansible.harvest(path)
    return add_hosts(InventoryFile(inventory), harvest, home, client, dry_run)


def add_hosts(
    file: InventoryFile, harvest: Harvest, home: Home, client: Client, dry_run: bool = False
) -> ImportOutcome:
    if len(harvest.hosts) > HOST_LIMIT:
        raise FleetError(
            f"The source has more than the limit of {HOST_LIMIT:,} hosts.", "Import a part of it."
        )
    document = read_toml(file.text, file.path)
    new = NewHosts(document, lambda tables: from_tables(tables, file.path, HermesRules(home)), home, client)
    tables = new.new_tables(harvest)
    new.pin_against_defaults(tables)
    for name, table in tables.items():
        if table["address"] == name:
            del table["address"]
    defaults = _move_to_defaults(list(tables.values())) if harvest.shares_defaults and not file.exists else {}
    addition = file.add_hosts(tables, defaults)
    new.refuse_redirects(read_toml(file.text, file.path))
    if tables and not dry_run:
        file.save()
    return ImportOutcome(new.results, addition=addition)


def _move_to_defaults(tables: list[Tree]) -> Tree:
    """Move to [defaults] what most hosts share. Only keys that all set, so that none gains a value."""
    defaults = {}
    for key in ("user", "port", "key", "ssh"):
        if len(tables) < 2 or not all(key in table for table in tables):
            continue
        common, count = Counter(canonical(table[key]) for table in tables).most_common(1)[0]
        # Tables merge, so a host could not shed an ssh option again.
        if count == len(tables) or (key != "ssh" and 2 * count > len(tables)):
            for table in tables:
                if canonical(table[key]) == common:
                    defaults[key] = table.pop(key)
    return defaults
