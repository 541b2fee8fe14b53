"""Hand edits that concern more than their own key."""

from collections.abc import Iterator
from typing import Any

from fleet.causes import Cause
from fleet.findings import Finding, Fix, warning
from fleet.hermes.home import CONFIG, ENV
from fleet.hermes.models.endpoints import entry_url, fallbacks, model_table, named_entry
from fleet.hermes.models.providers import KEY_KEYS, URL_KEYS
from fleet.hermes.target import TWINS, Target, stated
from fleet.inventory.model import dotted
from fleet.profiles.diff import shown
from fleet.profiles.record import Record, digest
from fleet.profiles.snapshot import Snapshot
from fleet.profiles.wanted import Want, Wants
from fleet.trees import MISSING, KeyPath, Tree, lookup, table, with_value

_HOLD = Want(MISSING, False)


def target_edits(snapshot: Snapshot, target: Target, record: Record) -> list[str]:
    edits = []
    for key, wanted in target.machine().items():
        for file, tree, written, path in (
            (CONFIG, snapshot.config, record.config, ("terminal", key)),
            (ENV, snapshot.env.values, record.env, (TWINS[key],)),
        ):
            value = lookup(tree, path, None)
            if value is not None and str(value) != str(wanted) and digest(value) not in written.get(path, ()):
                edits.append(f"{file} has {dotted(path)} = {shown(value, path)}, not {shown(wanted, path)}")
    return edits


def keys_held_back(wants: Wants, config: Tree, record: Record, force: bool) -> Wants:
    """Where the user gave a provider a URL of their own, the key for fleet's URL is not for it."""
    held: Wants = {}
    for name, entry in table(config.get("providers")).items():
        place = ("providers", name)
        urls = [key for key in ((*place, url) for url in URL_KEYS) if key in wants]
        if not urls or entry_url(entry) in ("", wants[urls[0]].value):
            continue
        owned = any(digest(entry_url(entry)) in record.config.get((*place, url), ()) for url in URL_KEYS)
        wanted = wants[urls[0]]
        last = record.config.get(urls[0], ())
        overruled = force and (wanted.firm or (last and digest(wanted.value) not in last))
        if not (owned or overruled):
            keys = (key for key in (*wants, *record.config) if key[:2] == place and key[2:])
            held |= {
                key: _HOLD for key in keys if key[2] in KEY_KEYS or not (last or wants.get(key, _HOLD).firm)
            }
    return held


def providers_still_used(before: Tree, after: Tree, record: Record) -> Wants:
    """A model or fallback that the user edited keeps the provider entry that it names."""
    places: list[KeyPath] = []
    for choice in (model_table(after.get("model")), *fallbacks(after)):
        named = named_entry(before, choice.get("provider"))
        if named and not named_entry(after, choice.get("provider")):
            places.append(("custom_providers",) if named[0] is None else ("providers", named[0]))
    return {key: _HOLD for key in record.config for place in places if key[: len(place)] == place}


def with_twins(snapshot: Snapshot, wants: Wants, record: Record) -> tuple[Tree, Tree]:
    """Copy the user's own cwd or timeout to the file that lacks it, lest fleet's default outrank it."""
    config, env = snapshot.config, dict(snapshot.env.values)
    for key in ("cwd", "timeout"):
        path, twin = ("terminal", key), TWINS[key]
        if path in record.config or (twin,) in record.env:
            continue
        in_config, in_env = stated(config, {})[key], stated({}, env)[key]
        own: Any = (
            wants[path].value if wants[path].firm else next(iter(in_env or in_config), wants[path].value)
        )
        if not in_config and (in_env or lookup(config, path) is not MISSING):
            config = with_value(config, path, int(own) if key == "timeout" and str(own).isdecimal() else own)
        if not in_env and (in_config or twin in env):
            env[twin] = str(own)
    return config, env


def twin_findings(found: dict[str, list[str]]) -> Iterator[Finding]:
    for key in ("cwd", "timeout"):
        if len(found[key]) > 1:
            detail = (
                f"terminal.{key} and {TWINS[key]} differ. Hermes 0.19 takes .env's value, "
                "newer ones the other."
            )
            yield warning(Cause.EDIT_KEPT, detail, Fix(f"Make them agree, or set {key} in the inventory."))
