"""Tell secrets from plain settings, and keep them out of config.yaml and of output."""

import hashlib
import re
from collections.abc import Iterator
from typing import Any

from fleet.hermes.models.endpoints import REFERENCE, entry_url, hostname
from fleet.masking import MASK, SECRET_TEXT, scrubbed
from fleet.trees import KeyPath, scalars

_SECRET_NAME = re.compile(
    r"(?i:(^|[_-])(api[_-]?key|token|secret|password|passwd|authorization|cookie|access[_-]key|secret[_-]key))$"
    r"|^[A-Z0-9_]+_KEY$"
)
# Each of these would act for the user somewhere that the profile was never meant to.
_NEVER_UNASKED = re.compile(
    r"SUDO_PASSWORD|.*_BOT_TOKEN|SLACK_APP_TOKEN|ANTHROPIC_TOKEN|.*_(OAUTH|REFRESH)_TOKEN"
)


def is_literal_secret(path: KeyPath, value: Any) -> bool:
    if not path or isinstance(value, bool) or not isinstance(value, str | int):
        return False
    text = str(value).strip()
    if not text or text.startswith("op://"):  # 1Password's name for a secret
        return False
    if path[-1] in ("api_key", "apiKey") and "${" not in text:
        return True
    named = _has_secret_name(path) and isinstance(value, str) and "${" not in text
    return bool((named and not text.startswith(("/", "~/"))) or SECRET_TEXT.search(text))


def literal_secrets(value: Any) -> Iterator[KeyPath]:
    """Where secrets are written out, also as the word after an option such as --token."""
    previous = ""
    for path, text in scalars(value):
        option, equals, rest = str(text).partition("=")
        if path[-1:] == ("args",) and option.startswith("--") and equals:
            previous, text = option, rest
        after_option = path[-1:] == ("args",) and previous.startswith("--") and not str(text).startswith("-")
        if is_literal_secret((*path, previous) if after_option else path, text):
            yield path
        previous = option if text == option else ""


def is_variable_name(text: str) -> bool:
    """As against a key that was pasted in its place."""
    keylike = len(text) >= 20 and re.search(r"[a-z]", text) and re.search(r"\d", text)
    return bool(re.fullmatch(r"[A-Za-z_]\w*", text)) and not keylike


def _has_secret_name(path: KeyPath) -> bool:
    in_header = len(path) > 1 and path[-2].endswith("headers") and re.search(r"(?i)key|auth|token", path[-1])
    return bool(in_header or _SECRET_NAME.search(path[-1]) or path[-2:] == ("model", "api"))


def may_come_unasked(name: str) -> bool:
    return not _NEVER_UNASKED.fullmatch(name)


def moved_out(value: Any, path: KeyPath, found: dict[str, str], owner: str = "") -> Any:
    """`value` with each inline secret replaced by a ${VAR}, which is added to `found`."""
    if isinstance(value, dict):
        owner += f"{value.get('provider') or ''} {hostname(entry_url(value))}"
        return {key: moved_out(inner, (*path, str(key)), found, owner) for key, inner in value.items()}
    if isinstance(value, list):
        return [moved_out(inner, (*path, str(index)), found, owner) for index, inner in enumerate(value)]
    if not is_literal_secret(path, value):
        return value
    # The name depends on the provider, so a profile that stays with the old one never gets the new one's key.
    mark = hashlib.sha256(ascii((path, owner)).encode()).hexdigest()[:6]
    name = re.sub(r"[^A-Za-z0-9]", "_", "_".join(("fleet", *path[:-1], mark, path[-1]))).upper()
    found[name] = str(value)
    return f"${{{name}}}"


def masked(value: Any, path: KeyPath) -> Any:
    """A value fit to show. It errs on the side of hiding."""
    if isinstance(value, dict):
        return {key: masked(inner, (*path, str(key))) for key, inner in value.items()}
    if isinstance(value, list):
        return [masked(inner, path) for inner in value]
    if isinstance(value, str) and REFERENCE.fullmatch(value.removeprefix("Bearer ")):
        return value
    hidden = {"env", "headers", "extra_headers", "args"} & set(path) or (path and _has_secret_name(path))
    if hidden and value not in ("", None):
        return MASK
    return scrubbed(value) if isinstance(value, str) else value
