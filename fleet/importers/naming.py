"""Names for hosts that are about to join an inventory."""

import ipaddress
import itertools
from collections.abc import Iterator

from fleet.hermes.home import RESERVED_NAMES
from fleet.inventory.hosts import NAME, legal_name
from fleet.inventory.model import Inventory


def names_for(label: str) -> Iterator[str]:
    """nas.lan becomes nas, or nas-lan if that is taken; 10.0.0.5 becomes ip-10-0-0-5."""
    whole = legal_name(label)
    try:
        ipaddress.ip_address(label)
        choices = [whole := f"ip-{whole}"]
    except ValueError:
        choices = [legal_name(label.partition(".")[0]), whole, f"{whole[:59]}-host"]
        choices = choices if whole in RESERVED_NAMES else choices[:2]
    numbered = (f"{whole[:58]}-{number}" for number in itertools.count(2))
    names = itertools.chain(choices, numbered)
    return (name for name in names if NAME.fullmatch(name) and name not in RESERVED_NAMES)


def held_names(inventory: Inventory) -> dict[str, str]:
    """The names that no host has, and that a new one cannot take either. Each comes with its holder."""
    earlier = {
        host.renamed_from: f"the renamed_from of {host.name}"
        for host in inventory.hosts.values()
        if host.renamed_from
    }
    return earlier | dict.fromkeys(inventory.hubs, "a hub")
