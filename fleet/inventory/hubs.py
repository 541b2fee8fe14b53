"""Hubs: profiles whose agent works on many hosts."""

from pathlib import Path

from fleet.errors import FleetError
from fleet.inventory.hosts import Layer, check_names, settings_of
from fleet.inventory.model import Host, Inventory, Problem, Rules
from fleet.inventory.schema import HUB_KEYS
from fleet.inventory.selectors import matches, terms_of
from fleet.trees import KeyPath

HUB_LIMIT = 100

# Whatever makes Hermes look for a terminal in a hub, it finds none, and so never uses this machine's.
_NOWHERE = {"ssh": {"proxycommand": ["false"]}}


def hub_of(
    own: Layer, defaults: Layer, inventory: Inventory, folder: Path, rules: Rules, problems: list[Problem]
) -> Host:
    place, table = own
    name = place[1]
    try:
        check_names([name])
    except ValueError as error:
        problems.append(Problem(place, error.args[0], "Choose another name."))
    if fault := rules.check_name(name):
        problems.append(Problem(place, fault, "Choose another name."))
    elif name in inventory.hosts or any(host.renamed_from == name for host in inventory.hosts.values()):
        problems.append(
            Problem(place, f"{name} is a host's name, or its earlier one", "Choose another name.")
        )
    # The toolsets of [defaults] are for a host's agent.
    inherited = {key: value for key, value in defaults[1].items() if key in HUB_KEYS and key != "toolsets"}
    layers = [(defaults[0], inherited), own, (place, _NOWHERE | rules.hub_settings(table))]
    members = _members((*place, "hosts"), table.get("hosts", []), inventory, problems)
    return Host(name, f"{name}.hub.invalid", "nobody", 22, None, settings_of(layers, folder), members=members)


def within(inventory: Inventory, hub: Host) -> Inventory:
    """All that the hub may know of the inventory."""
    hosts = {host.name: host for host in hub.members}
    groups = {group: [name for name in names if name in hosts] for group, names in inventory.groups.items()}
    return inventory._replace(hosts=hosts, groups=groups, hubs={})


def _members(
    place: KeyPath, selectors: list[str], inventory: Inventory, problems: list[Problem]
) -> tuple[Host, ...]:
    terms = terms_of(selectors)
    is_narrowed = any(not term.startswith("!") for term in terms) or (selectors and not terms)
    added: set[str] = set() if is_narrowed else set(inventory.hosts)
    taken_away: set[str] = set()
    for term in terms:
        takes_away = term.startswith("!")
        try:
            (taken_away if takes_away else added).update(matches(inventory, term.removeprefix("!")))
        except FleetError as error:
            # A slip after "!" would give the hub a host that it must not have.
            problems.append(Problem(place, f"no host matches {term}", error.fix, fatal=takes_away))
    return tuple(host for name, host in inventory.hosts.items() if name in added and name not in taken_away)
