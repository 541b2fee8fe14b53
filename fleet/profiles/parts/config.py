"""The keys that fleet owns in config.yaml."""

from fleet.hermes.home import CONFIG
from fleet.hermes.models.endpoints import choices, entry_url, named_entry
from fleet.hermes.models.providers import KEY_KEYS, URL_KEYS
from fleet.hermes.target import MACHINE_KEYS
from fleet.hermes.toolsets import DISABLED, PLATFORM_TOOLSETS
from fleet.inventory.model import dotted
from fleet.profiles.diff import shown
from fleet.profiles.draft import Draft
from fleet.profiles.merge import Merge, merge, merge_key
from fleet.profiles.plan import Difference
from fleet.profiles.record import Record, digest
from fleet.profiles.wanted import Want, Wants
from fleet.trees import MISSING, KeyPath, Tree, lookup, table

_TARGET = frozenset(("terminal", key) for key in MACHINE_KEYS)
_HOLD = Want(MISSING, False)


def plan(draft: Draft) -> None:
    before, last, snapshot = draft.config, draft.last, draft.snapshot
    wants = draft.wanted.config(draft.host, draft.target)
    wants |= _keys_held_back(wants, snapshot.config, last, draft.force)
    wants |= _side_tasks_held_back(wants, snapshot.config, last)
    wants[DISABLED] = _HOLD  # until the lists that it depends on are merged
    merged = merge(before, wants, last.config, draft.force, _TARGET)
    if merged.changes and (used := _providers_still_used(before, merged.result, last)):
        merged = merge(before, wants | used, last.config, draft.force, _TARGET)
    disabled = draft.wanted.disabled_toolsets(draft.host.settings, merged.result)
    merge_key(merged, DISABLED, disabled, last.config.get(DISABLED, ()), draft.force, taken=False)
    draft.config = merged.result
    draft.add_merge("config", CONFIG, merged)
    draft.differences += _differences(merged)


def _differences(merged: Merge) -> list[Difference]:
    """Messaging platforms whose toolsets change alike share a line."""
    differences = []
    alike: dict[str, list[KeyPath]] = {}
    for key, values in merged.changes.items():
        is_shared = key[0] == PLATFORM_TOOLSETS and key[1:] != ("cli",)
        alike.setdefault(repr(values if is_shared else key), []).append(key)
    for key, *others in alike.values():
        old, new = merged.changes[key]
        place = f"{dotted(key)} and {len(others)} more" if others else dotted(key)
        differences.append(Difference(CONFIG, place, shown(old, key), shown(new, key)))
    return differences


def _side_tasks_held_back(wants: Wants, config: Tree, record: Record) -> Wants:
    """Where the user chose a server for a side task, the default profile's key and model are not for it."""
    held: Wants = {}
    for place in (("delegation",), *(("auxiliary", task) for task in table(config.get("auxiliary")))):
        for key in ((*place, "provider"), (*place, "base_url")):
            value = lookup(config, key, None)
            if value in (None, "", "auto", wants.get(key, _HOLD).value) or digest(value) in record.config.get(
                key, ()
            ):
                continue
            inside = (path for path in wants if path[: len(place)] == place)
            held |= {path: _HOLD for path in inside if not wants[path].explicit}
    return held


def _keys_held_back(wants: Wants, config: Tree, record: Record, force: bool) -> Wants:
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
        overruled = force and (wanted.explicit or (last and digest(wanted.value) not in last))
        if not (owned or overruled):
            keys = (key for key in (*wants, *record.config) if key[:2] == place and key[2:])
            held |= {
                key: _HOLD
                for key in keys
                if key[2] in KEY_KEYS or not (last or wants.get(key, _HOLD).explicit)
            }
    return held


def _providers_still_used(before: Tree, after: Tree, record: Record) -> Wants:
    """A model or fallback that the user edited keeps the provider entry that it names."""
    places: list[KeyPath] = []
    for _, choice in choices(after):
        named = named_entry(before, choice.get("provider"))
        if named and not named_entry(after, choice.get("provider")):
            places.append(("custom_providers",) if named[0] is None else ("providers", named[0]))
    return {key: _HOLD for key in record.config for place in places if key[: len(place)] == place}
