"""A TOML text as a list of statements, so that one can change while every other byte stays.

tomlkit cannot rename a table in place, and with a table it drops the comments above the next one.
"""

import contextlib
import re
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Any, Literal

import tomlkit
from tomlkit.items import Array, Item

from fleet.inventory.toml_text import STRING_OR_COMMENT
from fleet.trees import KeyPath


@dataclass(slots=True)
class _Statement:
    """A header, a key with its value, or a line with neither. Keys are in lower case, as fleet reads them."""

    text: str
    kind: Literal["header", "pair", "blank", "comment"]
    table: KeyPath = ()  # the header above a pair
    keys: KeyPath = ()  # those that it spells out itself
    spans: tuple[tuple[int, int], ...] = ()  # where each of them is in the text
    value: tuple[int, int] = (0, 0)

    @property
    def path(self) -> KeyPath:
        return (*self.table, *self.keys)

    def is_in(self, path: KeyPath) -> bool:
        return self.path[: len(path)] == path

    def with_key(self, depth: int, key: str) -> str:
        """The text with another key at that depth of the path, if this statement spells it out."""
        if not len(self.table) <= depth < len(self.path):
            return self.text
        start, end = self.spans[depth - len(self.table)]
        return self.text[:start] + tomlkit.key(key).as_string() + self.text[end:]


class Statements:
    """Edits the text of a valid TOML document. The caller must check what the result means."""

    def __init__(self, text: str) -> None:
        self._newline = "\r\n" if "\r\n" in text else "\n"
        self._lacks_last_newline = not text.endswith("\n")
        self._all = list(_split(text + self._newline * self._lacks_last_newline))

    @property
    def text(self) -> str:
        text = "".join(statement.text for statement in self._all)
        return text.removesuffix(self._newline) if self._lacks_last_newline else text

    def delete(self, *paths: KeyPath) -> None:
        """Comments above a table and after its last key stay, since they may be about what follows."""
        doomed = set(paths)
        kept: list[_Statement] = []
        after_doomed = in_doomed_table = False
        gap: list[_Statement] = []
        for statement in self._all:
            if not statement.keys:
                gap.append(statement)
                continue
            is_doomed = any(statement.path[:length] in doomed for length in range(len(statement.path) + 1))
            if not (in_doomed_table and statement.kind == "pair"):
                kept += _without_double_blank(kept, gap) if after_doomed else gap
            if statement.kind == "header":
                in_doomed_table = is_doomed
            if not is_doomed:
                kept.append(statement)
            after_doomed, gap = is_doomed, []
        kept += _without_double_blank(kept, gap) if after_doomed else gap
        while after_doomed and kept and kept[-1].kind == "blank":
            kept.pop()
        self._all = kept
        pairs = {statement.path for statement in kept if statement.kind == "pair"}
        for path in paths:
            if any(path[:length] in pairs for length in range(len(path))):
                self._edit_inline_table(path, None)

    def rename(self, path: KeyPath, key: str) -> None:
        depth = len(path) - 1
        texts = (each.with_key(depth, key) if each.is_in(path) else each.text for each in self._all)
        self._all = list(_split("".join(texts)))

    def copy(self, path: KeyPath, key: str) -> None:
        """Repeat a table under another name, right after it."""
        depth = len(path) - 1
        texts = [statement.text for statement in self._all]
        own = [index for index, statement in enumerate(self._all) if statement.is_in(path)]
        under_headers = ""
        for index in own:
            statement = self._all[index]
            if statement.kind == "pair" and len(statement.table) <= depth:
                texts[index] += statement.with_key(depth, key)
            else:
                under_headers += self._newline * (statement.kind == "header") + statement.with_key(depth, key)
        if own:
            texts[own[-1]] += under_headers
        self._all = list(_split("".join(texts)))

    def set(self, values: Mapping[KeyPath, str | list[str]]) -> None:
        absent = dict(values)
        for index, statement in enumerate(self._all):
            if statement.kind == "pair" and statement.path in absent:
                start, end = statement.value
                old = tomlkit.value(statement.text[start:end])
                written = _changed(old, absent.pop(statement.path)).as_string()
                self._replace(index, statement.text[:start] + written + statement.text[end:])
        for path, value in absent.items():
            if not self._edit_inline_table(path, value):
                self._insert(path, tomlkit.item(value).as_string())

    def _insert(self, path: KeyPath, written: str) -> None:
        """After the last key of the same table, in its manner."""
        parent = path[:-1]
        own = [index for index, statement in enumerate(self._all) if statement.is_in(parent)]
        beside = [
            index
            for index in own
            if self._all[index].path == parent
            or (self._all[index].kind == "pair" and len(self._all[index].table) <= len(parent))
        ]
        if beside:
            last = self._all[beside[-1]]
            start = ""
            if last.kind == "pair":
                start = last.text[: last.spans[len(parent) - len(last.table)][0]]
            self._replace(beside[-1], f"{last.text}{start}{path[-1]} = {written}{self._newline}")
        elif own:  # there are only headers of its inner tables
            first = self._all[own[0]]
            header = first.text[: first.spans[len(parent) - 1][1]].replace("[[", "[", 1) + "]"
            self._replace(own[0], self._newline.join([header, f"{path[-1]} = {written}", "", first.text]))

    def _edit_inline_table(self, path: KeyPath, value: str | list[str] | None) -> bool:
        """Set or delete a key inside a { table }. Whether there is such a table."""
        for index, statement in enumerate(self._all):
            length = len(statement.keys) + len(statement.table)
            if statement.kind != "pair" or length >= len(path) or statement.path != path[:length]:
                continue
            start, end = statement.value
            whole = tomlkit.value(statement.text[start:end])
            table: Any = whole
            for key in path[length:-1]:
                table = table[_as_spelled(table, key)]
            last = _as_spelled(table, path[-1])
            if value is None:
                table.pop(last, None)
            else:
                table[last] = _changed(table.get(last), value)
            self._replace(index, statement.text[:start] + whole.as_string() + statement.text[end:])
            return True
        return False

    def _replace(self, index: int, text: str) -> None:
        self._all[index : index + 1] = _split(text, self._all[index].table)


