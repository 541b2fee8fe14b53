"""Pick hosts by name, glob, range or @group."""

import fnmatch
import re
from collections.abc import Sequence

from fleet.errors import FleetError, nearest
from fleet.inventory.model import Host, Inventory
from fleet.inventory.ranges import expand

_TERM = re.compile(r"(?:\[[^\]]*\]|[^,\s])+")


def select(inventory: Inventory, selectors: Sequence[str] | None) -> list[Host]:
    if not selectors:
        return list(inventory.hosts.values())
    terms = [term for selector in selectors for term in _TERM.findall(selector.lower())]
    if not terms:
        # An unset shell variable must not mean every host.
        raise FleetError("The selector is empty.", "Name a host, or leave it out for all hosts.")
    added = [term for term in terms if not term.startswith("!")]
    chosen = {name for term in added for name in _matches(inventory, term)} if added else set(inventory.hosts)
    chosen -= {name for term in terms if term.startswith("!") for name in _matches(inventory, term[1:])}
    if not chosen:
        raise FleetError(f"{' '.join(selectors)} leaves no host.", "`fleet list` shows the hosts.")
    return [host for name, host in inventory.hosts.items() if name in chosen]


def _matches(inventory: Inventory, term: str) -> list[str]:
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
