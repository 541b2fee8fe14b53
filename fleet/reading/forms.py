"""Match a command against the usage lines in known/. docs/reading.md explains how to write one."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import NamedTuple

from fleet.reading.awk_and_sed import awk_only_prints, sed_only_prints
from fleet.reading.words import Word, literal

KNOWN = Path(__file__).with_name("known")
NEGATIVE_NUMBER = re.compile(r"-[0-9]+[smhdw]?")


class Option(NamedTuple):
    """What an option takes."""

    value: str | None  # the operand pattern for its value, if it has one
    attached: bool  # the value is optional, so never the next word
    alone: bool  # it is a word of its own, for programs that do not follow getopt


class Match(NamedTuple):
    """How far a form got."""

    fits: bool
    at: int  # the word that does not fit; or else where the wrapped command starts
    options: Sequence[tuple[str, Word | None]] = ()
    wraps: bool = False


@cache
def lines() -> dict[str, list[str]]:
    """The text after each program, `@set` and `<kind>`. A line is taken apart only when it is needed."""
    found: dict[str, list[str]] = {}
    for path in sorted(KNOWN.glob("*.txt")):
        for line in path.read_text(encoding="utf-8").replace("\n    ", " ").splitlines():
            if line and not line.startswith("#"):
                names, _, rest = line.partition(" ")
                for name in names.split("|"):
                    found.setdefault(name, []).append(rest)
    return found


def forms_of(program: str) -> list[list[str]]:
    if not program[:1].isalnum() and program != ":":
        return []
    return [_tokens(line) for line in lines().get(program, ())]


def _tokens(line: str) -> list[str]:
    tokens = []
    for token in line.split():
        tokens += _tokens(lines()[token][0]) if token.startswith("@") else [token]
    return tokens


def fits(pattern: str, word: Word) -> bool:
    """Whether the word is what an operand pattern asks for."""
    if pattern == "_":
        return True
    if pattern == "<file>":
        # gawk opens /inet/... as a socket, and a pager runs +...
        return not word.may_start_with("/inet", "+")
    if not word.exact:
        return False
    if pattern == "<awk>":
        return awk_only_prints(word.text)
    if pattern == "<sed>":
        return sed_only_prints(word.text)
    if pattern.startswith("<"):
        return re.fullmatch(lines()[pattern][0], word.text, re.ASCII) is not None
    return any(fnmatchcase(word.text, choice) for choice in pattern.split("|"))


def declared(token: str) -> dict[str, Option]:
    """The options in a token such as `-abc`, `-n=`, `--color=?`, `-o=/dev/null` or `'-brief'`."""
    names, equals, value = token.removeprefix("!").replace("'", "").partition("=")
    option = Option((value.removeprefix("?") or "_") if equals else None, value.startswith("?"), "'" in token)
    if "'" in token or "|" in names or names.startswith("--"):
        return dict.fromkeys(names.split("|"), option)
    return {f"-{letter}": option for letter in names[1:]}


def match(form: Sequence[str], words: Sequence[Word], *, skip_unknown: bool = False) -> Match:
    return _Matcher(words, skip_unknown).run(form)


class _Matcher:
    """One try of one form. An option is known from its place in the form onward."""

    def __init__(self, words: Sequence[Word], skip_unknown: bool) -> None:
        self.words = words
        self.skip_unknown = skip_unknown
        self.at = 1
        self.known: dict[str, Option] = {}
        self.required: list[set[str]] = []
        self.seen: list[tuple[str, Word | None]] = []

    def run(self, form: Sequence[str]) -> Match:
        for token in form:
            if token == "--":
                self.known = {}
            elif token.startswith(("-", "!", "'")):
                options = declared(token)
                self.known.update(options)
                if token.startswith("!"):
                    self.required.append(set(options))
            elif token == "**":
                return Match(True, self.at)
            elif not self._options():
                return Match(False, self.at)
            elif token.startswith("COMMAND"):
                return self._command(token.partition("=")[2] or "_")
            elif token.startswith("[") and self.at == len(self.words):
                return Match(True, self.at)
            elif not self._operands(token.removeprefix("[").removesuffix("]")):
                return Match(False, self.at)
        return Match(self._options() and self.at == len(self.words), self.at)

    def _command(self, pattern: str) -> Match:
        if self.at < len(self.words) and self.words[self.at] == literal("--"):
            self.at += 1
        found = self.at < len(self.words) and fits(pattern, self.words[self.at])
        return Match(found, self.at, self.seen, wraps=True)

    def _operands(self, token: str) -> bool:
        if token == "DASHES":
            found = self.at < len(self.words) and self.words[self.at] == literal("--")
            self.at += found
            return found
        if not token.endswith("..."):
            return self.at < len(self.words) and self.words[self.at].single and self._operand(token)
        while self.at < len(self.words):
            if not (self._operand(token.removesuffix("...") or "_") and self._options()):
                return False
        return True

    def _operand(self, pattern: str) -> bool:
        word = self.words[self.at]
        if (word.may_be_option and not self.skip_unknown) or not fits(pattern, word):
            return False
        self.at += 1
        return True

    def _options(self) -> bool:
        """Take the options up to the next operand."""
        while self.at < len(self.words):
            word = self.words[self.at]
            if not (word.may_be_option and word.start.startswith("-")) or word == literal("--"):
                break
            if not (word.single and self._option(word)) and not self.skip_unknown:
                return False
            self.at += 1
        required, self.required = self.required, []
        return all(any(name in names for name, _ in self.seen) for names in required)

    def _option(self, word: Word) -> bool:
        name, equals, _ = word.start.partition("=")
        if word.exact and name[1:].isdigit() and "-#" in self.known:
            return not equals
        if len(name) > 2 and name in self.known:
            if equals:
                return self._value(name, word.after(len(name) + 1))
            return word.exact and self._bare(name)
        for index, letter in enumerate(word.start[1:], start=2):
            name = f"-{letter}"
            if name not in self.known or letter == "#" or (self.known[name].alone and word.text != name):
                return False
            if index == len(word.start):
                # Unknown text after the letter could be more letters, or nothing.
                return word.exact and self._bare(name)
            if self.known[name].value is not None:
                return self._value(name, word.after(index))
            self.seen.append((name, None))
        return False

    def _bare(self, name: str) -> bool:
        """An option with no value attached."""
        option = self.known[name]
        if option.value is None or option.attached:
            self.seen.append((name, None))
            return True
        if self.at + 1 == len(self.words):
            return False
        self.at += 1
        value = self.words[self.at]
        # Where a system's option takes no value, this word would be an option of its own.
        if value.may_be_option and not (value.exact and NEGATIVE_NUMBER.fullmatch(value.text)):
            return False
        return value.single and self._value(name, value)

    def _value(self, name: str, value: Word) -> bool:
        pattern = self.known[name].value
        self.seen.append((name, value))
        return pattern is not None and fits(pattern, value)
