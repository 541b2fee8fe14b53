"""What an inventory may not ask of Hermes, and what Hermes would drop without a word."""

import datetime
import functools
import math
from collections.abc import Iterator

from fleet.errors import FleetError, suggest
from fleet.hermes import hubs
from fleet.hermes.home import RESERVED_NAMES, Home
from fleet.hermes.target import ENV_NAMES
from fleet.inventory.model import Problem, Settings
from fleet.trees import KeyPath, Tree, lookup, merged, scalars

_INVENTORY_KEY = dict(zip(ENV_NAMES, (None, "address", "user", "port", "key", "cwd", "timeout"), strict=True))
_TARGET_VARIABLES = {variable: key for key, variable in ENV_NAMES.items()}
_FIXED_VARIABLES = frozenset({*_TARGET_VARIABLES, "PATH", "HERMES_HOME", "HERMES_MANAGED_DIR"})
_TABLES = ("agent", "approvals", "platform_toolsets", "credential_pool_strategies")
_TOOLSET_LISTS = (("toolsets",), ("hermes", "platform_toolsets"), ("hermes", "agent", "disabled_toolsets"))
_APPROVAL_MODES = ("manual", "smart", "off")
_MODEL_SECTIONS = frozenset(
    {"model", "providers", "fallback_providers", "credential_pool_strategies", "mcp_servers"}
)


def decides_target(variable: str) -> bool:
    return variable.upper() in _FIXED_VARIABLES


