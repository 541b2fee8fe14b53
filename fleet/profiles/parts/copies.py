"""The persona and the skills. Each file is owned as a key is, with its checksum for a value."""

import os
import stat
from pathlib import Path

from fleet import files
from fleet.causes import Cause
from fleet.errors import FleetError
from fleet.findings import Finding, Fix, fleet_fix, warning
from fleet.profiles.draft import Draft, File
from fleet.profiles.merge import Merge, merge
from fleet.profiles.originals import SOUL, checksum, is_copied_file
from fleet.profiles.plan import Difference
from fleet.profiles.wanted import Want
from fleet.trees import MISSING, KeyPath, Tree

SECTION = "copies"
_NAMES_SHOWN = 4


def plan(draft: Draft) -> None:
    copies = draft.wanted.shared(draft.host.settings).copies
    written = {key: sums for key, sums in draft.last.written.get(SECTION, {}).items() if _is_ours(key)}
    # A key is a path's parts, so that a change costs as much as its own folder is long.
    wants = {tuple(name.split("/")): Want(copy.checksum, True) for name, copy in copies.items()}
    merged = merge(_on_disk(draft, [*wants, *written]), wants, written, draft.force, _stock_soul(draft))
    draft.written[SECTION], draft.replaced[SECTION] = merged.written, merged.replaced
    left_alone = {*merged.kept, *merged.conflicts}
    for key in sorted(wants.keys() - left_alone):
        copy = copies["/".join(key)]
        draft.files["/".join(key)] = File(copy.content, copy.mode)
    for key, (old, new) in merged.changes.items():
        name = "/".join(key)
        if new is MISSING:
            draft.files[name] = File(None, draft.snapshot.mode(name) or files.PRIVATE)
        draft.differences.append(Difference(name, "", None, _in_a_word(old, new)))
    draft.findings += _findings(merged)


def refuse_obstacle(folder: Path, name: str) -> None:
    """A write through a link would change the original, or another profile's copy."""
    path = str(folder)
    for part in name.split("/"):
        path += f"/{part}"
        try:
            mode = os.lstat(path).st_mode
        except FileNotFoundError:
            return
        if stat.S_ISLNK(mode):
            message = f"{files.tilde(path)} is a link, and fleet would write its copy of {name} through it."
            raise FleetError(message, "Remove the link, then run: fleet sync")
        if stat.S_ISDIR(mode) == (path == f"{folder}/{name}"):
            kind = "folder" if stat.S_ISDIR(mode) else "file"
            message = f"{files.tilde(path)} is a {kind}, and is in the way of fleet's copy of {name}."
            raise FleetError(message, f"Remove the {kind}, then run: fleet sync")


def _is_ours(key: KeyPath) -> bool:
    """A damaged record must not get a file elsewhere removed."""
    return is_copied_file("/".join(key)) and ".." not in "/".join(key).split("/")


def _on_disk(draft: Draft, keys: list[KeyPath]) -> Tree:
    found: Tree = {}
    for key in dict.fromkeys(keys) if draft.exists else ():
        name = "/".join(key)
        refuse_obstacle(draft.snapshot.folder, name)
        if (content := draft.snapshot.content(name)) is not None:
            folder = found
            for part in key[:-1]:
                folder = folder.setdefault(part, {})
            folder[key[-1]] = checksum(content)
    return found


def _stock_soul(draft: Draft) -> frozenset[KeyPath]:
    """Hermes gives every profile a persona on first use. That one is no edit of the user's."""
    if draft.exists and draft.host.settings.soul:
        content = draft.snapshot.content(SOUL) or b""
        if checksum(content) in draft.workspace.home.catalog.stock_souls:
            return frozenset({(SOUL,)})
    return frozenset()


def _in_a_word(old: object, new: object) -> str:
    if old is MISSING:
        return "added"
    return "removed" if new is MISSING else "rewritten"


def _findings(merged: Merge) -> list[Finding]:
    findings = []
    if merged.conflicts:
        detail = f"The profile has its own {_listed(merged.conflicts)}, and fleet has another. Yours stays."
        fix = fleet_fix("Put your version in the original, or take fleet's", "sync --force")
        findings.append(Finding(Cause.CONFLICT, detail, fix))
    if merged.kept:
        detail = f"The edit to {_listed(merged.kept)} in the profile stays."
        findings.append(
            warning(Cause.EDIT_KEPT, detail, Fix("To follow the original again, delete the file and sync."))
        )
    return findings


def _listed(keys: list[KeyPath]) -> str:
    names = ", ".join("/".join(key) for key in keys[:_NAMES_SHOWN])
    return names if len(keys) <= _NAMES_SHOWN else f"{names} and {len(keys) - _NAMES_SHOWN} more"
