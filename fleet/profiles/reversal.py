"""Turn a stored change around, and keep whatever was edited or remembered since."""

import os
from pathlib import Path

from fleet import files
from fleet.causes import Cause
from fleet.errors import FleetError
from fleet.findings import warning
from fleet.hermes.home import CONFIG, ENV
from fleet.hermes.target import MACHINE_KEYS, stated
from fleet.inventory.model import dotted
from fleet.profiles.change import Change, Edit
from fleet.profiles.originals import is_copied_file
from fleet.profiles.parts.copies import refuse_obstacle
from fleet.profiles.plan import Plan
from fleet.profiles.record import RECORD
from fleet.profiles.shared_files import SharedFiles
from fleet.profiles.snapshot import Snapshot
from fleet.profiles.wanted import setting_leaves
from fleet.trees import MISSING, KeyPath, Tree, canonical, lookup, with_value


class Overtaken(FleetError):
    """What happened since stands, so there is no point in keeping the backup for another try."""


def reverse(change: Change, shared: SharedFiles) -> Plan | None:
    """None if nothing of the change is left to take back."""
    if change.kind == "create":
        return _reverse_creation(change)
    if change.kind != "prune":
        return _reverse_update(change, shared)
    if (source := _move_back(change)) is None:
        return None
    return Plan.of(change.name, "restored", change=Change(change.name, "update", source, change.folder))


def _flipped(edit: Edit | None) -> Edit | None:
    return edit and Edit(edit.after, edit.before, edit.mode)


def _reverse_creation(change: Change) -> Plan | None:
    if not change.folder.exists():
        return None
    snapshot = Snapshot(change.folder)
    present = {
        str(path.relative_to(change.folder))
        for path in change.folder.rglob("*")
        if path.is_symlink() or not path.is_dir()
    }
    edited = any(
        snapshot.content(name) != edit.after for name, edit in change.edits.items() if name != RECORD
    )
    if edited or present - change.edits.keys():
        message = "The profile was used or edited since that sync made it, so it stays."
        raise Overtaken(
            message, "To move it aside, take the host out of the inventory and run: fleet sync --prune"
        )
    return Plan.of(
        change.name,
        "removed",
        change=Change(change.name, "remove", change.folder, tombstone=_flipped(change.tombstone)),
    )


def _move_back(change: Change) -> Path | None:
    """Where the folder goes back to, if it was moved."""
    if change.source is None or not os.path.lexists(change.folder):
        return None
    if os.path.lexists(change.source):
        message = (
            f"Another profile is now called {change.source.name}. "
            f"The earlier one stays in {files.tilde(change.folder)}."
        )
        raise FleetError(message, "Rename or delete the other profile, then run: fleet undo")
    return change.source


def _reverse_update(change: Change, shared: SharedFiles) -> Plan | None:
    earlier_place = _move_back(change)
    folder = change.folder if change.folder.exists() else change.source
    if folder is None or not folder.exists():
        raise Overtaken("The profile was deleted or renamed since that sync.", "There is nothing to restore.")
    shared.refuse(folder)
    now = Snapshot(folder)
    before = Snapshot(folder, {name: edit.before for name, edit in change.edits.items()})
    after = Snapshot(folder, {name: edit.after for name, edit in change.edits.items()})
    reversal = Change(change.name, "update", earlier_place or folder, folder if earlier_place else None)
    findings = []
    for name, edit in change.edits.items():
        content = edit.before
        if now.content(name) == content:
            continue
        if is_copied_file(name):
            refuse_obstacle(folder, name)
            if now.content(name) not in (edit.after, None):
                findings.append(warning(Cause.EDIT_KEPT, f"Your later edit to {name} stays."))
                continue
        if now.content(name) not in (edit.after, None) and name != RECORD:
            content, kept = _without_sync(name, now, before, after)
            if kept:
                findings.append(
                    warning(
                        Cause.EDIT_KEPT, f"Your later edit to {', '.join(map(dotted, kept))} in {name} stays."
                    )
                )
        if content != now.content(name):
            reversal.edits[name] = Edit(now.content(name), content, edit.mode)
    reversal.tombstone = _flipped(change.tombstone)
    if not reversal.edits and reversal.is_bookkeeping and not findings:
        return None
    if now.record and before.record:
        interim = before.record.accepting(now.record.written)
        reversal.interim_record = interim._replace(name=reversal.folder.name).to_bytes()
        reversal.edits.setdefault(RECORD, Edit(now.content(RECORD), before.content(RECORD), files.PRIVATE))
    name = change.source.name if change.source else change.name
    return Plan.of(name, "restored", *findings, change=reversal)


def _without_sync(name: str, now: Snapshot, before: Snapshot, after: Snapshot) -> tuple[bytes, list[KeyPath]]:
    """A file that was edited since, with only the sync's own keys put back; and the keys edited since."""
    if name not in (CONFIG, ENV):
        raise Overtaken(
            f"{now.folder / name} was edited since that sync. The profile is untouched.", "Run: fleet sync"
        )
    targets = [
        stated(s.config, {}) if name == CONFIG else stated({}, s.env.values) for s in (now, before, after)
    ]
    moved = any(targets[1][key] != targets[2][key] for key in MACHINE_KEYS)
    if moved and any(targets[0][key] not in (targets[1][key], targets[2][key]) for key in MACHINE_KEYS):
        message = (
            "The target was edited since that sync, and half of each would be a third machine. "
            "The profile is untouched."
        )
        raise Overtaken(message, "Set the target in the inventory, and run: fleet sync --force")
    if name == CONFIG:
        result, kept = _revert_keys(now.config, before.config, after.config)
        return now.config_holding(result), kept
    result, kept = _revert_keys(now.env.values, before.env.values, after.env.values)
    return now.env.edited(result).encode(), kept


def _revert_keys(now: Tree, before: Tree, after: Tree) -> tuple[Tree, list[KeyPath]]:
    kept = []
    for key in dict(setting_leaves(after)) | dict(setting_leaves(before)):
        found, old, new = (canonical(lookup(tree, key, MISSING)) for tree in (now, before, after))
        if old != new and found == new:
            now = with_value(now, key, lookup(before, key))
        elif old not in (new, found):
            kept.append(key)
    return now, kept
