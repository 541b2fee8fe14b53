"""A model's context length, from where Hermes looks for it on a self-hosted server. It costs no tokens."""

import asyncio
import contextlib
import json
import re
from typing import Any

import httpx

from fleet.commands.doctor.replies import read_reply
from fleet.trees import Tree, lookup, table

_LENGTH_KEYS = ("context_length", "max_model_len", "context_window", "max_context_length")


async def context_length(client: httpx.AsyncClient, server: str, model: str) -> int | None:
    listed = (await _fetch(client, "GET", server + "/models")).get("data")
    entries = [table(entry) for entry in listed] if isinstance(listed, list) else []
    entry = next((entry for entry in entries if entry.get("id") == model), {})
    lengths = [entry.get(key) for key in _LENGTH_KEYS]
    # llama.cpp lists what the model was trained for, and only here what the server was started with.
    if any(entry.get("owned_by") == "llamacpp" for entry in entries) or not any(lengths):
        for url in (server, server.removesuffix("/v1")):
            properties = await _fetch(client, "GET", url + "/props")
            lengths.insert(0, lookup(properties, ("default_generation_settings", "n_ctx"), None))
    if not any(lengths):
        lengths = _ollama_lengths(
            await _fetch(client, "POST", server.removesuffix("/v1") + "/api/show", {"model": model})
        )
    return next((length for length in lengths if isinstance(length, int) and length > 0), None)


def _ollama_lengths(shown: Tree) -> list[Any]:
    """A Modelfile's num_ctx outranks what the model was trained for."""
    set_to = re.findall(r"(?m)^num_ctx\s+(\d{1,9})", str(shown.get("parameters")))
    trained = (
        value for key, value in table(shown.get("model_info")).items() if key.endswith(".context_length")
    )
    return [*map(int, set_to), *trained]


async def _fetch(client: httpx.AsyncClient, method: str, url: str, body: Tree | None = None) -> Tree:
    with contextlib.suppress(httpx.HTTPError, TimeoutError, ValueError):
        async with asyncio.timeout(5), client.stream(method, url, json=body) as response:
            return table(json.loads(await read_reply(response)))
    return {}
