"""Host ranges: pi[1-4] to four names, and back."""

import itertools
import math
import re
from collections.abc import Iterable, Sequence

from fleet.inventory.model import HOST_LIMIT

_SPAN = r" *[0-9]{1,18} *(?:- *[0-9]{1,18} *)?"
_RANGE = re.compile(rf"\[({_SPAN}(?:,{_SPAN})*)\]")
_LAST_NUMBER = re.compile(r"(.*?)([0-9]{1,18})([^0-9]*)")


def has_range(pattern: str) -> bool:
    return _RANGE.search(pattern) is not None


def expand(pattern: str) -> list[str]:
    pieces = _RANGE.split(pattern)
    if len(pieces) == 1:
        return pieces
    ranges = [[_span(text) for text in piece.split(",")] for piece in pieces[1::2]]
    count = math.prod(sum(len(numbers) for numbers, _ in spans) for spans in ranges)
    if count > HOST_LIMIT:
        raise ValueError(f"the range gives more than the limit of {HOST_LIMIT:,} hosts", "Make it smaller.")
    choices = [[piece] for piece in pieces]
    choices[1::2] = [[f"{n:0{width}}" for numbers, width in spans for n in numbers] for spans in ranges]
    return ["".join(parts) for parts in itertools.product(*choices)]


def _span(text: str) -> tuple[range, int]:
    first, _, last = text.replace(" ", "").partition("-")
    numbers = range(int(first), int(last or first) + 1)
    if not numbers:
        raise ValueError(f"the range [{text}] runs backwards", f"Write [{last}-{first}].")
    return numbers, len(first)


def fold(names: Iterable[str]) -> str:
    """A short selector for exactly these names."""
    families: dict[tuple[str, str], list[str]] = {}
    for name in names:
        match = _LAST_NUMBER.fullmatch(name)
        prefix, number, suffix = match.groups() if match else (name, "", "\0")
        families.setdefault((prefix, suffix), []).append(number)
    parts = []
    for (prefix, suffix), numbers in families.items():
        middle = numbers[0] if len(numbers) == 1 else f"[{_fold_numbers(sorted(numbers, key=_by_value))}]"
        parts.append(prefix + middle + suffix.strip("\0"))
    return ",".join(parts)


def narrowed(patterns: Sequence[str], kept: Sequence[int]) -> list[list[str]]:
    """Ranges that pair up, cut down to the `kept` positions. That can take several sets of patterns."""
    families: dict[tuple[tuple[str, str], ...], list[list[str]]] = {}
    split = [_around_last_range(pattern) for pattern in patterns]
    for position in kept:
        parts = [each[position] for each in split]
        family = tuple((before, after) for before, _, after in parts)
        families.setdefault(family, []).append([number for _, number, _ in parts])
    narrow = []
    for family, rows in families.items():
        middles = rows[0]
        if len(rows) > 1:
            middles = [f"[{_fold_numbers(numbers)}]" for numbers in zip(*rows, strict=True)]
        narrow.append(
            [before + middle + after for (before, after), middle in zip(family, middles, strict=True)]
        )
    return narrow


def _around_last_range(pattern: str) -> list[tuple[str, str, str]]:
    """Each value of the pattern, in three parts."""
    ranges = list(_RANGE.finditer(pattern))
    if not ranges:
        return [(pattern, "", "")]
    last = ranges[-1]
    return list(itertools.product(expand(pattern[: last.start()]), expand(last[0]), [pattern[last.end() :]]))


def _by_value(number: str) -> tuple[int, str]:
    return len(number), number


def _fold_numbers(numbers: Iterable[str]) -> str:
    runs: list[list[str]] = []
    for number in numbers:
        if runs and number == f"{int(runs[-1][1]) + 1:0{len(runs[-1][0])}}":
            runs[-1][1] = number
        else:
            runs.append([number, number])
    return ",".join(first if first == last else f"{first}-{last}" for first, last in runs)
