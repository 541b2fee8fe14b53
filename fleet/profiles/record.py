"""What fleet last wrote to a profile. It lives in the profile, so it moves and appears with it."""

import hashlib
import json
from pathlib import Path
from typing import Any, NamedTuple

from fleet import __version__, files
from fleet.errors import FleetError
from fleet.formats.alike import once_for_each_value
from fleet.ssh.programs import LAUNCHER_FOLDER
from fleet.trees import KeyPath, canonical

VERSION = 1
RECORD = f"{LAUNCHER_FOLDER}/record.json"
SECTIONS = ("config", "env", "programs", "copies")  # a record from an earlier release may lack some

# The digests that count as fleet's own value for each key: one, or two while a write is under way.
Written = dict[KeyPath, tuple[str, ...]]


@once_for_each_value
def digest(value: Any) -> str:
    return hashlib.sha256(canonical(value).encode(errors="backslashreplace")).hexdigest()[:20]


class Record(NamedTuple):
    """Whose profile this is, and which of its values are fleet's."""

    name: str
    inventory: str
    made: bool  # by fleet, as against adopted
    written: dict[str, Written]  # by section
    release: str = __version__  # of the fleet that wrote it

    @property
    def config(self) -> Written:
        return self.written.get("config", {})

    @property
    def env(self) -> Written:
        return self.written.get("env", {})

    def to_bytes(self) -> bytes:
        document = {
            "version": VERSION,
            "name": self.name,
            "inventory": self.inventory,
            "made": self.made,
            "release": self.release,
        }
        sections = {section: sorted(self.written.get(section, {}).items()) for section in SECTIONS}
        return json.dumps(document | sections).encode() + b"\n"

    def accepting(self, others: dict[str, Written]) -> "Record":
        """A record under which these values also count as fleet's own."""
        both = {name: _union(self.written.get(name, {}), others.get(name, {})) for name in SECTIONS}
        return self._replace(written=both)


def _union(first: Written, second: Written) -> Written:
    return {key: tuple(dict.fromkeys((*first.get(key, ()), *second.get(key, ())))) for key in first | second}


def parse_record(content: bytes | None, folder: Path) -> Record | None:
    """None for a record that is lost or damaged; the profile then counts as someone else's."""
    try:
        document = json.loads(content or b"")
        if document["version"] > VERSION:
            raise FleetError(f"{folder / RECORD} was written by a newer fleet.", "Upgrade fleet.")
        written = {
            section: {tuple(key): tuple(digests) for key, digests in document.get(section, ())}
            for section in SECTIONS
        }
        name, inventory, release = document["name"], document["inventory"], document.get("release", "0.1.0")
        return Record(str(name), str(inventory), bool(document["made"]), written, str(release))
    except (ValueError, KeyError, TypeError):
        return None


def read_record(folder: Path) -> Record | None:
    return parse_record(files.read_bytes(folder / RECORD), folder)
