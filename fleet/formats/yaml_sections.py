"""Cut config.yaml at its top-level keys. Most sections are the same in every profile."""

import re

_SIZE_LIMIT = 200_000  # it bounds what the callers' caches hold
_KEY = re.compile(r"\n(?=(\w+):\s)", re.ASCII)
_ONLY_COMMENTS = re.compile(r"(?: *(?:#[ -~]*)?\n)*+")
# What reaches from one section into another: an anchor, a merge, the end of the document.
_TIES = ("&", "<<", "\n---", "\n...", "\n%")
_OTHER_LINE_ENDS = ("\r", "\x85", "\u2028", "\u2029")


def sections(text: str) -> dict[str, str]:
    """Each top-level key's lines, which together are the text. Empty if it cannot be cut.

    A cut may fall inside quotes or brackets. The section before such a cut is then not valid YAML.
    """
    if len(text) > _SIZE_LIMIT or any(mark in text for mark in (*_TIES, *_OTHER_LINE_ENDS)):
        return {}
    keys = list(_KEY.finditer("\n" + text))
    if not keys or not _ONLY_COMMENTS.fullmatch(text, 0, keys[0].start()):
        return {}
    cuts = [0, *(key.start() for key in keys[1:]), len(text)]
    found = {key[1]: text[start:end] for key, start, end in zip(keys, cuts, cuts[1:], strict=False)}
    return found if len(found) == len(keys) else {}
