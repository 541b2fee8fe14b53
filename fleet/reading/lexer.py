"""Split a simple command into words as bash does.

tree-sitter's own words cannot be trusted: it splits `a$b.c` in two, and takes the arguments after a
redirection for its targets. Whatever is not listed here is refused.
"""

import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

from fleet.reading.words import (
    HOLE,
    NotReading,
    Redirection,
    Simple,
    Word,
    is_assignment,
    joined,
    literal,
    quoted,
    unknown,
)

NAME = r"[A-Za-z_][A-Za-z0-9_]*"
BLANKS = re.compile(r"(?:[ \t]|\\\n)*")
END_OF_COMMAND = re.compile(r"[\n;|)#]|&(?!>)|\Z")
END_OF_WORD = re.compile(r"(?:\\\n)*[ \t]|[\n;|&()]|[<>](?!\()|\Z")
OPERATOR = re.compile(r"&>>?|[0-9]?(<<<|<<|<>|<&|>&|>>|>\||[<>](?!\())")
PLAIN = re.compile(r"[^ \t\n;|&()<>\\'\"`$*?\[{~]+")
SELF_QUOTED = re.compile(r"'([^']*)'|\\([^\n])")
IN_QUOTES = re.compile(r"([^\\\"`$]+|\\(?![\\\"`$\n]))|\\([\\\"`$])")
BLANK_ESCAPES = re.compile(r"\$'((?:\\[tnr])+)'")
TEST_BRACKET = re.compile(r"\[\[?(?=[ \t])")
# Other ranges, such as {Z..a}, produce a backtick and a backslash that bash then acts on.
PLAIN_RANGE = re.compile(r"\{(?:[0-9]+\.\.[0-9]+|[a-z]\.\.[a-z])\}")
OPEN_BRACE = Word("{", "{", "", single=False)
VARIABLE = re.compile(rf"\$({NAME})|\$\{{({NAME})\}}")
NUMBER = re.compile(r"\$[?$#]|\$\(\([0-9 +*/%-]*(?:\([0-9 +*/%-]*\)[0-9 +*/%-]*)*\)\)")
PARAMETER = re.compile(rf"\$[0-9@*!-]|\$\{{#?{NAME}(?:(?::?[-+]|[#%/^,])[\w .,:/*?#%^=+@-]*|:[0-9:]+)?\}}")
LONE_DOLLAR = re.compile(r"\$(?=[ \t\n/|)]|\Z)")
BACKTICKS = re.compile(r"`([^`\\]*)`")


class Loop(NamedTuple):
    """What the variable of a `for` loop holds."""

    value: Word
    splits: bool  # if it is not quoted


def unclear(text: str) -> NotReading:
    return NotReading(f"The shell syntax at {quoted(text.strip())} cannot be checked; write it more plainly.")


