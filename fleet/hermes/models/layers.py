"""Layer the inventory's `hermes` tables over what follows the default profile."""

from dataclasses import dataclass
from typing import Any

from fleet.hermes.catalog.model import SHIPPED, Catalog
from fleet.hermes.models import following
from fleet.hermes.models.endpoints import (
    choices,
    entry_url,
    model_name,
    model_table,
    named_entry,
    plain_name,
    respelt,
)
from fleet.hermes.models.following import without
from fleet.hermes.models.providers import CANONICAL, CUSTOM, KEY_KEYS, URL_KEYS
from fleet.hermes.secrets import moved_out
from fleet.hermes.toolsets import DEFAULT_TOOLSETS, PLATFORM_TOOLSETS, names_in
from fleet.inventory.model import Settings
from fleet.trees import Tree, lookup, merged, table, with_value

_ENDPOINT_KEYS = (*URL_KEYS, "api_base", "api_mode", *KEY_KEYS)
_LIMIT_KEYS = ("context_length", "max_tokens")  # they hold for one model at one server
_NUMBER_KEYS = ("max_turns", "api_max_retries", "context_length", "max_tokens", "timeout", "_timeout_seconds")
_FLAG_KEYS = ("hard_stop_enabled", "discover_models", "enabled")


@dataclass(frozen=True, slots=True)
class Layered:
    """A host's settings for config.yaml, with all layers merged."""

    config: Tree  # everything
    own: Tree  # what the inventory itself sets
    moved_secrets: dict[str, str]
    toolsets: list[str] | None  # as the inventory sets them
    redirects_provider: bool  # a layer gave model.base_url to a provider that it inherited


def layered(settings: Settings, default: Tree, catalog: Catalog = SHIPPED) -> Layered:
    own: Tree = {}
    followed = following.main_models(default)
    redirects_provider = False
    for _, raw in settings.hermes:
        layer = as_typed(raw)
        if "model" in layer:
            layer["model"] = _with_default(model_table(layer["model"]))
            inherited = model_table(followed.get("model")) | own.get("model", {})
            if _changes_provider(layer["model"], inherited):
                redirects_provider = False
            elif "base_url" in layer["model"]:
                redirects_provider = True
            followed["model"], own["model"] = _below(
                layer["model"], model_table(followed.get("model")), own.get("model", {})
            )
        for name, entry in table(layer.get("providers")).items():
            layer["providers"][name] = respelt(entry)
            below = lookup(own, ("providers", name))
            if entry_url(entry) and entry_url(below):  # one URL, under any of its names
                own = with_value(own, ("providers", name), without(below, URL_KEYS))
        own = merged(own, layer)
    if "fallback_providers" in own:
        followed.pop("fallback_model", None)
    # A host that was given another server, perhaps a private one, sends no side task to the default's.
    model = model_table(followed.get("model")) | own.get("model", {})
    usual_model = model_table(default.get("model"))
    is_at_usual_place = _place_of(model, own, default) == _place_of(usual_model, default)
    if is_at_usual_place:
        followed |= following.side_models(default, own)
    if own and not (is_at_usual_place and model_name(model) == model_name(usual_model)):
        followed["model"] = without(model_table(followed.get("model")), _LIMIT_KEYS)
    toolsets = settings.toolsets
    if toolsets is None:
        toolsets = lookup(own, (PLATFORM_TOOLSETS, "cli"), None)
    followed |= following.tool_sections(
        default, names_in(DEFAULT_TOOLSETS if toolsets is None else toolsets), catalog
    )
    followed |= following.declined_metrics(default)
    for _ in range(2):  # the section of moa names further providers
        followed |= following.provider_sections(default, merged(followed, own), catalog)
    followed |= _entries_in_use(merged(followed, own), own, default)
    moved: dict[str, str] = {}
    config = _with_keys_hermes_reads(merged(moved_out(followed, (), moved), own))
    if not config.get("model"):
        config.pop("model", None)
    return Layered(config, own, moved, toolsets, redirects_provider)


