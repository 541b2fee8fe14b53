"""What `fleet ask` and the plugin tell each other, through the environment and a file."""

import contextlib
import json
import os
from dataclasses import dataclass, field

from fleet import files

NOTES = "FLEET_ASK_NOTES"  # the file's path


@dataclass
class Notes:
    """What the plugin saw during one question."""

    has_loaded: bool = False
    session: str | None = None
    refused: list[str] = field(default_factory=list)

    @classmethod
    def from_bytes(cls, content: bytes) -> "Notes":
        notes = cls()
        for kind, text in map(json.loads, content.splitlines()):
            notes.has_loaded = True
            if kind == "session":
                notes.session = notes.session or text
            elif kind == "refused":
                notes.refused.append(text)
        return notes


def note(kind: str, text: str) -> None:
    if path := os.environ.get(NOTES):
        with contextlib.suppress(OSError):
            files.append(path, json.dumps([kind, text]).encode() + b"\n")
