"""Pick hosts by name, glob, range or @group."""

import fnmatch
import re
from collections.abc import Sequence

from fleet.errors import FleetError, nearest
from fleet.inventory.model import Host, Inventory
from fleet.inventory.ranges import expand

_TERM = re.compile(r"(?:\[[^\]]*\]|[^,\s])+")


def terms_of(selectors: Sequence[str]) -> list[str]:
    return [term for selector in selectors for term in _TERM.findall(selector.lower())]


def select_with_hubs(inventory: Inventory, selectors: Sequence[str] | None) -> list[Host]:
    """A hub is chosen by its exact name, or by giving no selector."""
    terms = terms_of(selectors or [])
    for_hosts = [term for term in terms if term.removeprefix("!") not in inventory.hubs]
    hubs = [hub for name, hub in inventory.hubs.items() if f"!{name}" not in terms]
    if all(term.startswith("!") for term in terms):
        return select(inventory, for_hosts if terms else selectors) + hubs
    hubs = [hub for hub in hubs if hub.name in terms]
    if all(term.startswith("!") for term in for_hosts) and hubs:
        return hubs
    return select(inventory, for_hosts or selectors) + hubs


def select(inventory: Inventory, selectors: Sequence[str] | None) -> list[Host]:
    if not selectors:
        return list(inventory.hosts.values())
    terms = terms_of(selectors)
    if not terms:
        # An unset shell variable must not mean every host.
        raise FleetError("The selector is empty.", "Name a host, or leave it out for all hosts.")
    added = [term for term in terms if not term.startswith("!")]
    chosen = {name for term in added for name in matches(inventory, term)} if added else set(inventory.hosts)
    chosen -= {name for term in terms if term.startswith("!") for name in matches(inventory, term[1:])}
    if not chosen:
        raise FleetError(f"{' '.join(selectors)} leaves no host.", "`fleet list` shows the hosts.")
    return [host for name, host in inventory.hosts.items() if name in chosen]


def matches(inventory: Inventory, term: str) -> list[str]:
    try:
        patterns = expand(term)
    except ValueError as error:
        raise FleetError(f"In the selector {term}, {error.args[0]}.", error.args[1]) from None
    names: list[str] = []
    for pattern in patterns:
        if pattern.startswith("@"):
            names += [
                name for group in _glob(inventory.groups, pattern[1:]) for name in inventory.groups[group]
            ]
        else:
            names += _glob(inventory.hosts, pattern)
    if not names and term in inventory.hubs:
        raise FleetError(f"{term} is a hub, and this takes hosts.", "`fleet list` shows them.")
    if not names:
        known = [*inventory.hosts, *(f"@{group}" for group, members in inventory.groups.items() if members)]
        match = nearest(term, known, cutoff=0.3)
        fix = f"Did you mean {match}?" if match else "`fleet list` shows the hosts."
        raise FleetError(f"No host in {inventory.path} matches {term}.", fix)
    return names


def _glob(known: dict[str, Host] | dict[str, list[str]], pattern: str) -> list[str]:
    if re.search(r"[*?\[]", pattern):
        return fnmatch.filter(known, pattern)
    return [pattern] if pattern in known else []
