"""What a provider's refusal means, for `doctor` and `ask` alike."""

import re

from fleet.causes import Cause
from fleet.findings import Finding, Fix, fleet_fix, warning

_BILLING = re.compile(
    r"insufficient[_ ](quota|credit|balance|funds)|credit balance|billing|payment required", re.IGNORECASE
)


def refusal(status: int, words: str, detail: str, key_fix: Fix) -> Finding:
    """`words` are the provider's own; several give one status for more than one cause."""
    if status == 402 or (status in (400, 403, 429) and _BILLING.search(words)):
        return Finding(
            Cause.PROVIDER_BILLING, detail, Fix("Add credit, or raise the spending limit, at the provider.")
        )
    if status in (401, 403) or (status == 400 and re.search(r"(?i)api.key", words)):
        return Finding(Cause.PROVIDER_AUTH, detail, key_fix)
    if status == 429:
        return warning(Cause.PROVIDER_RATE_LIMITED, detail, fleet_fix("Wait a little, then run", "doctor"))
    if status in (400, 404, 422, 500) and re.search(r"(?i)\btools?\b|tool.choice|function.call", words):
        return Finding(
            Cause.NO_TOOL_CALLS,
            detail,
            Fix("Choose a model that can call tools, or turn tool calling on in its server."),
        )
    if status == 404 and re.search(r"(?i)<html|page not found|\A\s*\Z|cannot post", words):
        return Finding(Cause.PROVIDER_UNREACHABLE, detail, Fix("Check the provider's URL; most end in /v1."))
    if status in (400, 404, 422):
        fix = "Check the model's name against the provider's list"
        return Finding(
            Cause.MODEL_NOT_FOUND, detail, Fix(fix + (", and the provider's URL." if status == 404 else "."))
        )
    return Finding(
        Cause.PROVIDER_UNREACHABLE, detail, Fix("Check the provider's URL and status page, then try again.")
    )