class Lexer:
    """A position in a script. It hands each substitution to its owner."""

    def __init__(
        self, text: str, on_substitution: Callable[[], None], on_backticks: Callable[[str], None]
    ) -> None:
        self.text = text
        self.at = 0
        self.loops: Mapping[str, Loop] = {}
        self._on_substitution = on_substitution
        self._on_backticks = on_backticks

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := pattern.match(self.text, self.at):
            self.at = match.end()
        return match

    def lost(self) -> NotReading:
        return unclear(self.text[self.at :].strip() or self.text)

    def simple(self) -> Simple:
        """Everything up to the operator that ends a command."""
        assignments: list[Word] = []
        words: list[Word] = []
        redirections: list[Redirection] = []
        while self.take(BLANKS) and not END_OF_COMMAND.match(self.text, self.at):
            begin = self.at
            if operator := self.take(OPERATOR):
                self.take(BLANKS)
                redirections.append(Redirection(operator[1] or operator[0], self.word()))
                continue
            word = self.word()
            typed = self.text[begin : self.at]
            # `{NAME}>file` assigns to NAME. Where sh is dash, `a &>file b` runs b.
            is_descriptor = self.text.startswith(("<", ">"), self.at) and (typed.isdigit() or "}" in typed)
            if is_descriptor or (redirections and redirections[-1].operator.startswith("&")):
                raise unclear(self.text[begin:])
            if not words and is_assignment(typed):
                # The shell does not split the value, and the name is known whatever follows.
                assignments.append(word._replace(start=word.start or typed[: typed.index("=") + 1]))
            else:
                words.append(word)
        return Simple(assignments, words, redirections, frozenset(self.loops))

    def word(self) -> Word:
        pieces: list[Word] = []
        begin = self.at
        if self.text.startswith("#", self.at):
            raise self.lost()
        while not END_OF_WORD.match(self.text, self.at):
            pieces.append(self._piece(pieces))
        if not pieces:
            raise self.lost()
        if OPEN_BRACE not in pieces:
            return joined(pieces)
        typed = self.text[begin : self.at]
        inside = typed.partition("{")[2].rpartition("}")[0]
        if "," not in inside and ".." not in inside:
            return joined([literal("{") if piece == OPEN_BRACE else piece for piece in pieces])
        # Braces expand first, so they can put a new variable's name together.
        word = joined(pieces)
        if HOLE in word.masked or ".." in PLAIN_RANGE.sub("", typed):
            raise unclear(typed)
        return word

    def _piece(self, before: list[Word]) -> Word:
        if match := self.take(PLAIN) or self.take(TEST_BRACKET):
            return literal(match[0])
        if match := self.take(SELF_QUOTED):
            return literal(match[1] or match[2] or "")
        if match := self.take(BLANK_ESCAPES):
            return literal(match[1].encode().decode("unicode_escape"))
        char = self.text[self.at]
        if char == '"':
            return self._string()
        if char in "<>":
            return Word(self._substitution(), HOLE, "/dev/fd/")
        if char not in "*?[{~":
            return self._expansion(in_quotes=False)
        self.at += 1
        if char != "~":
            return Word(char, char, "", single=False)
        if before and not before[-1].text.endswith(("=", ":")):
            return literal(char)
        if self.text.startswith("/", self.at) or END_OF_WORD.match(self.text, self.at):
            return Word(char, char, char)
        # Another account's home can be /dev, and `~-` is a variable.
        return Word(char, char, "")

    def _string(self) -> Word:
        pieces: list[Word] = []
        self.at += 1
        while not self.text.startswith('"', self.at):
            if match := self.take(IN_QUOTES):
                pieces.append(literal(match[1] or match[2]))
            elif self.text.startswith('$"', self.at):
                self.at += 1
                pieces.append(literal("$"))
            else:
                pieces.append(self._expansion(in_quotes=True))
        self.at += 1
        return joined(pieces)

    def _expansion(self, *, in_quotes: bool) -> Word:
        if self.take(LONE_DOLLAR):
            return literal("$")
        if match := self.take(VARIABLE):
            loop = self.loops.get(match[1] or match[2])
            if loop and (in_quotes or not loop.splits):
                return loop.value._replace(text=match[0])
            return unknown(match[0], single=in_quotes)
        if match := self.take(NUMBER):
            return unknown(match[0], single=True)
        if match := self.take(PARAMETER):
            return unknown(match[0], single=in_quotes and match[0] != "$@")
        if match := self.take(BACKTICKS):
            self._on_backticks(match[1])
            return unknown(match[0], single=in_quotes)
        if self.text.startswith(("$((", "$["), self.at):
            raise NotReading(
                f"The arithmetic at {quoted(self.text[self.at :])} can run text as a command; use expr."
            )
        if self.text.startswith("$(", self.at):
            return unknown(self._substitution(), single=in_quotes)
        raise self.lost()

    def _substitution(self) -> str:
        begin = self.at
        self._on_substitution()
        return self.text[begin : self.at]
