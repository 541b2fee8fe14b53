"""Private backups of the last syncs, for `fleet undo`: one gzipped file of JSON lines each."""

import gzip
import io
import json
import os
import zlib
from pathlib import Path
from typing import Any

from fleet import files
from fleet.errors import FleetError
from fleet.hermes.home import Home
from fleet.profiles.change import Change, Edit

VERSION = 1
KEPT = 10


def backups(home: Home) -> list[Path]:
    """Oldest first."""
    return sorted((home.root / "fleet" / "backups").glob("[0-9]" * 8 + ".jsonl.gz"))


def save(home: Home, changes: list[Change]) -> None:
    folder = home.root / "fleet" / "backups"
    folder.parent.mkdir(0o700, exist_ok=True)
    folder.mkdir(0o700, exist_ok=True)
    for leftover in folder.glob(".*.tmp"):
        leftover.unlink()
    earlier = backups(home)
    packed = io.BytesIO()
    with gzip.open(packed, "wt", compresslevel=1) as lines:
        lines.write(json.dumps({"version": VERSION}) + "\n")
        lines.writelines(json.dumps(_stored(change, home)) + "\n" for change in changes)
    number = int(earlier[-1].name[:8]) + 1 if earlier else 1
    files.replace(folder / f"{number:08}.jsonl.gz", packed.getvalue())
    for old in earlier[: 1 - KEPT]:
        old.unlink()


def load(path: Path, home: Home) -> list[Change]:
    try:
        with gzip.open(path, "rt") as lines:
            if json.loads(next(lines))["version"] > VERSION:
                raise FleetError(f"{path} was written by a newer fleet.", "Upgrade fleet.")
            return [_restored(json.loads(line), home) for line in lines]
    except (gzip.BadGzipFile, zlib.error, EOFError, StopIteration, ValueError, KeyError, TypeError):
        raise FleetError(f"The backup {path} is damaged.", "Remove it to reach the sync before it.") from None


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
