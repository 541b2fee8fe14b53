"""Profiles whose host has left the inventory."""

import itertools
import os
import time
from pathlib import Path

from fleet import files
from fleet.causes import Cause
from fleet.findings import Fix, warning
from fleet.hermes.home import Home
from fleet.profiles.change import Change, Edit
from fleet.profiles.ownership import Ownership
from fleet.profiles.plan import Plan
from fleet.profiles.record import RECORD
from fleet.profiles.snapshot import Snapshot
from fleet.workspace import Workspace


def plan_orphans(workspace: Workspace, ownership: Ownership, prune: bool) -> list[Plan]:
    hosts = workspace.inventory.hosts.values()
    heirs = {host.renamed_from: host.name for host in hosts if host.settings.profile}
    plans = []
    for name, record in ownership.strays.items():
        folder, heir = workspace.home.profile(name), heirs.get(name)
        # Under another name, it is a clone or a rename that the user made with Hermes.
        if record.name != name or (heir and heir not in ownership.folders):
            continue
        why = (
            "The host has profile = false."
            if name in workspace.inventory.hosts
            else "No longer in the inventory."
        )
        detail, fix = (
            f"{why} The profile stays.",
            Fix("To move it aside", "fleet sync --prune"),
        )
        if heir:
            detail = (
                f"{heir} is renamed from this host, but already has a profile, so this one cannot move there."
            )
            fix = Fix(
                "To keep this one's memory, delete the other, then sync", f"hermes profile delete {heir}"
            )
        elif not record.made:
            detail = f"{why} fleet did not make this profile, so it never prunes it."
            fix = Fix("To stop tracking it", f"rm {files.tilde(folder / RECORD)}")
        elif prune:
            aside = _place_aside(workspace.home, name)
            plans.append(Plan.of(name, "pruned", change=Change(name, "prune", aside, folder)))
            plans[-1].result.moved_to = str(aside)
            continue
        plans.append(Plan.of(name, "orphaned", warning(Cause.ORPHANED, detail, fix)))
    return plans


def follow_moved_inventory(workspace: Workspace, ownership: Ownership, plans: list[Plan]) -> list[Plan]:
    """Name the inventory's new path in the records that `plans` do not write."""
    covered = {plan.result.name for plan in plans if plan.change or plan.action == "unchanged"}
    covered |= {plan.change.source.name for plan in plans if plan.change and plan.change.source}
    following = []
    for name in sorted(ownership.folders - covered):
        record = ownership.record_of(name)
        if record and record.inventory != workspace.identity and ownership.is_ours(record):
            snapshot = Snapshot(workspace.home.profile(name))
            moved = record._replace(inventory=workspace.identity)
            edits = {RECORD: Edit(snapshot.content(RECORD), moved.to_bytes(), files.PRIVATE)}
            following.append(
                Plan.of(name, "unchanged", change=Change(name, "update", snapshot.folder, edits=edits))
            )
    return following


def _place_aside(home: Home, name: str) -> Path:
    stem = home.pruned / f"{name}-{time.strftime('%Y%m%d-%H%M%S')}"
    places = (Path(f"{stem}-{number}") if number else stem for number in itertools.count())
    return next(place for place in places if not os.path.lexists(place))
