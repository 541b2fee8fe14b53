"""Text on its way to a terminal or a pipe."""

import os
import re
import shutil
import sys
import textwrap
from typing import TextIO

import typer

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_COLOURS = {"ok": "green", "warn": "yellow", "fail": "red"}


def safe(text: str) -> str:
    """Control characters, shown instead of obeyed."""
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text.replace("\r\n", "\n"))


def is_fancy(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def paint(text: str, style: str, stream: TextIO | None = None) -> str:
    """`style` is a status, "bold", "dim" or empty."""
    if not style or not is_fancy(stream or sys.stdout):
        return text
    return typer.style(text, fg=_COLOURS.get(style), bold=style == "bold" or None, dim=style == "dim" or None)


def width(stream: TextIO | None = None) -> int | None:
    return shutil.get_terminal_size().columns if (stream or sys.stdout).isatty() else None


def wrapped(text: str, indent: str = "", stream: TextIO | None = None) -> str:
    columns = width(stream)
    lines = safe(text).split("\n")
    if columns:
        wrapper = textwrap.TextWrapper(
            max(20, columns - len(indent)), break_long_words=False, break_on_hyphens=False
        )
        lines = [piece for line in lines for piece in wrapper.wrap(line) or [""]]
    return "\n".join(indent + line for line in lines)


def say(text: str = "") -> None:
    print(wrapped(text))


def note(text: str) -> None:
    """A remark that is no part of the command's result."""
    sys.stdout.flush()
    print(wrapped(text, stream=sys.stderr), file=sys.stderr)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
