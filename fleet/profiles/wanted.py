"""What a host's profile should hold."""

import os
from collections import ChainMap
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from fleet import files
from fleet.causes import Cause
from fleet.findings import Finding, Fix, warning
from fleet.formats import env_file
from fleet.hermes.home import ENV, Home
from fleet.hermes.models.endpoints import REFERENCE, Endpoint, endpoints
from fleet.hermes.models.layers import Layered, layered
from fleet.hermes.models.logins import has_login
from fleet.hermes.rules import decides_target
from fleet.hermes.secrets import may_come_unasked
from fleet.hermes.target import ENV_NAMES, Target
from fleet.inventory.model import Host
from fleet.ssh.programs import LAUNCHER_FOLDER
from fleet.trees import MISSING, KeyPath, Tree, leaves, lookup, scalars

HINT = ("agent", "environment_hint")
HINT_START = "Your terminal and file tools work over SSH on the host "
_TOOLSETS = ["terminal", "file", "web"]


class Want(NamedTuple):
    """The value that one key should have."""

    value: Any  # MISSING for a secret that was not found: whatever the profile has stays
    explicit: bool  # set by the inventory, and not by a built-in default or the default profile
    secret: bool = False


Wants = dict[KeyPath, Want]


@dataclass(frozen=True, slots=True)
class Shared:
    """The part that hosts with the same `hermes` tables have in common."""

    layers: Layered
    config: Wants
    named_variables: tuple[str, ...]


class Wanted:
    """Works out each host's wanted keys from the inventory and the default profile."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._shared: dict[tuple[KeyPath, ...], Shared] = {}
        self._sources = ChainMap({k: v for k, v in home.default_env.items() if v}, dict(os.environ))

    def shared(self, host: Host) -> Shared:
        key = tuple(place for place, _ in host.settings.hermes)
        if key not in self._shared:
            layers = layered(host.settings, self._home.default_config)
            config = {
                path: Want(value, lookup(layers.own, path) is not MISSING)
                for path, value in setting_leaves(layers.config)
            }
            self._shared[key] = Shared(layers, config, _named_variables(layers.own))
        return self._shared[key]

    def config(self, host: Host, target: Target) -> Wants:
        settings, shared = host.settings, self.shared(host)
        wants: Wants = {("terminal", key): want for key, want in terminal_wants(host, target).items()}
        wants["terminal", "persistent_shell"] = Want(True, False)
        wants["platform_toolsets", "cli"] = Want(_TOOLSETS, False)
        wants["approvals", "mode"] = Want("manual", False)
        wants |= shared.config
        if settings.toolsets is not None:
            wants["platform_toolsets", "cli"] = Want(settings.toolsets, True)
        extra = lookup(shared.layers.own, HINT, "")
        wants[HINT] = Want(_hint(host, str(extra)), bool(settings.notes or extra))
        return wants

    def env(
        self, host: Host, target: Target, config: Tree, present: Mapping[str, str]
    ) -> tuple[Wants, list[Finding]]:
        """`config` is the profile's once merged, since the model that it really uses decides the keys."""
        wants = {
            ENV_NAMES[key]: Want(str(want.value), want.explicit)
            for key, want in terminal_wants(host, target).items()
        }
        wants["HERMES_YOLO_MODE"] = Want("0", False)
        wants |= {name: Want(value, True) for name, value in host.settings.env.items()}
        shared = self.shared(host)
        sources = ChainMap(shared.layers.moved_secrets, host.settings.env, self._sources)
        findings = []
        for name, needed in self._secret_names(host, config, sources, present).items():
            asked = name in host.settings.secrets
            if (name in wants and not asked) or decides_target(name):
                continue
            allowed = asked or may_come_unasked(name)
            value = sources.get(name, "").strip() if allowed else ""
            usable = bool(value) and env_file.can_hold(value)
            wants[name] = Want(value if usable else MISSING, asked, secret=True)
            if not usable and (needed or value):
                findings.append(self._missing(name, allowed, bool(value), bool(present.get(name))))
        return {(name,): want for name, want in wants.items()}, findings

    def _secret_names(
        self, host: Host, config: Tree, sources: ChainMap[str, str], present: Mapping[str, str]
    ) -> dict[str, bool]:
        """Each variable to copy, and whether its absence is worth a word."""
        names = dict.fromkeys((*host.settings.secrets, *self.shared(host).named_variables), True)
        names |= dict.fromkeys(
            _references([config.get(key) for key in ("model", "fallback_providers", "fallback_model")]), True
        )
        # With no provider named, the key that the default profile has decides, not a stray export.
        deciding = (
            self._home.default_env
            if any(name.endswith("_API_KEY") for name in self._home.default_env)
            else sources
        )
        for endpoint in endpoints(config, ChainMap(host.settings.env, deciding)):
            names |= dict.fromkeys(_references(endpoint.entry), True)
            if endpoint.url_variable and self._url_comes_along(host, endpoint):
                names.setdefault(endpoint.url_variable, False)
            if endpoint.key_names:
                tried = (
                    name for source in (sources, present) for name in endpoint.key_names if source.get(name)
                )
                name = next(tried, endpoint.key_names[0])
                needed = endpoint.needs_key and (
                    name in sources or not has_login(self._home.root, endpoint.provider)
                )
                names[name] = names.get(name, False) or needed
        return names

    def _url_comes_along(self, host: Host, endpoint: Endpoint) -> bool:
        """A variable that redirects a provider comes from where its key does, not from a stray export."""
        default = self._home.default_env
        if endpoint.kind == "custom":
            return endpoint.url_variable in default and not lookup(
                self.shared(host).layers.own, ("model", "base_url"), None
            )
        key_is_in_default = any(map(default.get, endpoint.key_names))
        return endpoint.url_variable in default or not key_is_in_default

    def _missing(self, name: str, allowed: bool, found: bool, kept: bool) -> Finding:
        source = files.tilde(self._home.root / ENV)
        tail = " The profile keeps the value it has." if kept else ""
        if not allowed:
            return warning(
                Cause.SECRET_MISSING,
                f"fleet never copies {name} unasked.{tail}",
                Fix(f'Add secrets = ["{name}"].'),
            )
        if found:
            detail = f"{name} holds ${{ or a line break, which a profile's .env cannot carry.{tail}"
            return warning(Cause.SECRET_MISSING, detail, Fix(f"Give it another value in {source}."))
        detail = f"{name} is not in {source} or the environment.{tail}"
        return warning(
            Cause.SECRET_MISSING, detail, Fix(f"Add {name}=... to {source}, then run", "fleet sync")
        )


