"""Whether Hermes holds a login. fleet looks, and never copies: refresh tokens are single-use."""

import contextlib
import json
import re
from pathlib import Path

from fleet import files
from fleet.errors import FleetError
from fleet.hermes.models.endpoints import Endpoint, plain_name
from fleet.trees import lookup


def has_login(folder: Path, endpoint: Endpoint) -> bool:
    """An OAuth login or a pooled credential in this profile's auth.json."""
    store = _json(folder / "auth.json")
    for name in (endpoint.provider, f"custom:{endpoint.provider}"):
        pool = lookup(store, ("credential_pool", name), None)
        # An entry that only mirrors a variable or a setting is no credential of its own.
        sources = [str(lookup(entry, ("source",), "")) for entry in pool] if isinstance(pool, list) else []
        if any(not source.startswith(("env:", "config:", "model_config")) for source in sources):
            return True
    return bool(lookup(store, ("providers", endpoint.provider), None))


def may_have_login(root: Path, endpoint: Endpoint) -> bool:
    """Whether any profile may get a credential: from the default one, or from another program."""
    if has_login(root, endpoint) or endpoint.entry.get("key_cmd"):
        return True
    if endpoint.kind != "custom" and plain_name(endpoint.choice.get("provider")) in ("", "auto"):
        return bool(lookup(_json(root / "auth.json"), ("active_provider",), None))
    return endpoint.provider == "anthropic" and _has_claude_code_login()


def _has_claude_code_login() -> bool:
    # On a Mac the token is in the Keychain, and only the account is in a file.
    return bool(
        lookup(_json(Path.home() / ".claude/.credentials.json"), ("claudeAiOauth",), None)
        or lookup(_json(Path.home() / ".claude.json"), ("oauthAccount",), None)
    )


def _json(path: Path) -> object:
    with contextlib.suppress(OSError, ValueError, FleetError):
        return json.loads(files.read_bytes(path) or b"{}")
    return {}


def has_mcp_login(folder: Path, server: str) -> bool:
    name = re.sub(r"[^\w-]", "_", server).strip("_")[:128] or "default"
    return (folder / "mcp-tokens" / f"{name}.json").is_file()
