"""`fleet log`: who ran what, where, and how it ended."""

import re
import time
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from fleet.errors import FleetError
from fleet.log import store

_UNITS = {"s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400, "w": 604800}


def seconds_in(span: str) -> float:
    match = re.fullmatch(r"(\d{1,9}(?:\.\d+)?) *([a-z]+)", span.strip().lower())
    if not match or match[2] not in _UNITS:
        raise FleetError(
            f"--since cannot be {span!r}.", "Give a number with s, m, h, d or w, such as 30m or 2d."
        )
    return float(match[1]) * _UNITS[match[2]]


def entries(root: Path, names: Collection[str] | None, seconds: float | None) -> list[store.Entry]:
    """With `names`, only what these hubs did, and what happened on these hosts."""
    earliest = 0 if seconds is None else time.time() - seconds
    found = []
    for entry in store.read(root):
        if names is not None and not (entry.who.startswith("hub ") and entry.who[4:] in names):
            results = {
                ending: [host for host in hosts if host in names] for ending, hosts in entry.results.items()
            }
            entry = replace(entry, results={ending: hosts for ending, hosts in results.items() if hosts})
        if entry.results and entry.time >= earliest:
            found.append(entry)
    return sorted(found, key=lambda entry: entry.time)
