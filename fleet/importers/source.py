"""Found hosts as an inventory of their own, checked and linked by the inventory's own rules."""

from collections.abc import Callable
from dataclasses import dataclass

from fleet.importers.found import Harvest
from fleet.inventory.address import parse_address
from fleet.inventory.model import Host, Inventory, InventoryError
from fleet.ssh.user_config import UserConfig
from fleet.trees import Tree

_KEY = "found--"  # then a number: the host's name until it gets its real one


@dataclass(frozen=True, slots=True)
class Candidate:
    """A found host that would be valid in an inventory."""

    label: str
    name_is_fixed: bool
    table: Tree
    host: Host

    def table_with(self, names: dict[str, str]) -> Tree:
        hops = [names.get(hop, hop) for hop in self.table["jump"].split(",")] if "jump" in self.table else []
        return self.table | ({"jump": ",".join(hops)} if hops else {})


def candidates(
    harvest: Harvest, load: Callable[[Tree], Inventory], config: UserConfig, skip: Callable[[str, str], None]
) -> list[Candidate]:
    found = {f"{_KEY}{index}": host for index, host in enumerate(harvest.hosts)}
    keys = {host.label: key for key, host in found.items()}
    left_out = {label for label, _ in harvest.skipped}

    def hop_in_inventory(hop: str) -> str:
        address = parse_address(hop)
        key = keys.get(harvest.same_as.get(address.host, address.host))
        if key is None and harvest.aliases_jumps and address.host in left_out:
            raise ValueError(f"its jump host {address.host} was skipped")
        if key is None or (config.singles_out(address.host) and not harvest.aliases_jumps):
            return hop
        own = found[key].table
        if address.user in (None, own.get("user")) and address.port in (None, own.get("port", 22)):
            return key
        if own["address"] == address.host:
            return hop
        if own.keys() & {"key", "jump", "ssh"}:
            raise ValueError(f"{hop} is {address.host} with another user or port, which a jump cannot say")
        user, port = address.user or own.get("user"), address.port or own.get("port", 22)
        return f"{user}@[{own['address']}]:{port}" if user else f"[{own['address']}]:{port}"

    tables, faults = {key: dict(host.table) for key, host in found.items()}, {}
    for key, table in tables.items():
        try:
            if table.get("jump", "none") != "none":
                table["jump"] = ",".join(map(hop_in_inventory, table["jump"].split(",")))
        except ValueError as error:
            faults[key] = f"jump: {error.args[0]}"
    while True:
        for key, reason in faults.items():
            skip(found[key].label, reason)
            del tables[key]
        # Without its table, a jump host's key would be taken for an address.
        faults = {
            key: "its jump host was skipped"
            for key, table in tables.items()
            if any(hop in found and hop not in tables for hop in table.get("jump", "").split(","))
        }
        try:
            if not faults:
                hosts = load({"hosts": tables}).hosts
                return [
                    Candidate(found[key].label, found[key].name_is_fixed, tables[key], hosts[key])
                    for key in tables
                ]
        except InventoryError as error:
            faults = {problem.place[1]: f"{problem.place[-1]}: {problem.what}" for problem in error.problems}
