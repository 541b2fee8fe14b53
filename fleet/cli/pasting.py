"""A command that fleet suggests must work on the same inventory as the one that the user typed."""

import re
import shlex
from pathlib import Path

from fleet.findings import Fix

_TAKES_AN_INVENTORY = (
    r"\bfleet (add|ask|chat|check|connect|cp|disconnect|doctor|enroll|list|remove|run|sync|undo)\b"
)

_option = ""  # as the user gave it


def note_inventory(path: Path | str | None) -> None:
    """`path` is the value of -i."""
    global _option
    _option = f" -i {shlex.quote(str(path))}" if path else ""


def with_inventory(text: str) -> str:
    """For fleet's own words. A host's name may mean another machine in the inventory that is in sight."""
    return re.sub(_TAKES_AN_INVENTORY, lambda found: found[0] + _option, text) if _option else text


def ready_to_paste(fix: Fix) -> Fix:
    return fix._replace(advice=with_inventory(fix.advice), command=with_inventory(fix.command))
