"""Read what a model's server sends."""

import contextlib
import json
import re
from typing import Any

import httpx

_REPLY_LIMIT = 4 << 20


async def read_reply(response: httpx.Response) -> str:
    content = bytearray()
    async for chunk in response.aiter_bytes():
        content += chunk
        if len(content) > _REPLY_LIMIT:
            break
    return content.decode(errors="replace")


def events_in(text: str) -> list[Any]:
    """The JSON of each server-sent event, or of the whole body."""
    events = []
    for piece in re.findall(r"(?m)^data:(.*)", text) or [text]:
        with contextlib.suppress(ValueError, RecursionError):
            events.append(json.loads(piece))
    return events
