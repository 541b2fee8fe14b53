"""What can be known of a command's words before the shell expands them."""

import os.path
import re
from collections.abc import Sequence
from typing import NamedTuple

# Stands for text that only the host knows. No command can contain it.
HOLE = "\0"


class NotReading(Exception):
    """One sentence on why a command does not count as reading."""


class Word(NamedTuple):
    """One word of a command."""

    text: str  # without its quotes, and with expansions as typed
    masked: str  # the same, with HOLE for each variable and substitution
    start: str  # what every word that it expands to begins with
    exact: bool = False  # it expands to `start` and nothing else
    single: bool = True  # it expands to just one word
    dashless: bool = False  # it is not empty and starts with no dash, even if `start` is empty

    @property
    def may_be_option(self) -> bool:
        if self.exact:
            return self.text.startswith("-") and self.text != "-"
        return self.start.startswith("-") or not (self.start or self.dashless)

    def may_start_with(self, *prefixes: str) -> bool:
        if self.exact:
            return self.text.startswith(prefixes)
        return any(self.start.startswith(prefix) or prefix.startswith(self.start) for prefix in prefixes)

    def after(self, count: int) -> "Word":
        """Without its first characters, which must be known."""
        return Word(self.text[count:], self.masked[count:], self.start[count:], self.exact, self.single)


class Redirection(NamedTuple):
    """An operator such as `>>`, and the word after it."""

    operator: str
    target: Word


class Simple(NamedTuple):
    """A simple command. It has no words if it only assigns or redirects."""

    assignments: Sequence[Word] = ()
    words: Sequence[Word] = ()
    redirections: Sequence[Redirection] = ()
    loop_variables: frozenset[str] = frozenset()


def literal(text: str) -> Word:
    return Word(text, text, text, exact=True)


def unknown(text: str, *, single: bool) -> Word:
    return Word(text, HOLE, "", single=single)


def one_of(words: Sequence[Word], text: str) -> Word:
    """Any one of the words that these expand to."""
    start = os.path.commonprefix([word.start for word in words])  # noqa: RUF071 - these are no paths
    dashless = all(word.dashless or word.start[:1] not in {"", "-"} for word in words)
    return Word(text, HOLE, start, dashless=dashless)


def joined(pieces: Sequence[Word]) -> Word:
    """Pieces with nothing between them. A piece that is split can start a word with anything."""
    text = "".join(piece.text for piece in pieces)
    if all(piece.exact for piece in pieces):
        return literal(text)
    masked = "".join(piece.masked for piece in pieces)
    if any(not piece.single and HOLE in piece.masked for piece in pieces):
        return Word(text, masked, "", single=False)
    first = next(index for index, piece in enumerate(pieces) if not piece.exact)
    start = "".join(piece.start for piece in pieces[: first + 1])
    single = all(piece.single for piece in pieces)
    return Word(text, masked, start, single=single, dashless=pieces[first].dashless)


def is_assignment(text: str) -> bool:
    return re.match(r"[A-Za-z_][A-Za-z0-9_]*\+?=", text) is not None


def quoted(text: str) -> str:
    """For a message: short, on one line, and with nothing that a terminal would act on."""
    if len(text) > 60:
        text = text[:57] + "..."
    return "`" + "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text) + "`"


def spelled(words: Sequence[Word]) -> str:
    return " ".join(word.text for word in words)