def _below(layer: Tree, followed: Tree, own: Tree) -> tuple[Tree, Tree]:
    """What `layer` may inherit of the model's settings: no endpoint or key of another provider."""
    now = followed | own
    if _changes_provider(layer, now):
        followed = without(followed, _ENDPOINT_KEYS)
        # A bare base_url waits for a custom provider.
        if "provider" in own or _provider(layer["provider"]) not in CUSTOM:
            own = without(own, _ENDPOINT_KEYS)
    if "base_url" in layer:
        server = _server(layer["base_url"])
        followed = followed if server == _server(now.get("base_url")) else without(followed, KEY_KEYS)
        own = own if server == _server(own.get("base_url", layer["base_url"])) else without(own, KEY_KEYS)
    return followed, own


def _changes_provider(layer: Tree, inherited: Tree) -> bool:
    return "provider" in layer and _provider(layer["provider"]) != _provider(inherited.get("provider"))


def _with_default(model: Tree) -> Tree:
    """Hermes takes the name from `model` too, but an inherited `default` would outrank it."""
    return {"default": model["model"]} | without(model, ("model",)) if "model" in model else model


def _place_of(model: Tree, *configs: Tree) -> tuple[str, str, str]:
    """The provider and its server, as the model states them and as the first of `configs` with a URL does."""
    entries = filter(None, (named_entry(config, model.get("provider")) for config in configs))
    url = next((entry_url(entry) for _, entry in entries), "")
    return _provider(model.get("provider")), _server(model.get("base_url") or ""), _server(url)


def _server(url: object) -> str:
    return str(url).partition("://")[2].partition("/")[0].lower()


def _with_keys_hermes_reads(config: Tree) -> Tree:
    """Hermes 0.19 ignores key_env on a bare custom model, and api_key_env on a provider."""
    model = table(config.get("model"))
    if (
        model.get("key_env")
        and "api_key" not in model
        and model.get("base_url")
        and _provider(model.get("provider")) in (*CUSTOM, "auto")
    ):
        config = with_value(config, ("model", "api_key"), f"${{{model['key_env']}}}")
    for name, entry in table(config.get("providers")).items():
        if "api_key_env" in table(entry) and "key_env" not in entry:
            config = with_value(config, ("providers", name, "key_env"), entry["api_key_env"])
    return config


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
    if key == "api_key":
        return value.replace("${env:", "${")  # Hermes 0.19 reads only the short form here
    if key.endswith(_NUMBER_KEYS) and value.strip().isdecimal():
        return int(value)
    if key in _FLAG_KEYS and value.strip().lower() in ("true", "false"):
        return value.strip().lower() == "true"
    return value.strip() if key in ("provider", "default", "model", "mode", "key_env", *URL_KEYS) else value


def _entries_in_use(config: Tree, own: Tree, default: Tree) -> Tree:
    """The default profile's entries for the providers that this config names."""
    used: Tree = {}
    names = [choice.get("provider") for _, choice in choices(config)]
    for name in (*names, *table(own.get("providers"))):
        key, entry = named_entry(default, name) or (name, table(default.get("providers")).get(str(name)))
        if not entry or (key is None and named_entry(own, name)):
            continue
        if key is None:
            if entry not in used.setdefault("custom_providers", []):
                used["custom_providers"].append(entry)
            continue
        if (url := entry_url(table(own.get("providers")).get(key))) and url != entry_url(entry):
            entry = without(entry, _ENDPOINT_KEYS)
        if lookup(own, ("providers", key, "api_key"), None):  # an inherited key_env would outrank it
            entry = without(entry, ("key_env", "api_key_env"))
        used.setdefault("providers", {})[key] = entry
    return used


def _provider(name: object) -> str:
    plain = plain_name(name).removeprefix("custom:")
    return CANONICAL.get(plain, plain or "auto")
