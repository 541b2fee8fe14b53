"""Found hosts as an inventory of their own, checked and linked by the inventory's own rules."""

from collections.abc import Callable
from dataclasses import dataclass

from fleet.importers.found import Harvest
from fleet.inventory.address import parse_address
from fleet.inventory.hosts import NAME
from fleet.inventory.model import Address, Host, Inventory, InventoryError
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
    addresses = {host.table["address"].lower() for host in harvest.hosts}
    direct = {
        Address(host.table["address"], host.table.get("user"), host.table.get("port")): key
        for key, host in found.items()
        if not host.table.keys() & {"jump", "ssh"}
    }

    def hop_in_inventory(hop: str) -> str:
        if harvest.jumps_name_own_hosts:
            label = harvest.same_as.get(hop, hop)
            if label in left_out:
                raise ValueError(f"its jump host {hop} was skipped")
            return keys.get(label, hop)
        # ssh knows nothing of the source's names, so a host stands for a jump only if it is that account.
        address = parse_address(hop)
        if not config.singles_out(address.host) and address in direct:
            return direct[address]
        if hop.lower() in addresses and NAME.fullmatch(hop.lower()):
            return f"ssh://{hop}"  # the bare word would mean the inventory's host of that name
        return hop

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
