"""What a provider's refusal means, for `doctor` and `ask` alike."""

import re

from fleet.causes import Cause
from fleet.findings import Finding, Fix, fleet_fix, warning

_NO_CREDIT = (
    r"insufficient[_ ](quota|credit|balance|funds)|credit balance|payment required|(enable|requires) billing"
    r"|billing[_ ](error|hard|not)|key limit exceeded|(spending|api usage) limit"
)
_NO_TOOLS = r"\btools?\b|tool.choice|function.call"
_NO_ROOM = r"context[_ ](length|size|window)|maximum context"
_WRONG_PLACE = r"unsupported.country|(location|region|territory)( is)? not supported|not available in your"
_CHECK_NAME = "Check the model's name against the provider's list"

# The statuses, the provider's words if they matter, and what the two mean. The first row that fits counts.
_MEANINGS: tuple[tuple[tuple[int, ...], str, Cause, str], ...] = (
    ((402,), "", Cause.PROVIDER_BILLING, ""),
    ((400, 403, 429), _NO_CREDIT, Cause.PROVIDER_BILLING, ""),
    # Gemini words a rate limit as OpenAI does an empty account, and Groq's links to its billing page.
    ((413, 429), r"RESOURCE_EXHAUSTED|rate.limit", Cause.PROVIDER_RATE_LIMITED, ""),
    ((429,), r"exceeded your current quota", Cause.PROVIDER_BILLING, ""),
    ((429, 529), "", Cause.PROVIDER_RATE_LIMITED, ""),
    (
        (400, 403),
        _WRONG_PLACE,
        Cause.PROVIDER_UNREACHABLE,
        "The provider does not serve this region. Choose another.",
    ),
    (
        (403,),
        r"model_not_found|access to (the )?model",
        Cause.MODEL_NOT_FOUND,
        "Allow this key the model, or choose another.",
    ),
    (
        (403,),
        r"moderation|flagged|guardrail",
        Cause.PROVIDER_AUTH,
        "The key works. Check the account's guardrails.",
    ),
    ((401, 403), "", Cause.PROVIDER_AUTH, ""),
    ((400,), r"api.key", Cause.PROVIDER_AUTH, ""),
    (
        (400, 413),
        _NO_ROOM,
        Cause.CONTEXT_TOO_SMALL,
        "Raise the context in the server, or choose another model.",
    ),
    (
        (400, 404, 422, 500),
        _NO_TOOLS,
        Cause.NO_TOOL_CALLS,
        "Choose a model that can call tools, or turn tool calling on in its server.",
    ),
    (
        (404,),
        r"<html|page not found|\A\s*\Z|cannot post",
        Cause.PROVIDER_UNREACHABLE,
        "Check the provider's URL; most end in /v1.",
    ),
    ((404,), "", Cause.MODEL_NOT_FOUND, f"{_CHECK_NAME}, and the provider's URL."),
    ((400, 422), "", Cause.MODEL_NOT_FOUND, f"{_CHECK_NAME}."),
)


def refusal(status: int, words: str, detail: str, key_fix: Fix) -> Finding:
    """`words` are the provider's own; several give one status for more than one cause."""
    cause, advice = _meaning(status, words)
    if cause is Cause.PROVIDER_RATE_LIMITED:
        return warning(cause, detail, fleet_fix("Wait a little, then run", "doctor"))
    if cause is Cause.PROVIDER_BILLING:
        advice = "Add credit, or raise the spending limit, at the provider."
    return Finding(cause, detail, Fix(advice) or key_fix)


def _meaning(status: int, words: str) -> tuple[Cause, str]:
    for statuses, pattern, cause, advice in _MEANINGS:
        if status in statuses and re.search(pattern, words, re.IGNORECASE):
            return cause, advice
    return Cause.PROVIDER_UNREACHABLE, "Check the provider's URL and status page, then try again."