def _changed(old: object, new: str | list[str]) -> Item:
    """A list changes in place, so that its other items keep their lines and comments."""
    if not (isinstance(old, Array) and isinstance(new, list)):
        return tomlkit.item(new)
    items = [str(item).strip().lower() for item in old]
    for kind, start, end, new_start, new_end in reversed(SequenceMatcher(None, items, new).get_opcodes()):
        if kind == "equal":
            continue
        words = new[new_start:new_end]
        for index in reversed(range(start + len(words), end)):
            del old[index]
        for index, word in enumerate(words, start):
            if index < end:
                old[index] = word
            else:
                old.insert(index, word)
    with contextlib.suppress(ValueError):  # tomlkit can put an item inside a comment, or double a comma
        if [str(item).strip().lower() for item in tomllib.loads(f"x = {old.as_string()}")["x"]] == new:
            return old
    return tomlkit.item(new)


def _without_double_blank(before: list[_Statement], gap: list[_Statement]) -> list[_Statement]:
    if gap and gap[0].kind == "blank" and (not before or before[-1].kind == "blank"):
        return gap[1:]
    return gap


def _as_spelled(table: Any, key: str) -> str:
    return next((spelled for spelled in table if spelled.strip().lower() == key), key)


def _split(text: str, table: KeyPath = ()) -> Iterator[_Statement]:
    # With strings and comments blotted out, each bracket, dot and newline that is left is TOML's own.
    outline = STRING_OR_COMMENT.sub(lambda found: (" " if found[0][0] == "#" else "x") * len(found[0]), text)
    start = depth = 0
    for mark in re.finditer(r"[\[\]{}\n]", outline):
        depth += (mark[0] in "[{") - (mark[0] in "]}")
        if mark[0] == "\n" and depth == 0:
            statement = _parse(text[start : mark.end()], outline[start : mark.end()], table)
            if statement.kind == "header":
                table = statement.keys
            yield statement
            start = mark.end()


def _parse(text: str, outline: str, table: KeyPath) -> _Statement:
    if not outline.strip():
        return _Statement(text, "comment" if text.strip() else "blank")
    name, _, rest = outline.partition("=")
    spans = tuple(found.span() for found in re.finditer(r"[^\s.\[\]]+", name))
    keys = tuple(_key(text[start:end]) for start, end in spans)
    if name.lstrip().startswith("["):
        return _Statement(text, "header", (), keys, spans)
    value = len(outline) - len(rest.lstrip()), len(outline.rstrip())
    return _Statement(text, "pair", table, keys, spans, value)


def _key(spelled: str) -> str:
    if spelled[0] in "\"'":
        spelled = next(iter(tomllib.loads(f"{spelled} = 0")))
    return spelled.strip().lower()
