"""Change values in config.yaml by splicing its text, so that every other byte stays.

A round trip through a YAML library would re-indent and re-wrap the file and move comments.
"""

import contextlib
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from ruamel.yaml import YAML, events
from ruamel.yaml.error import YAMLError

from fleet.errors import FleetError
from fleet.formats.alike import same
from fleet.formats.yaml_read import parse_config
from fleet.formats.yaml_sections import sections
from fleet.formats.yaml_write import render, render_block
from fleet.trees import Tree

Splice = tuple[int, int, str]

_BREAK = re.compile("\r\n|[\r\n\x85\u2028\u2029]")
_COMMENT = re.compile(r"(?<!\S)#[^\r\n]*")
_PARSER = YAML(typ="safe")


@dataclass(eq=False)
class _Node:
    """Where one YAML value stands in the text."""

    kind: str  # "text", "alias", "block" for a block mapping, or "other"
    start: int
    end: int
    column: int
    anchor: str | None
    value: str = ""
    children: list["_Node"] = field(default_factory=list)

    def walk(self) -> Iterator["_Node"]:
        yield self
        for child in self.children:
            yield from child.walk()


def edited(text: str, old: Tree, new: Tree, path: str) -> str:
    """`text`, which holds `old`, changed to hold `new`."""
    for edit in (_edited_by_section, _edited_whole):
        with contextlib.suppress(FleetError, YAMLError):
            result = edit(text, old, new)
            if result is not None and same(parse_config(result, path, unique_keys=True), new):
                return result
    fix = "Write those settings as plain `key: value` lines, then sync again."
    raise FleetError(f"{path} has a shape that fleet cannot edit without changing other values.", fix)


def _edited_by_section(text: str, old: Tree, new: Tree) -> str | None:
    """The same result, without the work of outlining the sections that stay as they are."""
    parts = sections(text)
    if not parts or list(parts) != list(old) or not old.keys() <= new.keys() or not text.endswith("\n"):
        return None
    wanted = {name: {name: new[name]} for name in parts}
    wanted[list(parts)[-1]] |= {name: value for name, value in new.items() if name not in old}
    for name, after in wanted.items():
        if not same(before := {name: old[name]}, after):
            parts[name] = _edited_whole(parts[name], before, after)
    return "".join(parts.values())


def _edited_whole(text: str, old: Tree, new: Tree) -> str:
    editor = _Editor(text)
    splices = editor.plan(old, new)
    # An alias would follow an edit to its anchor, so it gets the old value written out.
    while expansions := editor.alias_expansions(splices):
        editor = _Editor(editor.spliced(expansions))
        splices = editor.plan(old, new)
    return editor.spliced(splices)


