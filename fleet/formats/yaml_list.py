"""Add one word to a list in config.yaml, and change no other byte."""

import yaml

from fleet.errors import FleetError
from fleet.formats.yaml_edit import edited
from fleet.formats.yaml_read import Loader, parse_config
from fleet.trees import KeyPath, canonical, lookup, with_value


def with_item(text: str, place: KeyPath, word: str, path: str) -> str:
    """`word` and the keys must need no quotes. The list and the tables above it are made if need be."""
    old = parse_config(text, path)
    present = lookup(old, place, None)
    new = with_value(old, place, [*present, word] if isinstance(present, list) else [word])
    inserted = _inserted(text, yaml.compose(text, Loader), place, word)
    if inserted is None:
        return edited(text, old, new, path)
    if canonical(parse_config(inserted, path)) != canonical(new):  # as when an alias shares the list
        raise FleetError(f"{path} has a shape that fleet cannot edit without changing other values.")
    return inserted


def _inserted(text: str, node: yaml.Node | None, place: KeyPath, word: str) -> str | None:
    """None where only whole keys are missing, which the general editor adds as well."""
    if isinstance(node, yaml.MappingNode) and place:
        for key, value in node.value:
            if key.value == place[0]:
                return _inserted(text, value, place[1:], word)
        entry = f"[{word}]"
        for name in reversed(place):
            entry = f"{{{name}: {entry}}}"
        return _in_brackets(text, node, entry[1:-1]) if node.flow_style else None
    if not isinstance(node, yaml.SequenceNode) or place:
        return None
    if node.flow_style:
        return _in_brackets(text, node, word)
    item = node.value[-1]
    line_start = text.rfind("\n", 0, item.start_mark.index) + 1
    newline = "\r\n" if "\r\n" in text else "\n"
    before, ending, after = text[item.end_mark.index :].partition(newline)
    dash = text[line_start : item.start_mark.index]
    return f"{text[: item.end_mark.index]}{before}{newline}{dash}{word}{ending}{after}"


def _in_brackets(text: str, node: yaml.CollectionNode, piece: str) -> str:
    if not node.value:
        position = node.end_mark.index - 1
    elif isinstance(node, yaml.SequenceNode):
        position, piece = node.value[-1].end_mark.index, f", {piece}"
    else:
        position, piece = node.value[0][0].start_mark.index, f"{piece}, "
    return text[:position] + piece + text[position:]
