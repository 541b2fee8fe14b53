"""Mistakes in providers, fallbacks, pools and MCP servers, judged on a host's merged settings."""

import os
from collections.abc import Iterator

from fleet.errors import nearest, suggest
from fleet.hermes.catalog.installed import PROVIDER_PLUGINS
from fleet.hermes.catalog.model import variable_stem
from fleet.hermes.home import Home
from fleet.hermes.models.endpoints import entry_url, fallbacks, hostname, model_table, named_entry, plain_name
from fleet.hermes.models.layers import layered
from fleet.hermes.models.providers import BUILT_IN, CANONICAL, CUSTOM, ENTRY_KEYS, POOL_STRATEGIES, URL_KEYS
from fleet.inventory.model import Problem, Settings
from fleet.trees import MISSING, KeyPath, Tree, lookup, table

_MODEL_KEYS = (
    "default",
    "model",
    "provider",
    "base_url",
    "api_key",
    "key_env",
    "api_key_env",
    "api_mode",
    "auth_mode",
    "context_length",
    "max_tokens",
)
_MCP_KEYS = (
    "command",
    "args",
    "env",
    "url",
    "headers",
    "auth",
    "oauth",
    "timeout",
    "enabled",
    "tools",
    "transport",
)
_SLIP = 0.8  # how alike two keys must be for one to be a slip of the other

Mistake = tuple[KeyPath, str, str, bool]


def model_problems(settings: Settings, default: Tree, home: Home) -> Iterator[Problem]:
    result = layered(settings, default)
    config, own = result.config, result.own
    mistakes = (
        *_shapes(own),
        *_providers(config, own),
        *_choices(config, own, default, home),
        *_servers(own),
    )
    for path, what, fix, fatal in mistakes:
        setting = path[:1] if path[0] == "fallback_providers" else path  # a list is one value
        places = (
            place for place, layer in reversed(settings.hermes) if lookup(layer, setting) is not MISSING
        )
        yield Problem((*next(places, (*settings.place, "hermes")), *path), what, fix, fatal)


def _shapes(own: Tree) -> Iterator[Mistake]:
    for key in ("providers", "mcp_servers"):
        if key in own and not (
            isinstance(own[key], dict) and all(isinstance(e, dict) for e in own[key].values())
        ):
            yield (key,), "this must hold one table for each name", f"Write {key}.NAME.url = ...", True
    for name, strategy in table(own.get("credential_pool_strategies")).items():
        if strategy not in POOL_STRATEGIES:
            fix = suggest(str(strategy), POOL_STRATEGIES, f"Use one of {', '.join(POOL_STRATEGIES)}.")
            yield ("credential_pool_strategies", name), f"{strategy} is not a pool strategy", fix, True
    chain = own.get("fallback_providers", [])
    if not isinstance(chain, list) or not all(table(e).get("provider") and e.get("model") for e in chain):
        fix = 'Write fallback_providers = [{ provider = "NAME", model = "MODEL" }].'
        yield ("fallback_providers",), "each fallback needs a provider and a model", fix, True
    for path, choice in (
        (("model",), own.get("model")),
        *((("fallback_providers",), e) for e in fallbacks(own)),
    ):
        yield from _slips(path, choice, _MODEL_KEYS)
        url = str(table(choice).get("base_url") or "")
        if url and not hostname(url) and "${" not in url:
            yield (*path, "base_url"), "this URL has no scheme or host", 'Write "http://HOST:PORT/v1".', True


def _slips(
    path: KeyPath, entry: object, known: tuple[str, ...] | frozenset[str], warn: bool = False
) -> Iterator[Mistake]:
    for key in table(entry):
        if key in known:
            continue
        if match := nearest(key.lower(), known, _SLIP):
            yield (*path, key), "Hermes would drop this key without a word", f"Did you mean {match}?", True
        elif warn:
            yield (
                (*path, key),
                "fleet does not know this key; it is passed on",
                "Check that Hermes does.",
                False,
            )


def _providers(config: Tree, own: Tree) -> Iterator[Mistake]:
    for name, entry in table(own.get("providers")).items():
        path = ("providers", name)
        yield from _slips(path, entry, ENTRY_KEYS, warn=True)
        url = entry_url(lookup(config, path))
        if plain_name(name) in BUILT_IN:
            if any(key in table(entry) for key in URL_KEYS):
                yield path, f"Hermes would use its built-in {name} instead", f"Call it my-{name}.", True
        elif not url:
            yield (
                path,
                "this provider has no URL, so Hermes would drop it",
                'Add api = "https://HOST/v1".',
                True,
            )
        elif not hostname(url) and "${" not in url:
            yield path, "this provider's URL has no scheme or host", 'Write api = "https://HOST/v1".', True


def _choices(config: Tree, own: Tree, default: Tree, home: Home) -> Iterator[Mistake]:
    # What the default profile uses, or a plugin adds, exists even if it is newer than fleet.
    in_use = {
        plain_name(choice.get("provider"))
        for choice in (model_table(default.get("model")), *fallbacks(default))
    }
    declared = [*map(str, table(config.get("providers"))), *map(str, table(default.get("providers")))]
    known = {*CANONICAL, *CUSTOM, "auto", *in_use, *map(plain_name, table(own.get("providers")))}
    choices: list[tuple[KeyPath, Tree]] = [(("fallback_providers",), entry) for entry in fallbacks(own)]
    if "provider" in own.get("model", {}):
        choices.append((("model", "provider"), config["model"]))
    for path, choice in choices:
        name = plain_name(choice.get("provider"))
        if (named := named_entry(config, name)) and named[1].get("enabled") is False:
            yield path, f"the provider {name} has enabled = false", "Enable it, or choose another.", True
        if named or "${" in name or not name:
            continue
        if name in CUSTOM and not (choice.get("base_url") or home.default_env.get("CUSTOM_BASE_URL")):
            yield (
                path,
                f"the provider {name} needs a URL",
                'Add base_url = "http://HOST:PORT/v1" beside it.',
                True,
            )
        elif name == "openai" and name not in in_use:
            yield path, "Hermes has no provider called openai", "Did you mean openai-api?", True
        elif name not in known and not _is_newer_provider(name, home):
            fix = suggest(
                name, [*declared, *home.catalog.providers], f"Define it under hermes.providers.{name}."
            )
            yield path, f"{name} is neither a built-in provider nor one under providers", fix, True


def _is_newer_provider(name: str, home: Home) -> bool:
    """Where Hermes cannot be asked, a key that is named after the provider vouches for it."""
    if name in home.catalog.canonical or (home.root / PROVIDER_PLUGINS / name).is_dir():
        return True
    key = f"{variable_stem(name)}_API_KEY"
    return "providers" not in home.catalog.answers and (key in home.default_env or key in os.environ)


def _servers(own: Tree) -> Iterator[Mistake]:
    for name, server in table(own.get("mcp_servers")).items():
        path = ("mcp_servers", name)
        yield from _slips(path, server, (*_MCP_KEYS, "connect_timeout"))
        if (
            isinstance(server, dict)
            and server.get("enabled", True)
            and not (server.get("command") or server.get("url"))
        ):
            yield path, "this MCP server has neither a command nor a url", "Add one of them.", True
