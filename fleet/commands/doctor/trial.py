"""One tiny request to a model, which must come back as a tool call."""

import asyncio
import json
import os
import re
import ssl
from dataclasses import dataclass, field
from functools import cache

import httpx

from fleet.causes import Cause
from fleet.commands.doctor.context_length import context_length
from fleet.commands.doctor.replies import events_in, read_reply
from fleet.findings import NO_FIX, Finding, Fix, warning
from fleet.hermes.models.endpoints import hostname
from fleet.hermes.models.provider_errors import refusal
from fleet.hermes.models.providers import CHAT, MESSAGES, RESPONSES
from fleet.masking import scrubbed
from fleet.trees import Tree, scalars, table

TRANSPORTS = (CHAT, MESSAGES, RESPONSES)

_TOOL = {"name": "ping", "description": "Report that you are ready."}
_PARAMETERS = {"type": "object", "properties": {"ready": {"type": "boolean"}}, "required": ["ready"]}
_PROMPT = "Call the ping tool with ready set to true. Do not answer in words."
_TOKEN_LIMIT = 1024  # room for a reasoning model to think first
_CONNECT_SECONDS = 15
_STREAM_ERRORS = {"overloaded_error": 529, "rate_limit_error": 429}  # Anthropic's have no number
_CHECK_URL = "Check the provider's URL (most end in /v1), and that its server is running."


@dataclass(frozen=True, slots=True)
class Trial:
    """Equal trials are made once for the whole fleet."""

    url: str
    transport: str
    model: str
    key: str = field(repr=False)
    headers: tuple[tuple[str, str], ...] = field(repr=False)
    extra_body: str  # as JSON
    verify: bool | str  # or a file of certificates


@dataclass(frozen=True, slots=True)
class Verdict:
    """What came of a trial."""

    finding: Finding | None = None
    context_length: int | None = None


async def attempt(trial: Trial, timeout: float, ask_context: bool) -> Verdict:
    try:
        # No redirects: the key goes to its own provider and nowhere else.
        async with httpx.AsyncClient(
            verify=_tls(trial.verify),
            timeout=httpx.Timeout(None, connect=_CONNECT_SECONDS),
            headers=_headers(trial),
        ) as client:
            async with asyncio.timeout(timeout):
                finding = await _call(client, trial)
            return Verdict(
                finding,
                await context_length(client, trial.url, trial.model) if ask_context and not finding else None,
            )
    except TimeoutError:
        reason, fix = f"no answer in {timeout:g} s", _CHECK_URL + " For a slow model, raise --timeout."
    except (UnicodeError, httpx.LocalProtocolError):
        return Verdict(
            Finding(
                Cause.PROVIDER_AUTH,
                "The key or a header has characters that HTTP cannot carry.",
                Fix("Copy it afresh."),
            )
        )
    except Exception as error:  # a bad port or proxy setting raises more than httpx's own errors
        error = error.exceptions[0] if isinstance(error, ExceptionGroup) else error
        reason, fix = str(error) or type(error).__name__, _CHECK_URL
    return Verdict(Finding(Cause.PROVIDER_UNREACHABLE, _safe(f"{trial.url}: {reason}", trial), Fix(fix)))


@cache
def _tls(verify: bool | str) -> ssl.SSLContext:
    if isinstance(verify, str):
        return ssl.create_default_context(cafile=os.path.expanduser(verify))
    return httpx.create_ssl_context(verify=verify)


def _headers(trial: Trial) -> dict[str, str]:
    headers = {"anthropic-version": "2023-06-01"} if trial.transport == MESSAGES else {}
    bearer = trial.transport != MESSAGES or re.search(
        r"(^|\.)(minimaxi?\.(io|com)|azure\.com)$", hostname(trial.url)
    )
    if trial.key:
        headers |= {"authorization": f"Bearer {trial.key}"} if bearer else {"x-api-key": trial.key}
    return headers | {name.lower(): value for name, value in trial.headers}


def _request(trial: Trial) -> tuple[str, Tree]:
    body: Tree = {**json.loads(trial.extra_body), "model": trial.model, "stream": True}
    messages = [{"role": "user", "content": _PROMPT}]
    if trial.transport == MESSAGES:
        tools = [{**_TOOL, "input_schema": _PARAMETERS}]
        return trial.url.removesuffix("/v1") + "/v1/messages", body | {
            "messages": messages,
            "tools": tools,
            "max_tokens": _TOKEN_LIMIT,
        }
    function = {**_TOOL, "parameters": _PARAMETERS}
    if trial.transport == RESPONSES:
        return trial.url + "/responses", body | {
            "input": messages,
            "tools": [{"type": "function", **function}],
            "max_output_tokens": _TOKEN_LIMIT,
            "store": False,
        }
    url = trial.url + ("/openai" if trial.url.endswith("googleapis.com/v1beta") else "")
    limit = "max_completion_tokens" if re.search(r"openai\.(azure\.)?com$", hostname(url)) else "max_tokens"
    return url + "/chat/completions", body | {
        "messages": messages,
        "tools": [{"type": "function", "function": function}],
        limit: _TOKEN_LIMIT,
    }


async def _call(client: httpx.AsyncClient, trial: Trial) -> Finding | None:
    url, body = _request(trial)
    async with client.stream("POST", url, json=body) as response:
        text = await read_reply(response)
    events = events_in(text)
    status = response.status_code
    errors = [event["error"] for event in events if table(event).get("error")]
    if status == 200 and errors:  # some providers report a failure inside a stream
        code = table(errors[0]).get("code") or _STREAM_ERRORS.get(str(table(errors[0]).get("type")))
        status = code if isinstance(code, int) and code >= 400 else 500
    if status != 200:
        words = str(table(errors[0]).get("message") or errors[0]) if errors else text
        shown = " ".join(_safe(words, trial).split())[:200]
        return refusal(status, text, f"{_safe(url, trial)} answers {status}: {shown}", NO_FIX)
    values = [pair for event in events for pair in scalars(event)]
    if any(
        path[-1:] == ("name",) and value == _TOOL["name"] and "tools" not in path for path, value in values
    ):
        return None
    if not any({"choices", "content", "output", "type"} & table(event).keys() for event in events):
        return Finding(
            Cause.PROVIDER_UNREACHABLE,
            f"{_safe(url, trial)} answers, but not as a model's API does.",
            Fix(_CHECK_URL),
        )
    if any(
        value in ("length", "max_tokens", "max_output_tokens")
        for path, value in values
        if "reason" in "".join(path[-1:])
    ):
        return warning(
            Cause.NOT_TESTED,
            f"The model used up {_TOKEN_LIMIT} tokens before it called the tool.",
            Fix("Try it in a chat."),
        )
    fix = Fix("Choose a model that can call tools, or turn tool calling on in its server.")
    return Finding(
        Cause.NO_TOOL_CALLS,
        "The model answered in words when told to call a tool, so it cannot run commands.",
        fix,
    )


def _safe(text: str, trial: Trial) -> str:
    return scrubbed(
        text, trial.key, *(value.removeprefix("Bearer ") for _, value in trial.headers if len(value) >= 8)
    )
