"""Find the inventory from any directory."""

import contextlib
import os
from pathlib import Path

from fleet import files
from fleet.errors import FleetError
from fleet.hermes.home import Home
from fleet.inventory.load import locate, named_or_present
from fleet.profiles.record import read_record


def find_inventory(given: Path | None) -> Path:
    """The one named or in sight, else the one that made the profiles, else where a new one belongs."""
    if path := named_or_present(given):
        return path
    makers = sorted(filter(os.path.isfile, _inventories_on_record(Home.of_user())))
    if len(makers) > 1:
        listed = ", ".join(map(files.tilde, makers))
        message = f"There is no inventory here, and your profiles come from several: {listed}."
        raise FleetError(message, "Name one with -i FILE, or set FLEET_INVENTORY.")
    return Path(makers[0]) if makers else locate(None)


def _inventories_on_record(home: Home) -> set[str]:
    paths = set()
    for folder in map(home.profile, home.profile_names()):
        with contextlib.suppress(OSError):
            if record := read_record(folder):
                paths.add(record.inventory)
    return paths
