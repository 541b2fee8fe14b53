"""The plugin's entry in the default profile, which is all that fleet ever changes there.

Hermes 0.19 loads only the plugins of the profile that started it, and its shared servers start as the
default one.
"""

import contextlib
import json
import os
from collections.abc import Sequence

from fleet import files
from fleet.errors import FleetError
from fleet.formats.yaml_list import with_item
from fleet.formats.yaml_read import parse_config
from fleet.hermes.home import CONFIG, Home
from fleet.plugin import NAME
from fleet.plugin.files import DISABLED, ENABLED, plugin_files
from fleet.profiles.change import Change, Edit
from fleet.profiles.parts.plugin import enabled_in
from fleet.profiles.plan import Plan
from fleet.profiles.record import RECORD
from fleet.profiles.snapshot import Snapshot
from fleet.trees import Tree, canonical, lookup, table, with_value

DEFAULT = "default"  # Hermes reserves the name, so no host has it
# It exists once fleet has made the entry, so that one that the user removes stays out. It holds the edit.
_NOTE = "fleet/default-profile.json"


def plan_default_profile(home: Home, plans: Sequence[Plan], force: bool) -> tuple[Plan | None, str | None]:
    """The change that `plans` call for in the default profile, and what to tell the user of it."""
    snapshot, notice = Snapshot(home.root), None
    wanted: dict[str, bytes | None] = {}
    has_note = snapshot.content(_NOTE) is not None
    with contextlib.suppress(FleetError, OSError):  # check says what that leaves unprotected
        if not _profiles_remain(home, plans):
            if has_note:
                wanted = {CONFIG: _without_entry(snapshot), **dict.fromkeys((*plugin_files(), _NOTE))}
                notice = f"The last profile is gone, so fleet's plugin comes out of {_config(home)}."
        elif NAME in enabled_in(snapshot.config):
            wanted = {**plugin_files(), _NOTE: snapshot.content(_NOTE) or b"[]\n"}
        elif _can_write(snapshot) and (force or not has_note):
            wanted = {**plugin_files(), **_with_entry(snapshot)}
            notice = (
                f"fleet adds its plugin to plugins.enabled in {_config(home)}, and changes nothing else "
                "there. It keeps Hermes's Desktop app and gateway from running commands on the wrong machine."
            )
    edits = {
        name: Edit(snapshot.content(name), content, snapshot.mode(name) or files.PRIVATE)
        for name, content in wanted.items()
        if snapshot.content(name) != content
    }
    if not edits:
        return None, None
    return Plan.of(DEFAULT, "updated", change=Change(DEFAULT, "update", home.root, edits=edits)), notice


def is_still_needed(home: Home, change: Change) -> bool:
    """Whether a change that put the plugin in must stay, since profiles that rest on it are left."""
    note = change.edits.get(_NOTE)
    manifest = list(plugin_files())[-1]
    in_use = any((home.profile(name) / manifest).exists() for name in home.profile_names())
    return in_use and note is not None and note.before is None


def unprotected_notice(home: Home) -> list[str]:
    snapshot = Snapshot(home.root)
    with contextlib.suppress(FleetError, OSError):
        disabled = lookup(snapshot.config, DISABLED, None) or ()
        is_installed = all(snapshot.content(name) for name in plugin_files())
        if is_installed and NAME in enabled_in(snapshot.config) and NAME not in disabled:
            return []
    if snapshot.content(CONFIG) is None:
        fix = f"Create {_config(home)}, as `hermes model` does, then run: fleet sync"
    elif snapshot.content(_NOTE) is None:
        fix = f"Make {_config(home)} writable, or add {NAME} to plugins.enabled there. Then run: fleet sync"
    else:
        fix = f"To protect them: hermes plugins enable {NAME}"
    return [
        "fleet's plugin is not enabled in the default profile. In Hermes 0.19's Desktop app, dashboard "
        f"or shared gateway, a host's commands could run on this machine or on another host. {fix}"
    ]


def _profiles_remain(home: Home, plans: Sequence[Plan]) -> bool:
    """Of any inventory."""
    changes = [plan.change for plan in plans if plan.change]
    if any(change.kind != "prune" for change in changes):
        return True
    leaving = {change.name for change in changes}
    return any((home.profile(name) / RECORD).exists() for name in home.profile_names() if name not in leaving)


def _can_write(snapshot: Snapshot) -> bool:
    """The mode counts for root too, since it shows what the user wants."""
    real = os.path.realpath(snapshot.folder / CONFIG)
    return bool((snapshot.mode(CONFIG) or 0) & 0o200) and os.access(os.path.dirname(real), os.W_OK)


def _with_entry(snapshot: Snapshot) -> dict[str, bytes]:
    text = snapshot.text(CONFIG)
    new = with_item(text, ENABLED, NAME, str(snapshot.folder / CONFIG))
    start = _alike_at_start(text, new)
    kept = _alike_at_start(text[start:][::-1], new[start:][::-1])
    removed, added = text[start : len(text) - kept], new[start : len(new) - kept]
    return {CONFIG: snapshot.config_bytes(new), _NOTE: json.dumps([removed, added]).encode() + b"\n"}


def _alike_at_start(first: str, second: str) -> int:
    differing = (index for index, pair in enumerate(zip(first, second, strict=False)) if pair[0] != pair[1])
    return next(differing, min(len(first), len(second)))


def _without_entry(snapshot: Snapshot) -> bytes | None:
    """By turning the noted edit around where that still fits, and by editing the list where it does not."""
    config, text, path = snapshot.config, snapshot.text(CONFIG), str(snapshot.folder / CONFIG)
    if NAME not in enabled_in(config) or not _can_write(snapshot):
        return snapshot.content(CONFIG)
    wanted = with_value(config, ENABLED, [name for name in enabled_in(config) if name != NAME])
    with contextlib.suppress(ValueError, TypeError):
        removed, added = json.loads(snapshot.content(_NOTE) or b"")
        pieces = text.split(added)
        for count in range(1, len(pieces)):
            restored = added.join(pieces[:count]) + removed + added.join(pieces[count:])
            with contextlib.suppress(FleetError):
                if _meaning(parse_config(restored, path)) == _meaning(wanted):
                    return snapshot.config_bytes(restored)
    return snapshot.config_holding(wanted)


def _meaning(config: Tree) -> str:
    """The same whether the list of plugins is empty or missing."""
    plugins = table(config.get("plugins")) | {"enabled": enabled_in(config)}
    return canonical(config | {"plugins": plugins})


def _config(home: Home) -> str:
    return files.tilde(home.root / CONFIG)