class _Editor:
    """Works out the splices that turn one document's values into others."""

    def __init__(self, text: str) -> None:
        self.newline = "\r\n" if "\r\n" in text else "\n"
        self.text = text if not text or text.endswith("\n") else text + self.newline
        self.root = _outline(self.text)

    def plan(self, old: Tree, new: Tree) -> list[Splice]:
        root = self.root
        if root is None or (root.kind == "text" and not root.value):
            return [(len(self.text), len(self.text), self._block(new, 0) + self.newline if new else "")]
        splices = self._mapping(root, old, new)
        if splices is None:
            return [(root.start, root.end, self._comments(root, root.start, 0) + self._block(new, 0))]
        return splices

    def spliced(self, splices: list[Splice]) -> str:
        pieces, position = [], 0
        for start, end, replacement in sorted(splices, key=lambda splice: splice[:2]):
            pieces += [self.text[position:start], replacement]
            position = end
        return "".join(pieces) + self.text[position:]

    def alias_expansions(self, splices: list[Splice]) -> list[Splice]:
        if self.root is None or "*" not in self.text:
            return []
        nodes = list(self.root.walk())
        touched = {
            node.anchor
            for node in nodes
            if node.anchor
            and node.kind != "alias"
            and any(start <= self._line_end(node.end) and end >= node.start for start, end, _ in splices)
        }
        aliases = [node for node in nodes if node.kind == "alias" and node.anchor in touched]
        if not aliases:
            return []
        # Let Hermes's own parser say what each anchor holds.
        names = [alias.anchor for alias in aliases]
        question = (
            f"{' ' * self.root.children[0].column}fleet aliases: "
            f"[{', '.join(f'*{name} ' for name in names)}]\n"
        )
        end = self._line_end(self.root.end)
        values = parse_config(self.text[:end] + question, "")["fleet aliases"]
        return [
            (alias.start, alias.end, render([value], flow=True).strip()[1:-1])
            for alias, value in zip(aliases, values, strict=True)
        ]

    def _mapping(self, node: _Node, old: Any, new: Any) -> list[Splice] | None:
        """Splices inside a mapping, or None if it has to be written afresh."""
        if node.kind != "block" or not isinstance(old, dict) or not isinstance(new, dict) or not new:
            return None
        entries = {
            key.value: (key, value)
            for key, value in zip(node.children[::2], node.children[1::2], strict=True)
        }
        removed = [key for key in old if key not in new]
        changed = [key for key in new if key not in old or not same(new[key], old[key])]
        if (removed and "<<" in entries) or any(
            key not in entries and "<<" not in entries for key in (*removed, *changed) if key in old
        ):
            return None
        indent = node.children[0].column
        splices: list[Splice] = []
        for key in removed:
            name, value = entries[key]
            end = self._line_end(value.end)
            comments = self._comments(value, name.end, indent, end)
            splices.append((name.start - indent, end, (" " * indent + comments).rstrip(" ")))
        for key in changed:
            if key in entries and key in old:
                splices += self._entry(*entries[key], old[key], {key: new[key]})
        if added := {key: new[key] for key in changed if key not in entries or key not in old}:
            end = self._line_end(node.end)
            splices.append((end, end, " " * indent + self._block(added, indent) + self.newline))
        return splices

    def _entry(self, name: _Node, value: _Node, old: Any, entry: Tree) -> list[Splice]:
        inner = self._mapping(value, old, next(iter(entry.values())))
        if inner is not None:
            return inner
        replacement = self._comments(value, name.end, name.column) + self._block(entry, name.column)
        return [(name.start, value.end, replacement)]

    def _block(self, data: Tree, indent: int) -> str:
        return render_block(data).rstrip("\n").replace("\n", self.newline + " " * indent)

    def _comments(self, node: _Node, start: int, indent: int, end: int | None = None) -> str:
        """The comments in a stretch that is about to go, each on a line of its own."""
        gaps, position = [], start
        for leaf in node.walk():
            if leaf.kind in ("text", "alias"):
                header = re.match(r"[|>][^\r\n]*", self.text[leaf.start : leaf.end])
                gaps.append(self.text[position : leaf.start + (header.end() if header else 0)])
                position = leaf.end
        gaps.append(self.text[position : end or node.end])
        return "".join(
            comment + self.newline + " " * indent for gap in gaps for comment in _COMMENT.findall(gap)
        )

    def _line_end(self, position: int) -> int:
        match = _BREAK.search(self.text, position)
        return match.end() if match else len(self.text)


def _outline(text: str) -> _Node | None:
    line_starts = [0, *(match.end() for match in _BREAK.finditer(text)), len(text)]
    stack = [_Node("other", 0, 0, 0, None)]
    for event in _PARSER.parse(text):
        start, end = (line_starts[mark.line] + mark.column for mark in (event.start_mark, event.end_mark))
        if isinstance(event, events.CollectionEndEvent):
            node = stack.pop()
            # A block collection's end mark lies past the comments that belong to the next key.
            node.end = end if end > start or not node.children else node.children[-1].end
        elif isinstance(event, events.NodeEvent):
            node = _Node("other", start, end, event.start_mark.column, event.anchor)
            stack[-1].children.append(node)
            if isinstance(event, events.CollectionStartEvent):
                node.kind = (
                    "block"
                    if isinstance(event, events.MappingStartEvent) and not event.flow_style
                    else "other"
                )
                stack.append(node)
            elif isinstance(event, events.ScalarEvent):
                node.kind, node.value = "text", event.value
                if event.style in ("|", ">"):
                    kept = re.match(r"[^|>]*.\d?\+", text[start:end])  # its blank lines are part of the value
                    body = text[start:end].rstrip(" ")
                    node.end = start + len(
                        re.sub(r"\r?\n\Z", "", body) if kept else re.sub(r"(\r?\n *)+\Z", "", body)
                    )
            else:
                node.kind = "alias"
    return stack[0].children[0] if stack[0].children else None
