"""`fleet log`: who ran what, where, and how it ended."""

import re
import time
from collections.abc import Collection, Sequence
from dataclasses import replace

from fleet.errors import FleetError
from fleet.inventory.model import Inventory
from fleet.inventory.selectors import select_with_hubs, terms_of
from fleet.log import store

_UNITS = {"s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400, "w": 604800}


def seconds_in(span: str) -> float:
    match = re.fullmatch(r"(\d{1,9}(?:\.\d+)?) *([a-z]+)", span.strip().lower())
    if not match or match[2] not in _UNITS:
        raise FleetError(
            f"--since cannot be {span!r}.", "Give a number with s, m, h, d or w, such as 30m or 2d."
        )
    return float(match[1]) * _UNITS[match[2]]


def names_in_log(logged: Sequence[store.Entry], inventory: Inventory, selectors: Sequence[str]) -> set[str]:
    """An entry keeps the names of its time, so a host's earlier name counts, as does one that has gone."""
    terms = terms_of(selectors)
    seen = {name for entry in logged for names in entry.results.values() for name in names}
    gone = seen.intersection(terms) - inventory.hosts_and_hubs.keys()
    rest = [term for term in terms if term not in gone]
    if gone and all(term.startswith("!") for term in rest):
        return gone
    hosts = select_with_hubs(inventory, rest if gone else selectors)
    return gone | {name for host in hosts for name in (host.name, host.renamed_from) if name}


def entries(
    logged: Sequence[store.Entry], names: Collection[str] | None, seconds: float | None
) -> list[store.Entry]:
    """With `names`, only what these hubs did, and what happened on these hosts."""
    earliest = 0 if seconds is None else time.time() - seconds
    found = []
    for entry in logged:
        if names is not None and not (entry.who.startswith("hub ") and entry.who[4:] in names):
            results = {
                ending: [host for host in hosts if host in names] for ending, hosts in entry.results.items()
            }
            entry = replace(entry, results={ending: hosts for ending, hosts in results.items() if hosts})
        if entry.results and entry.time >= earliest:
            found.append(entry)
    return sorted(found, key=lambda entry: entry.time)
