"""`fleet undo`: take back an inventory's last sync."""

import contextlib
import os
from pathlib import Path

from fleet import files
from fleet.causes import Cause
from fleet.errors import FleetError
from fleet.findings import from_error
from fleet.hermes.home import Home
from fleet.profiles import journal, writer
from fleet.profiles.change import Change
from fleet.profiles.default_profile import DEFAULT, is_still_needed
from fleet.profiles.journal import Backup
from fleet.profiles.ownership import Ownership
from fleet.profiles.plan import Plan, ProfileResult
from fleet.profiles.record import RECORD, parse_record
from fleet.profiles.reversal import Overtaken, reverse
from fleet.profiles.shared_files import SharedFiles
from fleet.profiles.snapshot import Snapshot
from fleet.progress import OnProgress, no_progress
from fleet.results import Outcome
from fleet.workspace import Workspace

_NOTHING = "There is no sync to take back."


def undo(home: Home, inventory: Path | None, on_progress: OnProgress = no_progress) -> Outcome[ProfileResult]:
    """With no `inventory`, all backups must be of one. The inventory's file may be broken or gone."""
    if not (home.root / "fleet").is_dir():
        return Outcome([], [_NOTHING])
    with writer.locked(home, lambda: on_progress("Waiting for another sync", 0, 0)):
        journal.settle(home)
        backups = journal.backups(home)
        identity = str(inventory.resolve()) if inventory else _only_inventory(backups)
        for backup in reversed(backups):
            if _belongs(backup, identity) and (plans := _take_back(backup, identity, on_progress)):
                return _outcome([plan.result for plan in plans])
        if others := _inventories(journal.backups(home)):
            return Outcome([], [f"{files.tilde(identity)} has no sync to take back. These have: {others}"])
    return Outcome([], [_NOTHING])


def _outcome(results: list[ProfileResult]) -> Outcome[ProfileResult]:
    """The default profile is no host, so it is listed only if something went wrong there."""
    hosts = [result for result in results if result.name != DEFAULT or result.findings]
    return Outcome(
        hosts, ["fleet's plugin in the default profile is as it was before."] * (len(hosts) < len(results))
    )


def _inventories(backups: list[Backup]) -> str:
    return ", ".join(sorted({files.tilde(path) for backup in backups if (path := backup.inventory)}))


def _only_inventory(backups: list[Backup]) -> str:
    paths = {path for backup in backups if (path := backup.inventory)}
    if len(paths) > 1:
        message = f"Several inventories have syncs to take back: {_inventories(backups)}."
        raise FleetError(message, "Name one: fleet undo -i FILE")
    return next(iter(paths), "")


def _belongs(backup: Backup, identity: str) -> bool:
    synced = backup.inventory
    if synced in (identity, None):
        return True
    if os.path.exists(synced or ""):
        return False
    # The inventory has moved, if its profiles have followed it or the next sync would make them.
    if any(_owner(change) == identity for change in backup.changes()):
        return True
    with contextlib.suppress(FleetError):
        return synced in Ownership(Workspace.open(Path(identity))).earlier_paths
    return False


def _owner(change: Change) -> str | None:
    record = Snapshot(change.folder).record
    return record.inventory if record else None


def _take_back(backup: Backup, identity: str, on_progress: OnProgress) -> list[Plan]:
    changes, ours = backup.changes(), {identity, backup.inventory, None}
    hosts = [change for change in changes if change.name != DEFAULT]
    plans, is_done = _reverse_all(backup.home, hosts, ours, on_progress)
    # Last, since it depends on which profiles are left.
    rest = [each for each in changes if each.name == DEFAULT and not is_still_needed(backup.home, each)]
    more, is_rest_done = _reverse_all(backup.home, rest, ours, no_progress)
    if is_done and is_rest_done:
        backup.path.unlink()
    return plans + more


def _reverse_all(
    home: Home, changes: list[Change], ours: set[str | None], on_progress: OnProgress
) -> tuple[list[Plan], bool]:
    """The plans, once applied, and whether nothing is left that another try could do."""
    if not changes:
        return [], True
    shared = SharedFiles(home)
    plans: list[Plan] = []
    worth_another_try = False
    for change in changes:
        try:
            _refuse_if_taken_over(change, ours)
            if plan := reverse(change, shared):
                plans.append(plan)
        except FleetError as error:
            worth_another_try |= not isinstance(error, Overtaken)
            finding = from_error(Cause.CONFLICT, error)
            plans.append(Plan.of(change.name, "conflict", finding))
    return plans, writer.apply_plans(home, plans, on_progress) and not worth_another_try


def _refuse_if_taken_over(change: Change, ours: set[str | None]) -> None:
    owner = _owner(change)
    edit = change.edits.get(RECORD)
    earlier = parse_record(edit.before, change.folder) if edit else None
    if owner in ours or (earlier and owner == earlier.inventory) or not os.path.exists(owner or ""):
        return
    message = f"{files.tilde(owner or '')} has taken this profile over since that sync. It is untouched."
    raise FleetError(message, "Undo that inventory's sync first.")
