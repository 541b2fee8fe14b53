"""Which variables a profile needs, and their values. None of it depends on a machine."""

import os
from collections import ChainMap
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from fleet import files
from fleet.causes import Cause
from fleet.findings import Finding, Fix, warning
from fleet.formats import env_file
from fleet.hermes import vaults
from fleet.hermes.home import ENV, Home
from fleet.hermes.models import variables
from fleet.hermes.models.endpoints import Endpoint, endpoints, hostname, key_variable, side_endpoints
from fleet.hermes.models.layers import Layered
from fleet.hermes.models.logins import may_have_login
from fleet.hermes.rules import decides_target
from fleet.hermes.secrets import may_come_unasked
from fleet.inventory.model import Settings
from fleet.trees import Tree, table


class NoModelKey(Finding):
    """The main model has no key at all. A sync goes on, but no chat can start."""


def failures_among(findings: Iterable[Finding]) -> list[Finding]:
    """Those warnings of a sync that must fail a check."""
    return [Finding(f.cause, f.detail, f.fix) for f in findings if isinstance(f, NoModelKey)]


@dataclass(slots=True)
class Need:
    """Why a profile needs one variable."""

    source: str  # its name in the default profile's .env
    warn_if_absent: bool = False
    vital: bool = False  # the main model cannot do without it
    allowed: bool = False  # even if it is one that fleet never copies unasked
    withheld: bool = False  # it is for another server than the one that it would go to


@dataclass(slots=True)
class Copied:
    """The variables to copy. One that was not found has None, and keeps the value that the profile has."""

    values: dict[str, str | None] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)


class KeySources:
    """The variables that there are to copy from."""

    def __init__(self, home: Home) -> None:
        vault_login = env_file.expanded_values(files.read_text(home.root / vaults.LOGIN_FILE) or "")
        self.default = vault_login | {name: value for name, value in home.default_env.items() if value}
        self.shell = dict(os.environ)


