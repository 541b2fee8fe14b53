"""Layer the inventory's `hermes` tables over what follows the default profile."""

from dataclasses import dataclass
from typing import Any

from fleet.hermes.endpoints import entry_url, fallbacks, model_table, named_entry, plain_name
from fleet.hermes.providers import CANONICAL, URL_KEYS
from fleet.hermes.secrets import moved_out
from fleet.inventory.model import Settings
from fleet.trees import Tree, merged, table

_FOLLOWED = ("model", "fallback_providers", "fallback_model", "credential_pool_strategies")
_KEY_KEYS = ("api_key", "key_env", "api_key_env", "key_cmd", "extra_headers")
_ENDPOINT_KEYS = (*URL_KEYS, "api_base", "api_mode", *_KEY_KEYS)
_NUMBER_KEYS = ("max_turns", "api_max_retries", "context_length", "max_tokens", "timeout", "_timeout_seconds")
_FLAG_KEYS = ("hard_stop_enabled", "discover_models", "enabled")


@dataclass(frozen=True, slots=True)
class Layered:
    config: Tree  # everything
    own: Tree  # what the inventory itself sets
    moved_secrets: dict[str, str]


def layered(settings: Settings, default: Tree) -> Layered:
    own: Tree = {}
    followed = {key: default[key] for key in _FOLLOWED if default.get(key)}
    if "model" in followed:
        # openai_runtime would hand the turn to a process on this machine.
        followed["model"] = _without(followed["model"], ("openai_runtime",))
    for _, raw in settings.hermes:
        layer = as_typed(raw)
        if "model" in layer:
            layer["model"] = model_table(layer["model"])
            now = merged(model_table(followed.get("model")), own.get("model", {}))
            if _provider(layer["model"].get("provider", now.get("provider"))) != _provider(
                now.get("provider")
            ):
                followed["model"] = _without(followed.get("model"), _ENDPOINT_KEYS)
                if "provider" in own.get("model", {}):
                    own["model"] = _without(own["model"], _ENDPOINT_KEYS)
            elif layer["model"].get("base_url", now.get("base_url")) != now.get("base_url"):
                followed["model"] = _without(followed.get("model"), _KEY_KEYS)
            followed["model"] = model_table(followed.get("model"))
        own = merged(own, layer)
    if "fallback_providers" in own:
        followed.pop("fallback_model", None)
    followed |= _entries_in_use(merged(followed, own), own, default)
    moved: dict[str, str] = {}
    config = merged(moved_out(followed, (), moved), own)
    if not config.get("model"):
        config.pop("model", None)
    return Layered(config, own, moved)


def as_typed(value: Any, key: str = "") -> Any:
    """Settings as they were meant: a quoted number is a number, where Hermes needs one."""
    if isinstance(value, dict):
        if key in ("env", "headers", "extra_headers", "extra_body"):
            return value
        return {name: as_typed(inner, name) for name, inner in value.items()}
    if isinstance(value, list):
        return [as_typed(inner, key) for inner in value]
    if not isinstance(value, str):
        return value
    if key.endswith(_NUMBER_KEYS) and value.strip().isdecimal():
        return int(value)
    if key in _FLAG_KEYS and value.strip().lower() in ("true", "false"):
        return value.strip().lower() == "true"
    return value.strip() if key in ("provider", "default", "model", "mode", "key_env", *URL_KEYS) else value


def _entries_in_use(config: Tree, own: Tree, default: Tree) -> Tree:
    """The default profile's entries for the providers that this config names."""
    used: Tree = {}
    names = [choice.get("provider") for choice in (model_table(config.get("model")), *fallbacks(config))]
    for name in (*names, *table(own.get("providers"))):
        key, entry = named_entry(default, name) or (name, table(default.get("providers")).get(str(name)))
        if not entry or (key is None and named_entry(own, name)):
            continue
        if key is None:
            if entry not in used.setdefault("custom_providers", []):
                used["custom_providers"].append(entry)
            continue
        if (url := entry_url(table(own.get("providers")).get(key))) and url != entry_url(entry):
            entry = _without(entry, _ENDPOINT_KEYS)
        used.setdefault("providers", {})[key] = entry
    return used


def _provider(name: object) -> str:
    plain = plain_name(name).removeprefix("custom:")
    return CANONICAL.get(plain, plain or "auto")


def _without(value: Any, keys: tuple[str, ...]) -> Any:
    return (
        {key: inner for key, inner in value.items() if key not in keys} if isinstance(value, dict) else value
    )
