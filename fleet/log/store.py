"""The log's two files of JSON lines: the current one, and the one before it."""

import contextlib
import fcntl
import json
import os
import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Literal

from fleet import files
from fleet.log.scrub import without_secrets

FILE_LIMIT = 4 * 1024 * 1024

# reads: nobody had to be asked.  refused: nobody could be, or a rule forbids it.  Empty: the user typed it.
Approval = Literal["", "reads", "approved", "denied", "refused"]


@dataclass(frozen=True, slots=True)
class Entry:
    """One thing that was done, or was to be. It holds no output."""

    who: str  # "run", "cp", "agent NAME" or "hub NAME"
    what: str  # the command, or the action and its path
    results: dict[str, list[str]]  # how it ended, with the hosts on which it ended so
    approval: Approval = ""
    as_root: bool = False
    time: float = field(default_factory=time.time)


def write(root: Path, entry: Entry, profiles: Sequence[Path] = ()) -> None:
    """The secrets of the root and of `profiles` are masked. A failure to log must not stop the work."""
    with contextlib.suppress(Exception):
        safe = replace(entry, what=without_secrets(entry.what, [root, *profiles]))
        current, earlier = _files(root)
        root.mkdir(0o700, parents=True, exist_ok=True)
        current.parent.mkdir(0o700, exist_ok=True)
        _start_afresh_if_full(current, earlier)
        # The first newline ends a line that a full disk has cut short.
        files.append(current, f"\n{json.dumps(asdict(safe))}".encode())


def read(root: Path) -> Iterator[Entry]:
    """Oldest first."""
    for path in reversed(_files(root)):
        for line in (files.read_bytes(path) or b"").splitlines():
            with contextlib.suppress(ValueError, TypeError):
                yield Entry(**json.loads(line))


def _start_afresh_if_full(current: Path, earlier: Path) -> None:
    """Another writer may be doing the same at any step, and is then left to it."""
    with contextlib.suppress(OSError), open(current, "rb") as file:
        opened = os.fstat(file.fileno())
        if opened.st_size > FILE_LIMIT:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if os.path.samestat(opened, current.stat()):
                current.replace(earlier)


def _files(root: Path) -> tuple[Path, Path]:
    return root / "fleet" / "log.jsonl", root / "fleet" / "log.1.jsonl"
