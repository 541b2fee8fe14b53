"""Which endpoint, key and model a config comes to, following Hermes's own resolution."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import urlsplit

from fleet.hermes.catalog.model import Catalog, variable_stem
from fleet.hermes.models.providers import (
    BUILT_IN,
    CAMEL_CASE,
    CHAT,
    CUSTOM,
    MESSAGES,
    RESPONSES,
    URL_KEYS,
    Provider,
)
from fleet.trees import Tree, lookup, table

# ${NAME} or ${env:NAME}. Hermes fills in ${userHome} and its like by itself.
REFERENCE = re.compile(
    r"\$\{(?!(?:userHome|workspaceFolder|workspaceFolderBasename|pathSeparator)\})"
    r"(?:env:)?([A-Za-z_][A-Za-z0-9_]*)\}"
)
PROVIDER_VARIABLE = "HERMES_INFERENCE_PROVIDER"
_SIDE_SECTIONS = ("auxiliary", "delegation", "moa")


@dataclass(frozen=True, slots=True)
class Endpoint:
    """Where the requests for one model go, and with which key."""

    role: str  # "model", "fallback 1", or a place such as "auxiliary.vision"
    provider: str
    model: str
    kind: str = "unknown"  # "custom", "built-in" or "oauth"
    url: str = ""
    transport: str = CHAT
    inline_key: str = field(default="", repr=False)
    key_names: tuple[str, ...] = ()  # the first that is set is used
    needs_key: bool = False
    url_variable: str = ""
    entry: Tree = field(default_factory=dict, repr=False)  # the custom provider's settings
    context_length: int | None = None
    choice: Tree = field(default_factory=dict, repr=False)  # the settings that chose it


def model_table(value: Any) -> Tree:
    return {"default": value} if isinstance(value, str) and value else table(value)


def model_name(model: Tree) -> Any:
    return model.get("default") or model.get("model")


def key_variable(settings: Tree) -> str:
    """The variable that a model or a provider names for its key, if it does."""
    return str(settings.get("key_env") or settings.get("api_key_env") or "").strip()


def fallbacks(config: Tree) -> list[Tree]:
    groups = (config.get(key) for key in ("fallback_providers", "fallback_model"))
    return [
        table(entry)
        for group in groups
        for entry in (group if isinstance(group, list) else [group])
        if table(entry)
    ]


def choices(config: Tree) -> Iterator[tuple[str, Tree]]:
    """Every place that chooses a model, with its role."""
    model = model_table(config.get("model"))
    name = model_name(model)
    if name or model.get("provider"):
        yield "model", {**model, "model": name}
    for number, entry in enumerate(fallbacks(config), 1):
        yield f"fallback {number}", entry
    for section in _SIDE_SECTIONS:
        yield from _side_choices(section, config.get(section))


def _side_choices(place: str, value: Any) -> Iterator[tuple[str, Tree]]:
    """A task with no provider or URL of its own uses the main model's."""
    if isinstance(value, list):
        for inner in value:
            yield from _side_choices(place, inner)
    elif isinstance(value, dict):
        if value.get("base_url") or plain_name(value.get("provider")) not in ("", "auto", "main"):
            yield place, value
        for key, inner in value.items():
            if key not in ("extra_body", "request_overrides"):
                yield from _side_choices(f"{place}.{key}", inner)


def respelt(entry: Any) -> Any:
    """A custom provider's settings, in the spelling that every part of Hermes reads."""
    if not isinstance(entry, dict):
        return entry
    others = {CAMEL_CASE[key]: value for key, value in entry.items() if key in CAMEL_CASE}
    return others | {key: value for key, value in entry.items() if key not in CAMEL_CASE}


def entry_url(entry: Any) -> str:
    return next((str(entry[key]).strip() for key in (*URL_KEYS, "baseUrl") if table(entry).get(key)), "")


def plain_name(name: object) -> str:
    return str(name or "").strip().lower().replace(" ", "-")


def named_entry(config: Tree, provider: object) -> tuple[str | None, Tree] | None:
    """The custom provider of this name, with its key under `providers`; None for the older list."""
    if plain_name(provider) in BUILT_IN:
        return None
    wanted = plain_name(provider).removeprefix("custom:")
    older = config.get("custom_providers")
    entries = [
        *table(config.get("providers")).items(),
        *((None, e) for e in (older if isinstance(older, list) else [])),
    ]
    for key, entry in entries:
        if wanted and entry_url(entry) and wanted in (plain_name(key), plain_name(entry.get("name"))):
            return key, respelt(entry)
    return None


def hostname(url: str) -> str:
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""


def endpoints(config: Tree, env: Mapping[str, str], catalog: Catalog) -> list[Endpoint]:
    """The model's endpoint, if there is a model, then each fallback's."""
    main = (pair for pair in choices(config) if not pair[0].startswith(_SIDE_SECTIONS))
    return [_resolve(role, choice, config, env, catalog) for role, choice in main]


def side_endpoints(config: Tree, env: Mapping[str, str], catalog: Catalog) -> list[Endpoint]:
    """Those of side tasks and subagents."""
    side = (pair for pair in choices(config) if pair[0].startswith(_SIDE_SECTIONS))
    return [_resolve(role, choice, config, env, catalog) for role, choice in side]


def expanded(value: Any, env: Mapping[str, str]) -> Any:
    if isinstance(value, str):
        return REFERENCE.sub(lambda match: env.get(match[1], match[0]), value)
    if isinstance(value, dict):
        return {key: expanded(inner, env) for key, inner in value.items()}
    return [expanded(inner, env) for inner in value] if isinstance(value, list) else value


