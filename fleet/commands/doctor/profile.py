"""Read one profile, and decide how each of its models can be tried."""

import json
import shlex
import shutil
from dataclasses import dataclass

from fleet import files
from fleet.causes import Cause
from fleet.commands.doctor.servers import server_findings, unset_variable
from fleet.commands.doctor.through_hermes import Chat, overrides_for
from fleet.commands.doctor.trial import TRANSPORTS, Trial
from fleet.findings import Finding, Fix, warning
from fleet.hermes import vaults
from fleet.hermes.home import ENV, INSTALL, Home, read_config, read_env
from fleet.hermes.models.endpoints import Endpoint, endpoints, expanded
from fleet.hermes.models.logins import has_login, may_have_login
from fleet.hermes.models.providers import MINIMUM_CONTEXT
from fleet.hermes.models.variables import references
from fleet.hermes.rules import decides_target
from fleet.trees import Tree, canonical, merged, table

# Hermes sends a subscription's token with headers of its own, and `op run` fills in an op:// reference.
_NO_PLAIN_KEYS = ("sk-ant-oat", "op://")
_SUBSCRIPTION_TOKENS = ("ANTHROPIC_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN")


@dataclass(frozen=True, slots=True)
class Attempt:
    """One model of one profile, and the way to try it."""

    endpoint: Endpoint
    way: Trial | Chat
    if_refused: Finding | Fix  # what to say, or to advise, when the credential is turned down


class Profile:
    """One profile's settings as Hermes gets them: over the shell's, and under an administrator's."""

    def __init__(
        self, home: Home, name: str, shell: dict[str, str], managed: tuple[Tree, dict[str, str]]
    ) -> None:
        self._home, self._folder = home, home.profile(name)
        self._own_env = read_env(self._folder)
        self._env = shell | self._own_env | managed[1]
        self._config = expanded(merged(read_config(self._folder), managed[0]), self._env)
        self.endpoints = endpoints(self._config, self._env, home.catalog)

    def server_findings(self) -> list[Finding]:
        return list(server_findings(self._home, self._folder, self._config, self._env))

    def attempt(self, endpoint: Endpoint) -> Attempt | Finding:
        """How to try the model, or why there is no point."""
        if endpoint.entry.get("enabled") is False:
            return Finding(
                Cause.NO_MODEL, "The provider has enabled: false.", Fix("Enable it, or choose another.")
            )
        if too_small := small_context(endpoint.context_length):
            return too_small
        variable, key = self._key(endpoint)
        unset = references([key, endpoint.url, endpoint.entry.get("extra_headers")])
        fetched = any(vaults.may_supply(self._config, name) for name in (*unset, *endpoint.key_names))
        held = fetched or has_login(self._folder, endpoint) or may_have_login(self._home.root, endpoint)
        if unset and not fetched:
            return unset_variable(self._home, unset[0])
        if endpoint.needs_key and not (key or held):
            return unset_variable(self._home, endpoint.key_names[0])
        speaks_its_api = bool(endpoint.url) and endpoint.transport in TRANSPORTS and not unset
        plain_key = variable not in _SUBSCRIPTION_TOKENS and not key.startswith(_NO_PLAIN_KEYS)
        direct = Attempt(endpoint, _trial(endpoint, key), self._key_fix(variable))
        # Among several credentials, only Hermes knows which one it takes.
        several = len({self._env[name] for name in endpoint.key_names if self._env.get(name)}) > 1
        if speaks_its_api and plain_key and not (held or several):
            return direct
        if shutil.which("hermes"):
            return Attempt(endpoint, self._chat(endpoint), self._if_refused(endpoint, variable, key))
        if speaks_its_api and plain_key and key:
            return direct
        if endpoint.kind == "oauth" and not held:
            return warning(Cause.LOGIN_NEEDED, "The profile has no login.", self._login_fix(endpoint))
        fix = Fix("Install it", INSTALL)
        return warning(Cause.NOT_TESTED, "Only Hermes can try this, and it is not on PATH.", fix)

    def _key(self, endpoint: Endpoint) -> tuple[str, str]:
        """The variable that holds the key, if any does, and the key."""
        variable = next((name for name in endpoint.key_names if self._env.get(name, "").strip()), "")
        if variable and not (endpoint.inline_key and endpoint.role != "model"):
            return variable, self._env[variable].strip()
        key = endpoint.inline_key
        return next((name for name, value in self._env.items() if key and value == key), ""), key.strip()

    def _chat(self, endpoint: Endpoint) -> Chat:
        sections = [self._config.get(name) for name in (endpoint.provider, vaults.SECTION)]
        # What fleet's own variables hold is either about the host, or already expanded in the settings.
        env = {
            name: value
            for name, value in self._own_env.items()
            if not (decides_target(name) or name.startswith("FLEET_"))
        }
        own_login = has_login(self._folder, endpoint) and self._folder.name
        settings = canonical([endpoint.choice, endpoint.entry, sections, env, own_login])
        return Chat(settings, self._folder, overrides_for(endpoint, self._config))

    def _if_refused(self, endpoint: Endpoint, variable: str, key: str) -> Finding | Fix:
        if key:
            return self._key_fix(variable)
        if endpoint.kind == "oauth" or has_login(self._home.root, endpoint):
            return Finding(Cause.LOGIN_NEEDED, "Hermes has no login that works.", self._login_fix(endpoint))
        return Fix("Renew the login or the credentials that Hermes uses for this provider.")

    def _login_fix(self, endpoint: Endpoint) -> Fix:
        return Fix(command=f"hermes -p {self._folder.name} auth add {shlex.quote(endpoint.provider)}")

    def _key_fix(self, variable: str) -> Fix:
        advice = "Give the provider a valid key (key_env, or api_key in the default profile)"
        if variable and not variable.startswith("FLEET_"):
            advice = f"Put a valid key in {variable} in {files.tilde(self._home.root / ENV)}"
        return Fix(f"{advice}, then run", "fleet sync")


def small_context(length: int | None) -> Finding | None:
    if length is None or length >= MINIMUM_CONTEXT:
        return None
    detail = f"The context is {length:,} tokens, and Hermes refuses less than {MINIMUM_CONTEXT:,}."
    return Finding(
        Cause.CONTEXT_TOO_SMALL,
        detail,
        Fix("Raise context_length, in the server too, or choose another model."),
    )


def _trial(endpoint: Endpoint, key: str) -> Trial:
    entry = endpoint.entry
    headers = tuple(
        sorted((str(name), str(value)) for name, value in table(entry.get("extra_headers")).items())
    )
    verify = entry.get("ssl_verify") is not False and (str(entry.get("ssl_ca_cert") or "") or True)
    body = json.dumps(table(entry.get("extra_body")), default=str)
    return Trial(endpoint.url, endpoint.transport, endpoint.model, key, headers, body, verify)