def launcher_path(folder: Path) -> str:
    return f"{folder}/{LAUNCHER_FOLDER}:${{PATH}}"


def setting_leaves(config: Tree) -> list[tuple[KeyPath, Any]]:
    """The units that fleet owns. Hermes rewrites `model` as a whole, so it is one."""
    rest = leaves({key: value for key, value in config.items() if key != "model"})
    return [
        *([(("model",), config["model"])] if "model" in config else []),
        *(leaf for leaf in rest if leaf[1] != {} or len(leaf[0]) > 1),
    ]


def terminal_wants(host: Host, target: Target) -> dict[str, Want]:
    cwd, timeout = host.settings.cwd, host.settings.timeout
    machine = {key: Want(value, True) for key, value in target.machine().items()}
    return machine | {
        "cwd": Want(cwd or "~", cwd is not None),
        "timeout": Want(timeout or 180, timeout is not None),
    }


def _hint(host: Host, extra: str) -> str:
    groups = host.settings.groups
    lines = [
        f'{HINT_START}"{host.name}"' + (f" (groups: {', '.join(groups)})." if groups else "."),
        "Always use absolute paths: relative and ~/ paths would be resolved on another machine.",
    ]
    if host.settings.notes:
        # Hermes expands ${VAR} in every string, and has no escape for it.
        lines += ["Notes on this host:", host.settings.notes.replace("\r\n", "\n").replace("${", "$ {")]
    return "\n".join(filter(None, [*lines, extra]))


def _references(value: Any) -> list[str]:
    return [name for _, text in scalars(value) if isinstance(text, str) for name in REFERENCE.findall(text)]


def _named_variables(own: Tree) -> tuple[str, ...]:
    named = (str(value) for path, value in scalars(own) if path and path[-1] in ("key_env", "api_key_env"))
    # Hermes finds these in every environment, and a copy would go stale.
    ambient = ("HOME", "USER", "LOGNAME", "PWD", "SHELL", "TMPDIR", "LANG", "SSH_AUTH_SOCK")
    return tuple(name for name in (*named, *_references(own)) if name not in ambient)
