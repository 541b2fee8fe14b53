"""Private backups of the last syncs, for `fleet undo`: one gzipped file of JSON lines each."""

import contextlib
import gzip
import io
import json
import os
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fleet import files
from fleet.errors import FleetError
from fleet.hermes.home import Home
from fleet.profiles.change import Change, Edit
from fleet.profiles.record import RECORD, parse_record
from fleet.profiles.snapshot import Snapshot

VERSION = 1
KEPT = 10  # for each inventory
_PENDING = "pending.jsonl.gz"


@dataclass(frozen=True, slots=True)
class Backup:
    """The stored changes of one sync."""

    path: Path
    home: Home

    @property
    def inventory(self) -> str | None:
        """The inventory that was synced. Where the first line does not say, the profiles' records do."""
        with self._lines() as (header, _):
            if "inventory" in header:
                return str(header["inventory"])
        for change in self.changes():
            edit = change.edits.get(RECORD)
            record = parse_record(edit.after, change.folder) if edit else Snapshot(change.folder).record
            if record:
                return record.inventory
        return None

    def changes(self) -> list[Change]:
        with self._lines() as (_, lines):
            return [_restored(json.loads(line), self.home) for line in lines]

    @contextlib.contextmanager
    def _lines(self) -> Iterator[tuple[dict[str, Any], Iterator[str]]]:
        try:
            with gzip.open(self.path, "rt") as lines:
                header = json.loads(lines.readline())
                if header["version"] > VERSION:
                    raise FleetError(f"{self.path} was written by a newer fleet.", "Upgrade fleet.")
                yield header, lines
        except (gzip.BadGzipFile, zlib.error, EOFError, ValueError, KeyError, TypeError):
            fix = "Remove it to reach the sync before it."
            raise FleetError(f"The backup {self.path} is damaged.", fix) from None


def backups(home: Home) -> list[Backup]:
    """Oldest first."""
    return [Backup(path, home) for path in sorted(_folder(home).glob("[0-9]" * 8 + ".jsonl.gz"))]


def begin(home: Home, inventory: str, changes: list[Change]) -> None:
    """Store the changes before any is made. They count as a backup only once `settle` has found one made."""
    folder = _folder(home)
    folder.parent.mkdir(0o700, exist_ok=True)
    folder.mkdir(0o700, exist_ok=True)
    for leftover in folder.glob(".*.tmp"):
        leftover.unlink()
    packed = io.BytesIO()
    with gzip.open(packed, "wt", compresslevel=1) as lines:
        lines.write(json.dumps({"version": VERSION, "inventory": inventory}) + "\n")
        lines.writelines(json.dumps(_stored(change, home)) + "\n" for change in changes)
    files.replace(folder / _PENDING, packed.getvalue())


def settle(home: Home, changes: list[Change] | None = None) -> None:
    """Keep what `begin` stored if the sync wrote anything.

    Without `changes`, that was a sync that was killed.
    """
    pending = Backup(_folder(home) / _PENDING, home)
    if not pending.path.exists():
        return
    if not any(_took_effect(home, change) for change in changes or pending.changes()):
        pending.path.unlink()
        return
    earlier, inventory = backups(home), pending.inventory
    number = int(earlier[-1].path.name[:8]) + 1 if earlier else 1
    pending.path.rename(pending.path.with_name(f"{number:08}.jsonl.gz"))
    for old in [backup for backup in earlier if _is_of(backup, inventory)][: 1 - KEPT]:
        old.path.unlink()


def _is_of(backup: Backup, inventory: str | None) -> bool:
    with contextlib.suppress(FleetError):
        return backup.inventory == inventory
    return False


def _took_effect(home: Home, change: Change) -> bool:
    if change.source:
        return not os.path.lexists(change.source)
    if change.tombstone and not home.tombstone(change.name).exists():
        return True
    with contextlib.suppress(OSError, FleetError):
        now = Snapshot(change.folder)
        return any(
            now.content(name) == edit.after and (edit.before != edit.after or now.mode(name) == edit.mode)
            for name, edit in change.edits.items()
        )
    return False


def _folder(home: Home) -> Path:
    return home.root / "fleet" / "backups"


def _stored(change: Change, home: Home) -> dict[str, Any]:
    def edit(value: Edit) -> list[Any]:
        return [
            *(
                None if content is None else content.decode("latin-1")
                for content in (value.before, value.after)
            ),
            value.mode,
        ]

    return {
        "name": change.name,
        "kind": change.kind,
        "folder": os.path.relpath(change.folder, home.root),
        "source": change.source and os.path.relpath(change.source, home.root),
        "edits": {name: edit(value) for name, value in change.edits.items()},
        "tombstone": change.tombstone and edit(change.tombstone),
    }


def _restored(stored: dict[str, Any], home: Home) -> Change:
    def edit(value: list[Any]) -> Edit:
        before, after = (None if text is None else text.encode("latin-1") for text in value[:2])
        return Edit(before, after, value[2])

    return Change(
        stored["name"],
        stored["kind"],
        home.root / stored["folder"],
        stored["source"] and home.root / stored["source"],
        {name: edit(value) for name, value in stored["edits"].items()},
        tombstone=stored["tombstone"] and edit(stored["tombstone"]),
    )
