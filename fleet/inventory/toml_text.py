"""Read TOML text, and say what is wrong with text that is none."""

import re
import tomllib
import unicodedata
from pathlib import Path

from fleet.errors import FleetError
from fleet.trees import Tree, scalars

_DEPTH_LIMIT = 50
# Atomic groups, since Python before 3.11.5 gets a lookahead inside `*+` wrong.
STRING_OR_COMMENT = re.compile(
    r'"""(?>(?:\\.|[^"\\]++|"(?!""))*)"{0,5}'
    r"|'''(?>(?:[^']++|'(?!''))*)'{0,5}"
    r'|"(?:\\.|[^"\\\n])*+"?'
    r"|'[^'\n]*+'?"
    r"|#[^\n]*",
    re.DOTALL,
)


def read_toml(text: str, path: Path) -> Tree:
    too_deep = FleetError(f"{path} nests more than the limit of {_DEPTH_LIMIT} levels.", "Flatten it.")
    if _has_overlong_key(text):
        raise too_deep
    try:
        document = tomllib.loads(text)
        if any(len(keys) > _DEPTH_LIMIT for keys, _ in scalars(document)):
            raise too_deep
    except ValueError as error:
        raise FleetError(f"{path} is not valid TOML: {error}.", _syntax_fix(str(error), text)) from None
    except RecursionError:
        raise too_deep from None
    return document


def _has_overlong_key(text: str) -> bool:
    """Checked before parsing, since tomllib's memory grows with the square of a key's dotted parts."""
    pieces = re.split(r"[=,\n]", STRING_OR_COMMENT.sub("", text))
    return any(piece.count(".") > _DEPTH_LIMIT for piece in pieces)


def _syntax_fix(error: str, text: str) -> str:
    """Name the usual causes, some of which cannot be seen. The line itself may hold a secret."""
    if "twice" in error or "overwrite" in error:
        return "That table or key is given twice; keep one."
    place = re.search(r"line (\d+), column (\d+)", error)
    found = text.split("\n")[int(place[1]) - 1][int(place[2]) - 1 :][:1] if place else ""
    if found == "\r":
        return "Its lines end in CR alone. Save it with Unix or Windows line ends."
    if found == "`":
        return "Remove the ``` lines that came along from a web page."
    if not found.isascii():
        character = unicodedata.name(found, "special character").lower()
        return f"There is a {character} there. Type it again, plainly."
    return 'Quote text and ranges, as in user = "pi" and [hosts."pi[1-4]"]. Double any backslash.'
