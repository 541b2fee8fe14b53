"""A change to one profile, as data: a dry run shows it, the journal stores it and the writer applies it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from fleet.profiles.record import RECORD


@dataclass(frozen=True, slots=True)
class Edit:
    """One file's content before and after."""

    before: bytes | None  # None for no file
    after: bytes | None
    mode: int


@dataclass(slots=True)
class Change:
    """Everything that is to happen to one profile's folder."""

    name: str
    kind: Literal["create", "update", "prune", "remove"]
    folder: Path
    source: Path | None = None  # where the folder moves from, before any edit
    edits: dict[str, Edit] = field(default_factory=dict)  # by path within the folder
    interim_record: bytes | None = None
    tombstone: Edit | None = None

    @property
    def is_bookkeeping(self) -> bool:
        return self.source is None and self.tombstone is None and self.edits.keys() <= {RECORD}
