"""The keys that fleet owns in config.yaml."""

from fleet import files
from fleet.formats.yaml_write import render
from fleet.hermes.home import CONFIG
from fleet.hermes.models.endpoints import entry_url, fallbacks, model_table, named_entry
from fleet.hermes.models.providers import KEY_KEYS, URL_KEYS
from fleet.hermes.target import MACHINE_KEYS
from fleet.inventory.model import dotted
from fleet.profiles.diff import shown
from fleet.profiles.draft import Draft, File
from fleet.profiles.merge import merge
from fleet.profiles.plan import Difference
from fleet.profiles.record import Record, digest
from fleet.profiles.wanted import Want, Wants
from fleet.trees import MISSING, KeyPath, Tree, table

_TARGET = frozenset(("terminal", key) for key in MACHINE_KEYS)
_HOLD = Want(MISSING, False)


def plan(draft: Draft) -> None:
    before, last, snapshot = draft.config, draft.last, draft.snapshot
    wants = draft.wanted.config(draft.host, draft.target)
    wants |= _keys_held_back(wants, snapshot.config, last, draft.force)
    merged = merge(before, wants, last.config, draft.force, _TARGET)
    if merged.changes and (used := _providers_still_used(before, merged.result, last)):
        merged = merge(before, wants | used, last.config, draft.force, _TARGET)
    draft.config = merged.result
    draft.add_merge("config", CONFIG, merged)
    for key, (old, new) in merged.changes.items():
        draft.differences.append(Difference(CONFIG, dotted(key), shown(old, key), shown(new, key)))
    if not draft.exists:
        draft.files[CONFIG] = File(render(draft.config).encode())
    elif draft.config is not snapshot.config:
        draft.files[CONFIG] = File(
            snapshot.config_holding(draft.config), snapshot.mode(CONFIG) or files.PRIVATE
        )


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
    for choice in (model_table(after.get("model")), *fallbacks(after)):
        named = named_entry(before, choice.get("provider"))
        if named and not named_entry(after, choice.get("provider")):
            places.append(("custom_providers",) if named[0] is None else ("providers", named[0]))
    return {key: _HOLD for key in record.config for place in places if key[: len(place)] == place}
