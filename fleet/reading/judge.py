"""Decide whether a shell command only reads. Whatever is unknown does not."""

import re
import shlex
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from fleet.errors import FleetError
from fleet.reading import forms, rules, script
from fleet.reading.words import HOLE, NotReading, Redirection, Word, literal, quoted, spelled

MAX_LENGTH = 10_000
SYSTEM_FOLDER = re.compile(r"\A(?:/usr|/usr/local|/opt/homebrew|/opt/vc|/snap)?/s?bin/(?=[^/]+\Z)")


def why_not_reading(command: str, allowed: Sequence[str] = ()) -> str | None:
    """A sentence on the first part that neither reads nor matches a pattern in `allowed`, or else None."""
    if len(command) > MAX_LENGTH:
        return _too_long(command)
    try:
        _check_script(command, [_normal(pattern) for pattern in allowed], depth=0)
    except NotReading as reason:
        return str(reason)
    return None


def simple_commands(command: str) -> list[str]:
    """Each simple command without its wrappers, quotes, assignments, redirections and system folder.

    It also covers commands that do not read, as far as their text shows what they run.
    """
    if len(command) > MAX_LENGTH:
        raise FleetError(_too_long(command))
    return list(_in_script(command, depth=0))


def _too_long(command: str) -> str:
    return f"The command has {len(command):,} characters and the limit is {MAX_LENGTH:,}; split it up."


def _normal(pattern: str) -> str:
    """Spelled as commands are: one space between words, and no quotes."""
    try:
        return " ".join(shlex.split(pattern))
    except ValueError:
        return " ".join(pattern.split())


def _program(words: Sequence[Word]) -> str:
    return SYSTEM_FOLDER.sub("", words[0].text)


def _check_script(text: str, allowed: Sequence[str], depth: int) -> None:
    for simple in script.parse(text, depth):
        is_read = list(simple.words[:1]) == [literal("read")]
        for assignment in simple.assignments:
            if not (is_read and assignment.start.startswith("IFS=")):
                _check_assignment(assignment, simple.loop_variables, exported=bool(simple.words))
        _check_command(simple.words, allowed, simple.loop_variables, depth)
        for redirection in simple.redirections:
            _check_redirection(redirection)


def _check_command(words: Sequence[Word], allowed: Sequence[str], loops: frozenset[str], depth: int) -> None:
    if not words:
        return
    script.check_depth(depth)
    if not words[0].exact:
        raise NotReading(f"{quoted(words[0].text)} could name any program; write it out.")
    program = _program(words)
    if _is_allowed(words, allowed):
        return
    rule = rules.RULES.get(program)
    effects = rule(words) if rule else rules.by_forms(program, words)
    for assignment in effects.exports:
        _check_assignment(assignment, loops, exported=True)
    for assignment in effects.assignments:
        _check_assignment(assignment, loops, exported=False)
    for command in effects.commands:
        _check_command(command, allowed, loops, depth + 1)
    for text in effects.scripts:
        _check_script(text, allowed, depth + 1)


def _is_allowed(words: Sequence[Word], allowed: Sequence[str]) -> bool:
    arguments = "".join(f" {word.masked}" for word in words[1:])
    for pattern in allowed:
        # Unknown text and a wildcard can have any length, so `?` must not stand for them.
        masked = arguments.replace(HOLE, HOLE * (1 + pattern.count("?") + pattern.count("[")))
        masked = masked.replace("*", "*" * (1 + pattern.count("?") + pattern.count("[!")))
        if any(fnmatchcase(name + masked, pattern) for name in (words[0].text, _program(words))):
            return True
    return False


def _check_assignment(assignment: Word, loops: frozenset[str], *, exported: bool) -> None:
    name = assignment.start.partition("=")[0].removesuffix("+")
    if name in loops:
        raise NotReading(f"{quoted(name)} is set again inside its own loop; use another name.")
    if forms.fits("<setting>", assignment) or (not exported and forms.fits("<variable>", literal(name))):
        return
    advice = "" if exported else "; use a lower-case name of your own"
    raise NotReading(f"Setting {quoted(name or assignment.text)} can change what commands do{advice}.")


def _check_redirection(redirection: Redirection) -> None:
    operator, target = redirection
    shown = quoted(f"{operator} {target.text}")
    if operator == "<<<":
        return
    if operator == "<":
        if target.may_start_with("/dev/tcp/", "/dev/udp/"):
            raise NotReading(f"{shown} could open a network connection; pass the file to cat instead.")
        return
    # A higher number could be a file that the login shell left open.
    if operator in {">&", "<&"} and target.exact and target.text in {"0", "1", "2", "-"}:
        return
    if operator in {"<<", "<>", "<&"} or not (target.exact and target.text == "/dev/null"):
        raise NotReading(f"{shown} can write to a file.")


def _in_script(text: str, depth: int) -> Iterator[str]:
    try:
        found = script.parse(text, depth)
    except NotReading:
        found = script.parse_loosely(text)
    for simple in found:
        yield from _peeled(simple.words, depth)


def _peeled(words: Sequence[Word], depth: int) -> Iterator[str]:
    words = [literal(word.text) for word in words if word != rules.INPUT]
    if not words:
        return
    if depth > script.MAX_DEPTH:
        raise FleetError(f"The command nests more than {script.MAX_DEPTH} commands; split it up.")
    program = _program(words)
    effects = rules.wrapped_in(program, words)
    if program == "find" or not (any(effects.commands) or effects.scripts):
        yield spelled([literal(program), *words[1:]])
    for command in effects.commands:
        yield from _peeled(command, depth + 1)
    for text in effects.scripts:
        yield from _in_script(text, depth + 1)
