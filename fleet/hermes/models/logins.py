"""Whether Hermes holds a login. fleet looks, and never copies: refresh tokens are single-use."""

import contextlib
import json
import re
from pathlib import Path

from fleet import files
from fleet.trees import lookup


def has_login(folder: Path, provider: str) -> bool:
    """An OAuth login or a pooled credential in this profile's auth.json."""
    with contextlib.suppress(OSError, ValueError):
        store = json.loads(files.read_bytes(folder / "auth.json") or b"{}")
        pool = lookup(store, ("credential_pool", provider), None)
        # An entry that only points at a variable is no credential of its own.
        pooled = isinstance(pool, list) and any(
            not str(lookup(e, ("source",), "")).startswith("env:") for e in pool
        )
        return bool(pooled or lookup(store, ("providers", provider), None))
    return False


def has_mcp_login(folder: Path, server: str) -> bool:
    name = re.sub(r"[^\w-]", "_", server).strip("_")[:128] or "default"
    return (folder / "mcp-tokens" / f"{name}.json").is_file()
