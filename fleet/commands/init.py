"""`fleet init`: start an inventory."""

import os
from pathlib import Path

from fleet.commands.import_hosts import ImportOutcome, add_hosts
from fleet.errors import FleetError
from fleet.hermes.home import Home
from fleet.importers.found import Found, Harvest
from fleet.inventory.address import parse_address
from fleet.inventory.edit import InventoryFile


def init(path: Path, addresses: list[str]) -> ImportOutcome:
    if os.path.lexists(path):
        raise FleetError(f"{path} already exists.", "Add hosts to it with `fleet add` or `fleet import`.")
    file = InventoryFile(path)
    if not addresses:
        file.add_examples()
        file.save()
        return ImportOutcome([])
    home = Home.of_user()
    return add_hosts(file, Harvest(list(map(found_at, addresses)), shares_defaults=True), home, home.client())


def found_at(text: str) -> Found:
    try:
        address = parse_address(text)
    except ValueError as error:
        raise FleetError(f"Cannot add that host: {error.args[0]}.", error.args[1]) from None
    table = {"address": address.host, "user": address.user, "port": address.port}
    return Found(address.host, {key: value for key, value in table.items() if value})
