"""Which variables a profile's models and tools read."""

import itertools
import re
from collections.abc import Iterator, Mapping
from typing import Any

from fleet.hermes.catalog.model import Catalog, variable_stem
from fleet.hermes.models.endpoints import PROVIDER_VARIABLE, REFERENCE, Endpoint
from fleet.hermes.secrets import is_literal_secret
from fleet.hermes.toolsets import listed_toolsets, tools_of
from fleet.trees import Tree, scalars

# How this machine reaches any provider at all.
NETWORK = re.compile(r"(?i:(https?|all|no)_proxy)|SSL_CERT_(FILE|DIR)|(HERMES|REQUESTS|CURL)_CA_BUNDLE")
# A cloud's SDK reads its own variables, of which Hermes has no list.
_CLOUDS = {
    "bedrock": r"(AWS|BEDROCK)_\w+",
    "vertex": r"(VERTEX|GOOGLE_CLOUD)_\w+|GOOGLE_APPLICATION_CREDENTIALS",
    "azure-foundry": r"AZURE_(CLIENT_\w+|TENANT_ID|FEDERATED_TOKEN_FILE|AUTHORITY_HOST)",
}
# These fall back on keys that are mostly there for another purpose. The others pool all their keys.
_FIRST_KEY_ONLY = ("openrouter", "copilot")
# Such as ACME_API_KEY_OLD. A number or a path under such a name is a setting.
_CREDENTIAL = re.compile(r"(KEY|TOKEN|SECRET|PASS(WORD)?)\d*(_|$)")
# Hermes finds these in every environment, and a copy would go stale.
_AMBIENT = ("HOME", "USER", "LOGNAME", "PWD", "SHELL", "TMPDIR", "LANG", "SSH_AUTH_SOCK")


def named_variables(settings: Any) -> list[str]:
    """Those that key_env or ${NAME} names."""
    names = []
    for path, value in scalars(settings):
        if path and path[-1] in ("key_env", "api_key_env") and value:
            names.append(str(value).strip())
    return [name for name in (*names, *references(settings)) if name not in _AMBIENT]


def references(settings: Any) -> list[str]:
    texts = (text for _, text in scalars(settings) if isinstance(text, str))
    return [name for text in texts for name in REFERENCE.findall(text) if name not in _AMBIENT]


def keys_in_use(endpoint: Endpoint, env: Mapping[str, str]) -> list[str]:
    names = [name for name in endpoint.key_names if env.get(name)]
    if endpoint.provider in _FIRST_KEY_ONLY:
        names = names[:1]
    if endpoint.kind == "custom" or named_variables(endpoint.choice):
        return names
    return [*names, *(spare for name in names for spare in _spare_keys(name, env))]


def _spare_keys(name: str, env: Mapping[str, str]) -> Iterator[str]:
    """Newer versions of Hermes rotate through NAME_2, NAME_3 and so on, up to the first gap."""
    return itertools.takewhile(env.get, (f"{name}_{number}" for number in itertools.count(2)))


def companions(endpoint: Endpoint, env: Mapping[str, str], catalog: Catalog) -> Iterator[str]:
    """A provider's further settings in `env`, such as a region, a project or a program's path."""
    if PROVIDER_VARIABLE in env and not endpoint.choice.get("provider"):
        yield PROVIDER_VARIABLE
    if endpoint.kind == "custom":
        return
    others = {entry.url_variable for entry in catalog.providers.values()}
    stem = variable_stem(endpoint.provider)
    if endpoint.kind == "oauth" or endpoint.provider == "openai-api":
        stem = stem.partition("_")[0]
    for name, value in env.items():
        is_named_for_it = name.removeprefix("HERMES_").startswith(stem + "_") and name not in others
        is_credential = (
            _CREDENTIAL.search(name) and not value.isdecimal() and not value.startswith(("/", "~/"))
        )
        is_setting = is_named_for_it and not (is_credential or is_literal_secret((name,), value))
        if is_setting or re.fullmatch(_CLOUDS.get(endpoint.provider, ""), name):
            yield name


def tool_variables(config: Tree, catalog: Catalog) -> list[str]:
    """The keys and URLs of the services behind the profile's tools, such as web search."""
    tools = tools_of(listed_toolsets(config), catalog)
    return [name for name, users in catalog.tool_variables.items() if tools.intersection(users)]
