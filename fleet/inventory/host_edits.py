"""Take hosts out of an inventory's text, or rename one, so that every other host means what it meant."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import fields

from fleet.errors import FleetError
from fleet.inventory.model import Host, Inventory, dotted
from fleet.inventory.ranges import expand, has_range, narrowed
from fleet.inventory.selectors import terms_of
from fleet.inventory.statements import Statements
from fleet.inventory.tables import lower_keys
from fleet.inventory.toml_text import read_toml
from fleet.trees import KeyPath, Tree


class HostEdits:
    """One change to the text from which `inventory` was read."""

    def __init__(self, text: str, inventory: Inventory) -> None:
        self._inventory = inventory
        self._statements = Statements(text)
        document = _lowered(read_toml(text, inventory.path))
        self._tables: dict[KeyPath, Tree] = {("defaults",): _lowered(document.get("defaults"))}
        for section in ("groups", "hosts", "hubs"):
            for name, table in _lowered(document.get(section)).items():
                self._tables[section, name] = _lowered(table)

    @property
    def text(self) -> str:
        return self._statements.text

    def remove(self, names: Collection[str]) -> None:
        """No host that stays may have one of them as its jump."""
        places = {_place(host): host for name, host in self._inventory.hosts.items() if name in names}
        # A jump that nothing uses any more would send a later host to a stranger of that name.
        unused = [path for path, hops in self._jumps() if any(hop.strip().lower() in names for hop in hops)]
        self._statements.delete(*unused)
        emptied = [place for place, host in places.items() if not self._narrow(host, names)]
        self._statements.delete(*emptied)
        self._follow_in_hubs(dict.fromkeys(names))

    def rename(self, host: Host, name: str, renamed_from: str | None) -> None:
        values: dict[KeyPath, str] = {}
        for path, hops in self._jumps():
            renamed = [
                hop.replace(hop.strip(), name) if hop.strip().lower() == host.name else hop for hop in hops
            ]
            if renamed != hops:
                values[path] = ",".join(renamed)
        self._statements.set(values)
        self._follow_in_hubs({host.name: name})
        place, new_place = _place(host), ("hosts", name)
        if has_range(place[1]):
            self._statements.copy(place, name)
            if not self._narrow(host, {host.name}):
                self._statements.delete(place)
        else:
            self._statements.rename(place, name)
        # A host's name is its address unless a table gives one, and a range gives one for each host.
        address = self._address_pattern(host)
        if address is None:
            self._statements.set({(*new_place, "address"): host.address})
        elif has_range(address):
            position = expand(place[1]).index(host.name)
            self._statements.set({(*new_place, "address"): expand(address)[position]})
        if renamed_from:
            self._statements.set({(*new_place, "renamed_from"): renamed_from})
        else:
            self._statements.delete((*new_place, "renamed_from"))

    def forget_earlier_name(self, host: Host) -> None:
        self._statements.delete((*_place(host), "renamed_from"))

    def _follow_in_hubs(self, new_names: Mapping[str, str | None]) -> None:
        """Each hub keeps its hosts, under their new names. A host that is removed has None."""
        for hub in self._inventory.hubs.values():
            typed = self._tables[hub.settings.place].get("hosts", [])
            terms = terms_of([typed] if isinstance(typed, str) else list(map(str, typed)))
            followed = []
            for term in terms:
                name = term.removeprefix("!")
                if new := new_names.get(name, name):
                    followed.append(term.removesuffix(name) + new)
            # With no term left that adds hosts, the hub would get all of them.
            if all(term.startswith("!") for term in followed):
                followed = [term for term in terms if not term.startswith("!")] + followed
            if followed != terms:
                self._statements.set({(*hub.settings.place, "hosts"): followed or ["*"]})

    def _narrow(self, host: Host, leaving: Collection[str]) -> bool:
        """Cut the table of `host` down to the hosts that stay. Whether there are any."""
        place = _place(host)
        kept = [position for position, name in enumerate(expand(place[1])) if name not in leaving]
        if not kept:
            return False
        paired = {
            "address": self._address_pattern(host),
            "renamed_from": self._tables[place].get("renamed_from"),
        }
        ranges = {key: pattern.strip() for key, pattern in paired.items() if pattern and has_range(pattern)}
        first, *others = narrowed([host.settings.place[1].strip(), *ranges.values()], kept)
        for name, *_ in reversed(others):
            self._statements.copy(place, name)
        self._statements.rename(place, first[0])
        for name, *values in (first, *others):
            paths = [("hosts", name.lower(), key) for key in ranges]
            self._statements.set(dict(zip(paths, values, strict=True)))
        return True

    def _address_pattern(self, host: Host) -> str | None:
        """The address as the inventory gives it, if it does."""
        pattern = None
        for place in [("defaults",), *(("groups", name) for name in host.settings.groups), _place(host)]:
            pattern = self._tables.get(place, {}).get("address", pattern)
            if place[0] != "hosts" and has_range(str(pattern)) and has_range(_place(host)[1]):
                message = (
                    f"{host.name} takes its address from a range in {dotted(place)}, which others may share."
                )
                raise FleetError(message, "Move that address to the hosts' own table, and try again.")
        return None if pattern is None else str(pattern)

    def _jumps(self) -> Iterator[tuple[KeyPath, list[str]]]:
        for place, table in self._tables.items():
            spellings = {
                ("jump",): table.get("jump"),
                ("ssh", "proxyjump"): _lowered(table.get("ssh")).get("proxyjump"),
            }
            for keys, value in spellings.items():
                if isinstance(value, str):
                    yield (*place, *keys), value.split(",")


def refuse_side_effects(before: Inventory, after: Inventory, new_names: Mapping[str, str | None]) -> None:
    """The last word on an edit. In `new_names`, a host that it removes has None."""
    for name, host in before.hosts.items():
        new_name = new_names.get(name, name)
        if new_name != name and name in after.hosts:
            what = f"fleet cannot edit {name} in the form that it has in {before.path}."
            raise FleetError(f"{what} Nothing was changed.", "Edit the file by hand, then run: fleet sync")
        if new_name and (
            new_name not in after.hosts or _meaning(after.hosts[new_name], {}) != _meaning(host, new_names)
        ):
            message = f"That would change the route or the settings of {name}. Nothing was changed."
            raise FleetError(message, "Choose another name, or edit the inventory by hand.")
    for hub in before.hubs.values():
        kept = {new_names.get(host.name, host.name) for host in hub.members} - {None}
        known = {new_names.get(name, name) for name in before.hosts}
        if kept != {host.name for host in after.hubs[hub.name].members} & known:
            message = f"That would change which hosts the hub {hub.name} has. Nothing was changed."
            raise FleetError(
                message, f"First name the host itself in hubs.{hub.name}.hosts, and not by a pattern."
            )


def _meaning(host: Host, new_names: Mapping[str, str | None]) -> object:
    """All that the inventory says about a host, apart from where it says it."""
    settings = {field.name: getattr(host.settings, field.name) for field in fields(host.settings)}
    settings |= {"place": None, "hermes": [tree for _, tree in host.settings.hermes]}
    jumps = [new_names.get(hop.name, hop.name) if isinstance(hop, Host) else hop for hop in host.jumps]
    return host.address, host.user, host.port, jumps, settings


def _place(host: Host) -> KeyPath:
    return "hosts", host.settings.place[1].strip().lower()


def _lowered(table: object) -> Tree:
    return lower_keys((), table, []) if isinstance(table, dict) else {}
