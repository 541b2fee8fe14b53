"""A profile as a config for NVIDIA NeMo Fabric's Hermes adapter."""

import pprint
import re
from pathlib import Path

from fleet.errors import FleetError
from fleet.hermes.home import Home, read_config, read_env
from fleet.hermes.models.endpoints import REFERENCE, Endpoint, endpoints, expanded
from fleet.hermes.models.providers import MESSAGES
from fleet.hermes.secrets import is_literal_secret, literal_secrets
from fleet.hermes.target import COMMAND_TIMEOUT, ENV_NAMES, MACHINE_KEYS
from fleet.inventory.model import dotted
from fleet.ssh.programs import LAUNCHER_FOLDER
from fleet.trees import Tree, lookup, table

_MAX_TOKENS = 8192  # the adapter's own 512 would cut tool calls short


def fabric_module(folder: Path) -> str:
    """Python source: plain data could not refuse to run once the profile has gone."""
    config, env = read_config(folder), read_env(folder)
    found = endpoints(config, env, Home(folder.parent.parent).catalog)
    if not found or found[0].role != "model" or not found[0].model:
        raise FleetError(f"The profile {folder.name} has no model.", "Set one, then run: fleet sync", 1)
    endpoint = found[0]
    document = _document(folder, config, endpoint, env)
    key_variable = _key_variable(endpoint, env)
    for path in literal_secrets(document):
        message = f"The profile has a secret written out in what becomes {dotted(path)}."
        raise FleetError(message, "Move it to the profile's .env, and write ${NAME} in its place.", 1)
    values = {
        "profile": str(folder),
        "launcher": str(folder / LAUNCHER_FOLDER / "ssh"),
        "target": {key: config["terminal"][key] for key in MACHINE_KEYS},
        "target_variables": {ENV_NAMES[key]: env[ENV_NAMES[key]] for key in MACHINE_KEYS},
        "key_variable": key_variable,
        "config": document,
    }
    texts = {"name": folder.name} | {
        key: pprint.pformat(value, width=100, sort_dicts=False) for key, value in values.items()
    }
    template = Path(__file__).with_name("fabric_module.py.txt").read_text()
    return re.sub(r"@(\w+)@", lambda match: texts[match[1]], template)


def _key_variable(endpoint: Endpoint, env: dict[str, str]) -> str:
    if endpoint.kind in ("oauth", "unknown"):
        message = f"Fabric needs an API key, and the provider {endpoint.provider} has none to give."
        raise FleetError(message, "Give this host a provider with a key, then run: fleet sync", 1)
    if reference := REFERENCE.fullmatch(endpoint.inline_key):
        return reference[1]
    if endpoint.inline_key:
        raise FleetError(
            "The profile has its api_key written out in config.yaml.", "Move it to .env, and use key_env.", 1
        )
    return next(
        (name for name in endpoint.key_names if env.get(name)),
        endpoint.key_names[0] if endpoint.needs_key else "",
    )


def _document(folder: Path, config: Tree, endpoint: Endpoint, env: dict[str, str]) -> Tree:
    servers = {
        str(name): _server(server)
        for name, server in table(config.get("mcp_servers")).items()
        if table(server) and server.get("enabled") is not False
    }
    toolsets = lookup(config, ("platform_toolsets", "cli"), None)
    custom = "anthropic" if endpoint.transport == MESSAGES else "custom"
    plain = {name: value for name, value in env.items() if not is_literal_secret((name,), value)}
    model = {
        "provider": custom if endpoint.kind == "custom" else endpoint.provider,
        "model": endpoint.model,
        "base_url": expanded(endpoint.url, plain) or None,
        "api_key_env": f"FLEET_{folder.name.upper().replace('-', '_')}_MODEL_KEY",
    }
    if not (timeout := env.get(ENV_NAMES["timeout"]) or str(COMMAND_TIMEOUT)).isdecimal():
        raise FleetError(
            f"{ENV_NAMES['timeout']} in {folder}/.env is not a whole number.", "Hermes needs one there.", 1
        )
    settings = {
        "terminal_timeout": int(timeout),
        "max_tokens": lookup(config, ("model", "max_tokens"), _MAX_TOKENS),
        "plugins_enabled": lookup(config, ("plugins", "enabled"), []),
    }
    return {
        "metadata": {"name": folder.name},
        "harness": {"adapter_id": "nvidia.fabric.hermes", "settings": settings},
        "models": {"default": model},
        "runtime": {"max_turns": lookup(config, ("agent", "max_turns"), None)},
        "tools": {
            "enabled": toolsets and [*toolsets, *(f"mcp-{name}" for name in servers)],
            "blocked": lookup(config, ("agent", "disabled_toolsets"), []),
        },
        "mcp": {"servers": servers},
        # The adapter forces the local backend; only an administrator's folder outranks it.
        "environment": {"env": {"HERMES_MANAGED_DIR": str(folder)}},
    }


def _server(server: Tree) -> Tree:
    def texts(key: str) -> dict[str, str]:
        return {str(name): str(value) for name, value in table(server.get(key)).items()}

    if server.get("command"):
        return {
            "transport": "stdio",
            "url": server["command"],
            "args": [str(word) for word in server.get("args") or []],
            "env": texts("env"),
        }
    remote = {
        "transport": "sse" if server.get("transport") == "sse" else "streamable-http",
        "url": server.get("url"),
        "custom_headers": texts("headers"),
    }
    return remote | ({"authentication": {"type": "oauth2"}} if server.get("auth") == "oauth" else {})
