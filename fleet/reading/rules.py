"""The rule for each program: its usage lines, or code. A rule raises NotReading, or says what else runs."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import pairwise, takewhile
from typing import NamedTuple

from fleet.reading import forms
from fleet.reading.words import (
    HOLE,
    NotReading,
    Word,
    is_assignment,
    literal,
    one_of,
    quoted,
    spelled,
    unknown,
)

Words = Sequence[Word]

# `[[` evaluates both sides of these as arithmetic.
COMPARISONS = {"-eq", "-ne", "-lt", "-le", "-gt", "-ge"}
# `%n` assigns to a variable.
PRINTF_FORMAT = re.compile(r"(?:[^%]|%[-+ #0-9.*']*+[%bcdeEfgGioqsuxX])*")
# The words that xargs adds.
INPUT = unknown("(input)", single=False)


class Effects(NamedTuple):
    """What a program does beyond reading."""

    commands: Sequence[Words] = ()
    scripts: Sequence[str] = ()
    exports: Words = ()  # NAME=VALUE, for other programs
    assignments: Words = ()  # NAME=VALUE, in the shell


def refusal(words: Words, at: int) -> NotReading:
    """Name the word that does not fit."""
    command = quoted(spelled(words))
    if at >= len(words):
        return NotReading(f"{command} is not known to only read.")
    word = words[at]
    if not word.exact:
        return NotReading(f"{quoted(word.text)} in {command} could expand to something unsafe; write it out.")
    return NotReading(f"{quoted(words[0].text)} with {quoted(word.text)} is not known to only read.")


def by_forms(program: str, words: Words) -> Effects:
    """The rule for every other program."""
    misses = []
    for form in forms.forms_of(program):
        found = forms.match(form, words)
        if found.fits:
            return _wrapped(program, words, found) if found.wraps else Effects()
        misses.append(found.at)
    raise refusal(words, max(misses, default=len(words)))


def wrapped_in(program: str, words: Words) -> Effects:
    """What a wrapper runs, even with options that keep it from counting as reading."""
    if program == "eval":
        return Effects(scripts=[spelled(words[1:])])
    if program in {"su", "runuser"}:
        pairs = pairwise(word.text for word in words)
        return Effects(scripts=[text for option, text in pairs if option in {"-c", "-lc", "--command"}])
    if program == "find":
        commands: list[list[Word]] = []
        is_inside = False
        for word in words:
            if is_inside := is_inside and word.text not in {";", "+"}:
                commands[-1].append(word)
            elif is_inside := word.text in {"-exec", "-execdir", "-ok", "-okdir"}:
                commands.append([])
        return Effects(commands=commands)
    with suppress(NotReading):
        return by_forms(program, words)
    for form in forms.forms_of(program):
        if (
            form
            and form[-1].startswith("COMMAND")
            and (found := forms.match(form, words, skip_unknown=True)).fits
        ):
            with suppress(NotReading):
                return _wrapped(program, words, found)
    return Effects()


def _wrapped(program: str, words: Words, found: forms.Match) -> Effects:
    command = words[found.at :]
    if program in {"env", "sudo"}:
        exports = list(takewhile(lambda word: is_assignment(word.text), command))
        if not all(word.single for word in exports):
            raise refusal(words, found.at)
        return Effects(commands=[command[len(exports) :]], exports=exports)
    if program == "xargs":
        return Effects(
            commands=[_with_input(command, [value for name, value in found.options if name == "-I"])]
        )
    if program in {"sh", "bash", "dash", "ash"}:
        command = command[:1]  # The rest are the script's $0, $1...
    elif program != "watch":
        return Effects(commands=[command])
    if not all(word.exact for word in command) or command[0].may_start_with("-", "+"):
        raise refusal(words, found.at)
    return Effects(scripts=[spelled(command)])


def _with_input(command: Words, marks: Sequence[Word | None]) -> Words:
    """What xargs runs. Some later options cancel -I, so the input may also come last."""
    for mark in marks:
        if len(marks) > 1 or not (mark and mark.exact and mark.text):
            raise refusal(command, len(command))
        command = _filled(command, mark.text, unknown(mark.text, single=True))
    return [*command, INPUT]


def _filled(command: Words, mark: str, value: Word) -> Words:
    """With the value in place of each mark. Text that is not known could hold a mark too."""
    filled = []
    for word in command:
        if word.exact and word.text == mark:
            filled.append(value)
        elif word.exact and mark not in word.text:
            filled.append(word)
        else:
            start = word.start.partition(mark[0])[0]
            filled.append(Word(word.text, word.masked.replace(mark, HOLE), start, single=word.single))
    return filled


def _find(words: Words) -> Effects:
    bare, valued = (set(forms.lines()[name][0].split()) for name in ("@find-bare", "@find-valued"))
    at = 1
    while at < len(words) and words[at].text in {"-H", "-L", "-P", "-E", "-x"}:
        at += 1
    roots = list(takewhile(lambda word: not word.may_be_option and word.text not in bare, words[at:]))
    at += len(roots)
    path = one_of(roots or [literal(".")], "{}")
    commands = []
    while at < len(words):
        word, value = words[at], words[at + 1 : at + 2]
        if word.exact and word.text in bare:
            at += 1
        elif word.exact and word.text in valued and value and value[0].single:
            at += 2
        elif word == literal("-exec"):
            end = _end_of_exec(words, at)
            paths = path._replace(single=words[end].text == ";")
            commands.append(_filled(words[at + 1 : end], "{}", paths))
            at = end + 1
        else:
            raise refusal(words, at + bool(word.text in valued and value))
    return Effects(commands=commands)


def _end_of_exec(words: Words, start: int) -> int:
    for at in range(start + 1, len(words)):
        word = words[at]
        if word.text == ";" or (word.text == "+" and words[at - 1].text == "{}"):
            return at
        # It could end the command early, and what follows would be find's own. BusyBox ends it at any `+`.
        if word.text == "+" or (not word.exact and word.may_start_with(";", "+")):
            raise refusal(words, at)
    raise refusal(words, start)


def _test(words: Words) -> Effects:
    """`-v` evaluates a subscript in the next word, so whatever could be `-v` must come before a plain one."""
    for at, word in enumerate(words):
        following = words[at + 1 : at + 2]
        is_plain = all(other.exact and "[" not in other.text for other in following)
        if word.text == "-v" or not word.single or not (word.exact or is_plain):
            raise refusal(words, at)
        is_arithmetic = words[0].text == "[[" and word.text in COMPARISONS
        if is_arithmetic and not all(side.text.isdigit() for side in (words[at - 1], *following)):
            raise NotReading(f"{quoted(spelled(words))} can run text as a command; use single brackets.")
    return Effects()


def _printf(words: Words) -> Effects:
    if len(words) < 2 or words[1].may_be_option or not words[1].exact:
        raise refusal(words, 1)
    if not PRINTF_FORMAT.fullmatch(words[1].text):
        raise refusal(words, 1)
    return Effects()


def _read(words: Words) -> Effects:
    assignments = []
    for at, word in enumerate(words[1:], start=1):
        if word.exact and word.text.isidentifier():
            assignments.append(Word(word.text, HOLE, f"{word.text}="))
        elif word != literal("-r"):
            raise refusal(words, at)
    return Effects(assignments=assignments)


def _export(words: Words) -> Effects:
    for at, word in enumerate(words[1:], start=1):
        if not (word.single and is_assignment(word.start)):
            raise refusal(words, at)
    return Effects(exports=words[1:])


RULES: dict[str, Callable[[Words], Effects]] = {
    "find": _find,
    "test": _test,
    "[": _test,
    "[[": _test,
    "printf": _printf,
    "read": _read,
    "export": _export,
}