class Keys:
    """Finds the variables of the profiles that have these settings."""

    def __init__(self, home: Home, found: KeySources, settings: Settings, layers: Layered) -> None:
        self._home, self._settings, self._layers = home, settings, layers
        self._default = found.default
        self._sources = ChainMap(layers.moved_secrets, settings.env, found.default, found.shell)
        self._available = self._set_on_purpose()

    def to_copy(self, config: Tree, present: Mapping[str, str]) -> Copied:
        """`config` is the profile's once merged, since the model that it really uses decides the keys."""
        copied = Copied()
        for name, need in self._needs(config, present).items():
            if name in self._settings.env and name not in self._settings.secrets:
                continue
            if need.withheld:
                if need.warn_if_absent and present.get(name, "") in ("", self._sources.get(name)):
                    copied.findings.append(_withheld(name))
                continue
            allowed = need.allowed or may_come_unasked(name)
            value = self._sources.get(need.source, "").strip() if allowed else ""
            usable = bool(value) and env_file.can_hold(value)
            copied.values[name] = value if usable else None
            if not usable and (
                value or (need.warn_if_absent and not (allowed and vaults.may_supply(config, name)))
            ):
                copied.findings.append(self._missing(need, allowed, bool(value), bool(present.get(name))))
        return copied

    def to_fetch(self, config: Tree) -> Tree:
        """The default profile's password managers, asked for no more than this config needs."""
        if not vaults.sources(self._home.default_config):
            return {}
        needs = self._needs(config, {})
        for endpoint in self._endpoints(config):
            if self._settings.secrets.keys().isdisjoint(endpoint.key_names) and not self._is_moved(endpoint):
                needs |= {name: Need(name, allowed=True) for name in endpoint.key_names}
        wanted = {
            name: need.source
            for name, need in needs.items()
            if (need.allowed or may_come_unasked(name))
            and name not in self._settings.env
            and not need.withheld
        }
        return vaults.narrowed(self._home.default_config, wanted)

    def _needs(self, config: Tree, present: Mapping[str, str]) -> dict[str, Need]:
        needs: dict[str, Need] = {}
        optional = [*variables.tool_variables(config, self._home.catalog), *vaults.login_variables(config)]
        if config.get("model"):
            optional += filter(variables.NETWORK.fullmatch, self._default)
        needs |= {name: Need(name) for name in optional if name in self._available}
        # The profile's own copy of each section counts, since an edit there may keep an earlier key in use.
        followed = self._layers.config.keys() - self._layers.own.keys() - {"providers", "custom_providers"}
        sections = sorted({*followed, "model", "fallback_providers", "fallback_model", vaults.SECTION})
        named = variables.named_variables(self._layers.own)
        named += variables.references([config.get(section) for section in sections])
        needs |= {name: Need(name, warn_if_absent=True) for name in named}
        # The main model comes last, so that its claim on a variable stands.
        for endpoint in reversed(self._endpoints(config)):
            for name, need in self._needs_of(endpoint, present).items():
                need.warn_if_absent |= name in needs and needs[name].warn_if_absent
                needs[name] = need
        for name, source in self._settings.secrets.items():
            needs[name] = Need(source, True, name in needs and needs[name].vital, allowed=True)
        return {name: need for name, need in needs.items() if not decides_target(name)}

    def _set_on_purpose(self) -> dict[str, str]:
        """What was set up on purpose, as against a stray export. A value in a vault is not known yet."""
        fetched = {
            name: "in a vault"
            for source in vaults.sources(self._home.default_config).values()
            for name in table(source.get("env"))
        }
        asked = {name: self._sources.get(source, "") for name, source in self._settings.secrets.items()}
        return fetched | self._default | asked | self._settings.env

    def _endpoints(self, config: Tree) -> list[Endpoint]:
        # With no provider named, the key that the default profile has decides, not a stray export.
        deciding: Mapping[str, str] = self._available
        catalog = self._home.catalog
        keys = (name for entry in catalog.providers.values() if not entry.key_optional for name in entry.keys)
        if not any(map(deciding.get, keys)):
            deciding = self._sources.new_child(self._available)
        return endpoints(config, deciding, catalog) + side_endpoints(config, deciding, catalog)

    def _needs_of(self, endpoint: Endpoint, present: Mapping[str, str]) -> dict[str, Need]:
        is_main = endpoint.role == "model"
        needs = {
            name: Need(name) for name in variables.companions(endpoint, self._available, self._home.catalog)
        }
        if endpoint.url_variable and self._url_comes_along(endpoint):
            needs[endpoint.url_variable] = Need(endpoint.url_variable)
        for name in variables.references([endpoint.entry, endpoint.choice]):
            needs[name] = Need(name, warn_if_absent=True)
        for name in variables.references(endpoint.inline_key):
            needs[name] = Need(
                name, warn_if_absent=True, vital=is_main, allowed=endpoint.provider == "anthropic"
            )
        if not endpoint.key_names:
            return needs
        built_in = endpoint.kind == "built-in"
        names = [name for name in endpoint.key_names if name in self._settings.secrets]
        names = names or variables.keys_in_use(endpoint, self._available)
        names = names or variables.keys_in_use(endpoint, self._sources)[:1]
        if not names:
            names = variables.keys_in_use(endpoint, present)[:1] or [endpoint.key_names[0]]
        warn_if_absent = endpoint.needs_key and not may_have_login(self._home.root, endpoint)
        vital = warn_if_absent and is_main and not endpoint.inline_key
        needs |= {name: Need(name, warn_if_absent, vital, allowed=built_in) for name in names}
        if self._is_moved(endpoint):
            for name in set(names) - {key_variable(endpoint.choice)}:
                needs[name].withheld = True
        # Hermes 0.19 ignores key_env on a built-in provider, so that key also goes under the usual name.
        chosen = key_variable(endpoint.choice)
        usual = endpoint.key_names[1:]
        by_inventory = chosen in variables.named_variables(self._layers.own.get("model"))
        if is_main and built_in and usual and chosen in names and (by_inventory or names == [chosen]):
            needs = {name: need for name, need in needs.items() if name not in usual}
            needs[usual[0]] = Need(self._settings.secrets.get(chosen, chosen))
        return needs

    def _is_moved(self, endpoint: Endpoint) -> bool:
        """Whether an inherited provider now leads to neither its own server nor the default profile's."""
        if (endpoint.role, endpoint.kind) != ("model", "built-in") or not self._layers.redirects_provider:
            return False
        catalog = self._home.catalog
        defaults = endpoints(self._home.default_config, self._default, catalog)
        usual = [each.url for each in defaults if each.provider == endpoint.provider]
        usual += [catalog.providers[endpoint.provider].url, self._default.get(endpoint.url_variable, "")]
        return hostname(endpoint.url) not in map(hostname, usual)

    def _url_comes_along(self, endpoint: Endpoint) -> bool:
        """A variable that redirects a provider comes from where its key does, not from a stray export."""
        in_default = endpoint.url_variable in self._default
        if endpoint.kind == "custom":
            return in_default and not self._layers.own.get("model", {}).get("base_url")
        return in_default or not any(map(self._default.get, endpoint.key_names))

    def _missing(self, need: Need, allowed: bool, found: bool, kept: bool) -> Finding:
        name, place = need.source, files.tilde(self._home.root / ENV)
        if not allowed:
            detail, fix = f"fleet never copies {name} unasked.", Fix(f'Add secrets = ["{name}"].')
        elif found:
            detail = f"{name} {env_file.CANNOT_HOLD}, which a profile's .env cannot carry."
            fix = Fix(f"Give it another value in {place}.")
        else:
            detail = f"{name} is not in {place} or the environment."
            fix = Fix(f"Add {name}=... to {place}, then run", "fleet sync")
        if kept:
            return warning(Cause.SECRET_MISSING, f"{detail} The profile keeps the value it has.", fix)
        if need.vital:
            return NoModelKey(Cause.SECRET_MISSING, f"{detail} The model needs it.", fix, "warn")
        return warning(Cause.SECRET_MISSING, detail, fix)


def _withheld(name: str) -> Finding:
    detail = f"{name} is not copied, because model.base_url names another server than the one that it is for."
    fix = Fix(
        f'Name that server\'s key in hermes.model.key_env. To send it this one, add secrets = ["{name}"].'
    )
    return NoModelKey(Cause.SECRET_MISSING, detail, fix, "warn")
