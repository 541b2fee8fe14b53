"""What every command starts from: the inventory, Hermes's folder and the ssh client."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from fleet.hermes.home import Home
from fleet.hermes.rules import HermesRules
from fleet.hermes.target import Target
from fleet.inventory.load import load, locate
from fleet.inventory.model import Address, Host, Inventory
from fleet.ssh.client import Client
from fleet.ssh.route import Route


class Workspace:
    """An inventory, with the Hermes root and the ssh client that it is used with."""

    def __init__(self, inventory: Inventory, home: Home, client: Client) -> None:
        self.inventory = inventory
        self.home = home
        self.client = client

    @classmethod
    def open(cls, inventory: Path | None) -> "Workspace":
        home = Home.of_user()
        return cls(load(locate(inventory), HermesRules(home)), home, home.client())

    @cached_property
    def identity(self) -> str:
        """What a profile's record calls this inventory."""
        return str(self.inventory.path.resolve())

    def targets(self, hosts: Sequence[Host]) -> list[Target]:
        routes = [route_to(host) for host in hosts]
        return [Target(*pair) for pair in zip(routes, self.client.users_and_ports(routes), strict=True)]


def route_to(host: Host) -> Route:
    via = None
    for hop in host.jumps:
        via = _hop(hop, via)
    return _hop(host, via)


def _hop(hop: Host | Address, via: Route | None) -> Route:
    if isinstance(hop, Address):
        return Route(hop.host, hop.host, hop.user, hop.port, via=via)
    options = tuple((name, value) for name, values in hop.settings.ssh.items() for value in values)
    return Route(
        hop.name, hop.address, hop.user, hop.port, hop.settings.key, options, via, hop.settings.optional
    )