class HermesRules:
    """The inventory's Rules, for Hermes."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._checked: set[tuple[KeyPath, ...]] = set()
        self._toolset_places: dict[str, KeyPath] = {}  # where each name first appears
        self._toolsets_checked: set[str] = set()

    def check_name(self, name: str) -> str | None:
        return f"Hermes reserves the profile name {name}" if name in RESERVED_NAMES else None

    def advice_on_key(self, key: str) -> str | None:
        if key in (
            "model",
            "providers",
            "fallback_providers",
            "mcp_servers",
            "agent",
            "approvals",
            "plugins",
        ):
            return f"Settings for config.yaml go under hermes: hermes.{key}."
        return None

    def check_table(self, place: KeyPath, table: Tree) -> Iterator[Problem]:
        for key in ("env", "secrets"):
            for name in filter(decides_target, table.get(key, ())):
                yield _target_problem((*place, key, name), _TARGET_VARIABLES.get(name.upper()))
        if table.keys() & {"env", "hermes", "secrets"}:
            yield from _setting_problems(place, table)
        if place[0] == "hubs":
            yield from hubs.toolset_problems(place, table)
        for path in _TOOLSET_LISTS:
            for _, name in scalars(lookup(table, path, [])):
                self._toolset_places.setdefault(str(name), (*place, *path))

    def hub_settings(self, table: Tree) -> Tree:
        return hubs.needed_settings(table)

    def check_settings(self, settings: Settings) -> Iterator[Problem]:
        if self._toolset_places:
            yield from self._toolset_problems(settings)
        yield from self._model_problems(settings)

    def _toolset_problems(self, settings: Settings) -> Iterator[Problem]:
        from fleet.hermes.toolsets import meant_toolset, names_in, unknown_toolsets

        config = functools.reduce(merged, (layer for _, layer in settings.hermes), dict[str, object]())
        table = {"toolsets": settings.toolsets, "hermes": config}
        names = names_in([lookup(table, path, []) for path in _TOOLSET_LISTS])
        # fleet's own table comes first, so that Hermes is asked only about a name that is not in it.
        doubtful = [name for name in unknown_toolsets(names, config) if name not in self._toolsets_checked]
        if not doubtful:
            return
        has_plugins = bool(lookup(config, ("plugins", "enabled"), None))
        for name in unknown_toolsets(doubtful, config, self._home.catalog):
            self._toolsets_checked.add(name)
            place, what = self._toolset_places[name], f"Hermes has no toolset called {name}"
            if meant := meant_toolset(name, self._home.catalog):
                yield Problem(place, what, f"Did you mean {meant}?", fatal=not has_plugins)
            elif not has_plugins:
                yield Problem(
                    place, what, "If a plugin adds it, name that in hermes.plugins.enabled.", fatal=False
                )

    def _model_problems(self, settings: Settings) -> Iterator[Problem]:
        places = tuple(place for place, layer in settings.hermes if _MODEL_SECTIONS & layer.keys())
        if not places or places in self._checked:
            return
        self._checked.add(places)
        from fleet.hermes.models.rules import model_problems

        try:
            default = self._home.default_config
        except FleetError:
            return  # the commands that need the default profile say what is wrong with it
        yield from model_problems(settings, default, self._home)


def _setting_problems(place: KeyPath, table: Tree) -> Iterator[Problem]:
    from fleet.formats.env_file import CANNOT_HOLD, can_hold
    from fleet.hermes.secrets import is_literal_secret, is_variable_name, literal_secrets

    for name, value in table.get("env", {}).items():
        if is_literal_secret((name,), value):
            fix = f'Put {name}=... in the default profile\'s .env, and write secrets = ["{name}"].'
            yield Problem((*place, "env", name), "this looks like a secret; the inventory holds none", fix)
        elif value.endswith("\\") and not can_hold(value):
            yield Problem(
                (*place, "env", name), f"it {CANNOT_HOLD}", "Hermes cannot read that from .env. Change it."
            )
    hermes = table.get("hermes", {})
    mode = lookup(hermes, ("approvals", "mode"), False)  # Hermes takes false for off
    if mode is not False and str(mode).strip().lower() not in _APPROVAL_MODES:
        fix = suggest(str(mode).lower(), _APPROVAL_MODES, f"Use one of {', '.join(_APPROVAL_MODES)}.")
        yield Problem((*place, "hermes", "approvals", "mode"), f"{mode} is not a mode of approval", fix)
    for key, value in hermes.items():
        here = (*place, "hermes", key)
        if key == "terminal" and isinstance(value, dict):
            fixed = [name for name in value if name.lower() in (*ENV_NAMES, "env_type", "persistent_shell")]
            yield from (_target_problem((*here, name), name) for name in fixed)
        elif key.lower() == "terminal" or decides_target(key):  # Hermes exports top-level scalars
            yield _target_problem(here, None)
        elif key == "_config_version":
            yield Problem(here, "Hermes sets this itself", "Remove it.")
        elif "." in key:
            yield Problem(
                here, "the quotes make this one key, which Hermes would ignore", f"Write {key} unquoted."
            )
        elif key == "model" and not isinstance(value, str | dict):
            yield Problem(
                here, "this must be a name or a table", 'Write model = { provider = "...", default = "..." }.'
            )
        elif key in _TABLES and not isinstance(value, dict):
            yield Problem(here, "this must be a table", f"Write {key}.NAME = value.")
    for path in literal_secrets(hermes):
        fix = 'Put NAME=... in the default profile\'s .env, and write key_env = "NAME" or "${NAME}".'
        yield Problem((*place, "hermes", *path), "this looks like a secret; the inventory holds none", fix)
    # A password can pass for a variable's name, but seldom for one in capitals.
    if not all(
        is_variable_name(name) and (source == name or source.isupper())
        for name, source in table.get("secrets", {}).items()
    ):
        yield Problem(
            (*place, "secrets"),
            "one of these looks like a key",
            "Give the variables' names, in capitals, not their values.",
        )
    for path, value in scalars(hermes):
        here = (*place, "hermes", *path)
        if path[-2:] == ("model", "openai_runtime") and value != "auto":
            yield Problem(here, "this would run the agent's commands on this machine", "Remove it.")
        elif path[-1] in ("key_env", "api_key_env", "keyEnv", "apiKeyEnv") and not is_variable_name(
            str(value).strip()
        ):
            yield Problem(
                here, "this must be a variable's name", "Write the name alone, without $ or the key."
            )
        elif isinstance(value, datetime.date | datetime.time) or (
            isinstance(value, float) and math.isnan(value)
        ):
            yield Problem(here, "config.yaml has no place for a value of this type", "Put it in quotes.")


def _target_problem(place: KeyPath, terminal_key: str | None) -> Problem:
    instead = _INVENTORY_KEY.get(terminal_key or "")
    fix = f"Set {instead} on the host instead." if instead else "Remove it; fleet sets it."
    return Problem(place, "this decides the target, the machine that Hermes works on", fix)
