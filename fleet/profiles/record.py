"""What fleet last wrote to a profile. It lives in the profile, so it moves and appears with it."""

import hashlib
import json
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from fleet.errors import FleetError
from fleet.ssh.client import LAUNCHER_FOLDER
from fleet.trees import KeyPath, canonical

VERSION = 1
RECORD = f"{LAUNCHER_FOLDER}/record.json"

# The digests that count as fleet's own value for each key: one, or two while a write is under way.
Written = dict[KeyPath, tuple[str, ...]]


def digest(value: Any) -> str:
    return _hash(canonical(value))


@lru_cache(1024)  # most values are the same in every profile
def _hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:20]


@dataclass(frozen=True, slots=True)
class Record:
    name: str
    inventory: str
    made: bool  # by fleet, as against adopted
    config: Written = field(default_factory=dict)
    env: Written = field(default_factory=dict)

    def to_bytes(self) -> bytes:
        document = {
            "version": VERSION,
            "name": self.name,
            "inventory": self.inventory,
            "made": self.made,
            "config": sorted(self.config.items()),
            "env": sorted(self.env.items()),
        }
        return json.dumps(document).encode() + b"\n"

    def accepting(self, other: "Record") -> "Record":
        """A record under which a value from either counts as fleet's own."""
        return replace(self, config=union(self.config, other.config), env=union(self.env, other.env))


def union(first: Written, second: Written) -> Written:
    return {key: tuple(dict.fromkeys((*first.get(key, ()), *second.get(key, ())))) for key in first | second}


def parse_record(content: bytes | None, folder: Path) -> Record | None:
    """None for a record that is lost or damaged; the profile then counts as someone else's."""
    try:
        document = json.loads(content or b"")
        if document["version"] > VERSION:
            raise FleetError(f"{folder / RECORD} was written by a newer fleet.", "Upgrade fleet.")
        config, env = (
            {tuple(key): tuple(digests) for key, digests in document[file]} for file in ("config", "env")
        )
        return Record(str(document["name"]), str(document["inventory"]), bool(document["made"]), config, env)
    except (ValueError, KeyError, TypeError):
        return None
