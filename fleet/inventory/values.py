"""Values as people type them. Each ValueError carries what is wrong, then the fix."""

import re
from collections.abc import Callable
from typing import Any

from fleet.trees import KeyPath, Tree

Clean = Callable[[object], Any]
Mistakes = list[tuple[KeyPath, ValueError]]  # each with the keys that lead to it

_YES, _NO = ("true", "yes", "on", "t", "y", "1"), ("false", "no", "off", "f", "n", "0")


class EntryErrors(Exception):
    """All the mistakes inside a list or a table."""

    def __init__(self, mistakes: Mistakes) -> None:
        self.mistakes = mistakes


def text(value: object) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise ValueError("it must be text", "Write text in quotes.")
    return str(value).strip()


def line(value: object) -> str:
    clean = text(value)
    if re.search(r"[\x00-\x1f\x7f\x85\u2028\u2029]", clean):
        raise ValueError("it has a newline or another control character in it", "Keep the value on one line.")
    return clean


def flag(value: object) -> bool:
    word = value.strip().lower() if isinstance(value, str) else value
    if word not in (*_YES, *_NO, True, False):
        raise ValueError("it must be true or false", "Write one of the two, without quotes.")
    return word in (*_YES, True)


def whole_number(value: object, highest: int | None = None) -> int:
    """1 or more."""
    found = re.fullmatch(r"([+-]?[0-9](?:_?[0-9]){0,40})(?:\.0+)?", str(value).strip())
    if not found:
        raise ValueError("it must be a whole number", "Use digits alone, such as 22.")
    number = int(found[1])
    if number < 1:
        raise ValueError("it must be at least 1", "Raise it, or remove the key.")
    if highest and number > highest:
        raise ValueError(f"it must be at most {highest}", f"Use a number from 1 to {highest}.")
    return number


def filled(clean: Clean) -> Clean:
    def not_empty(value: object) -> Any:
        if result := clean(value):
            return result
        raise ValueError("it is empty", "Give it a value, or remove the key.")

    return not_empty


def list_of(clean: Clean, value: object) -> list[Any]:
    if not isinstance(value, list):
        raise ValueError("it must be a list", 'Write a list, such as ["a", "b"].')
    mistakes: Mistakes = []
    items = [attempt(clean, item, (), mistakes) for item in value]
    if mistakes:
        raise EntryErrors(mistakes)
    return items


def table_of(clean_key: Clean, clean: Clean, value: object) -> Tree:
    if not isinstance(value, dict):
        raise ValueError("it must be a table", "Write a table, such as { name = value }.")
    mistakes: Mistakes = []
    table = {
        attempt(clean_key, key, (key,), mistakes): attempt(clean, item, (key,), mistakes)
        for key, item in value.items()
    }
    if mistakes:
        raise EntryErrors(mistakes)
    return table


def attempt(clean: Clean, value: object, place: KeyPath, mistakes: Mistakes) -> Any:
    """The clean value, or None if it has mistakes."""
    try:
        return clean(value)
    except ValueError as error:
        mistakes.append((place, error))
    except EntryErrors as entries:
        mistakes.extend(((*place, *inner), error) for inner, error in entries.mistakes)
    return None