def _resolve(role: str, choice: Tree, config: Tree, env: Mapping[str, str], catalog: Catalog) -> Endpoint:
    provider = plain_name(choice.get("provider") or env.get(PROVIDER_VARIABLE)) or "auto"
    own_url = str(choice.get("base_url") or "").strip()
    named = None if provider in catalog.providers else named_entry(config, provider)
    entry = named[1] if named else {}
    model = str(choice.get("model") or entry.get("default_model") or entry.get("model") or "")
    lengths = (
        choice.get("context_length"),
        lookup(entry, ("models", model, "context_length")),
        entry.get("context_length"),
    )
    found = Endpoint(
        role,
        provider,
        model,
        entry=entry,
        choice=choice,
        context_length=next((n for n in lengths if isinstance(n, int)), None),
    )
    if named:
        url = own_url if own_url and role != "model" else entry_url(entry)
        found = _custom(
            found, url, {**entry, **choice} if role != "model" else {**entry, "api_key_env": None}
        )
    elif provider in CUSTOM or (
        provider == "auto" and own_url and not _vendor_keys(own_url, known_only=True)
    ):
        source = {"api_key": choice.get("api_key") or choice.get("api")} if role == "model" else choice
        found = _custom(found, (role == "model" and env.get("CUSTOM_BASE_URL")) or own_url, source)
        found = replace(found, url_variable="CUSTOM_BASE_URL" if role == "model" else "")
    else:
        name = (
            _chosen_by_key(env, catalog) if provider == "auto" else catalog.canonical.get(provider, provider)
        )
        found = _built_in(replace(found, provider=name), own_url, env, catalog)
    stated = (entry if named else choice).get("api_mode") or entry.get("transport")
    return replace(found, url=found.url.rstrip("/"), transport=str(stated or _transport(found)))


def _custom(found: Endpoint, url: str, source: Tree) -> Endpoint:
    named = key_variable(source)
    inline = str(source.get("api_key") or "")
    names = (named,) if named else () if inline else _vendor_keys(url)
    needs_key = bool(named or inline or _vendor_keys(url, known_only=True))
    return replace(found, kind="custom", url=url, inline_key=inline, key_names=names, needs_key=needs_key)


def _built_in(found: Endpoint, own_url: str, env: Mapping[str, str], catalog: Catalog) -> Endpoint:
    choice, stem = found.choice, variable_stem(found.provider)
    # Where Hermes could not be asked about a provider, the usual names are the best guess.
    guess = Provider(keys=(f"{stem}_API_KEY",), url_variable=f"{stem}_BASE_URL", key_optional=True)
    provider = catalog.providers.get(found.provider, guess)
    if provider.oauth:
        return replace(found, kind="oauth")
    primary = found.role == "model"
    # For these two, Hermes ignores a base_url that looks left over from another provider.
    leftover = found.provider == "openrouter" or (
        found.provider == "anthropic"
        and not re.search(r"\.(anthropic|claude|azure)\.com\b|/anthropic\b", own_url)
    )
    url = ("" if primary and leftover else own_url) or env.get(provider.url_variable) or provider.url
    named = key_variable(choice)
    keys = provider.keys
    if found.provider == "anthropic" and "azure.com" in own_url:
        keys = ("AZURE_ANTHROPIC_KEY", *keys)
    if (
        found.provider == "openrouter"
        and choice.get("provider")
        and not env.get(keys[1], "").startswith("sk-or-")
    ):
        keys = keys[:1]  # Hermes would fall back on OpenAI's own key
    if named:
        keys = tuple(dict.fromkeys((named, *(keys if primary else ()))))
    return replace(
        found,
        kind="unknown" if provider is guess else "built-in",
        url=url if provider.url else "",
        inline_key="" if primary else str(choice.get("api_key") or ""),
        key_names=keys,
        needs_key=bool(provider.keys) and not provider.key_optional and choice.get("auth_mode") != "entra_id",
        url_variable=provider.url_variable,
    )


def _chosen_by_key(env: Mapping[str, str], catalog: Catalog) -> str:
    """With no provider named, Hermes takes the first whose key is set."""
    for name, entry in catalog.providers.items():
        if not entry.key_optional and any(map(env.get, entry.keys)):
            return name
    if any(map(env.get, ("AWS_ACCESS_KEY_ID", "AWS_BEARER_TOKEN_BEDROCK", "AWS_PROFILE"))):
        return "bedrock"
    return "openrouter"


def _vendor_keys(url: str, known_only: bool = False) -> tuple[str, ...]:
    """The variable that Hermes tries for a URL with no key of its own: api.acme.com gets ACME_API_KEY."""
    labels = hostname(url).split(".")
    if len(labels) < 2 or not labels[-1].isalpha() or not labels[-2][:1].isalpha():
        return ()
    name = re.sub(r"\W", "_", labels[-2]).upper() + "_API_KEY"
    domain = ".".join(labels[-2:])
    if domain in ("openai.com", "openrouter.ai", "anthropic.com"):
        return (name,)
    lookalike = labels[-2] in ("openai", "openrouter", "ollama") and domain != "ollama.com"
    return () if known_only or lookalike else (name,)


def _transport(found: Endpoint) -> str:
    host = hostname(found.url)
    if (
        found.provider == "anthropic"
        or host == "api.anthropic.com"
        or re.search(r"/anthropic(/v1)?/?$", found.url)
    ):
        return MESSAGES
    return RESPONSES if host in ("api.openai.com", "api.x.ai") else CHAT
