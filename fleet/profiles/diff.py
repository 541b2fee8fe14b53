"""A change as text that is safe to show."""

import json
from typing import Any

from fleet.formats.env_file import LAUNCHER_KEY
from fleet.hermes.home import CONFIG, ENV
from fleet.hermes.secrets import MASK, masked
from fleet.hermes.target import TWINS
from fleet.inventory.model import dotted
from fleet.profiles.change import Change
from fleet.profiles.merge import Merge
from fleet.profiles.record import RECORD
from fleet.profiles.wanted import Wants
from fleet.trees import MISSING, KeyPath


def describe(change: Change, config: Merge, env: Merge, env_wants: Wants) -> list[dict[str, str | None]]:
    rows = [
        (CONFIG, dotted(key), shown(old, key), shown(new, key)) for key, (old, new) in config.changes.items()
    ]
    for key, (old, new) in env.changes.items():
        plain = key in env_wants and not env_wants[key].secret
        # What the user put in .env may be a secret under any name.
        old_is_plain = key[0] in (*TWINS.values(), LAUNCHER_KEY)
        texts = [
            shown(value, key) if safe or value is MISSING else MASK
            for value, safe in ((old, old_is_plain), (new, plain))
        ]
        rows.append((ENV, key[0].strip("'"), texts[0], texts[1]))
    if change.source:
        rows.insert(0, ("profile", "name", change.source.name, change.name))
    if change.kind == "update":
        described = {RECORD, *(row[0] for row in rows)}
        rows += [
            (name, "", None, "mode 0600" if name == ENV and edit.before == edit.after else "rewritten")
            for name, edit in change.edits.items()
            if name not in described
        ]
        rows += [("profile", "hidden by Hermes", "true", None)] if change.tombstone else []
    return [dict(zip(("file", "key", "old", "new"), row, strict=True)) for row in rows]


def shown(value: Any, key: KeyPath) -> str | None:
    if value is MISSING:
        return None
    safe = value if key[0] in TWINS.values() else masked(value, key)
    return json.dumps(safe, ensure_ascii=False, default=str, skipkeys=True)
