"""Nested tables, as TOML and YAML load them."""

from collections.abc import Iterator, Mapping
from typing import Any

Tree = dict[str, Any]
KeyPath = tuple[str, ...]

MISSING: Any = object()


def table(value: object) -> Tree:
    return value if isinstance(value, dict) else {}


def merged(base: Mapping[str, Any], layer: Mapping[str, Any]) -> Tree:
    """Tables merge deeply, other values replace. Neither argument changes."""
    result = dict(base)
    for key, value in layer.items():
        below = result.get(key)
        result[key] = merged(below, value) if isinstance(value, dict) and isinstance(below, dict) else value
    return result


def lookup(tree: Any, path: KeyPath, default: Any = MISSING) -> Any:
    for key in path:
        if not isinstance(tree, dict) or key not in tree:
            return default
        tree = tree[key]
    return tree


def with_value(tree: Tree, path: KeyPath, value: Any) -> Tree:
    """A copy with `path` set, or removed for MISSING. Copying keeps YAML aliases apart."""
    result = dict(tree)
    if len(path) > 1:
        value = with_value(table(tree.get(path[0])), path[1:], value) or MISSING
    if value is MISSING:
        result.pop(path[0], None)
    else:
        result[path[0]] = value
    return result


def leaves(tree: Mapping[str, Any], above: KeyPath = ()) -> Iterator[tuple[KeyPath, Any]]:
    """Every value that is not a table of names. A list is one value."""
    for key, value in tree.items():
        if isinstance(value, dict) and value and all(isinstance(name, str) for name in value):
            yield from leaves(value, (*above, key))
        else:
            yield (*above, key), value


def scalars(value: Any, above: KeyPath = ()) -> Iterator[tuple[KeyPath, Any]]:
    """Every scalar, also inside lists, with the table keys that lead to it."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from scalars(inner, (*above, str(key)))
    elif isinstance(value, list):
        for inner in value:
            yield from scalars(inner, above)
    else:
        yield above, value


def canonical(value: Any) -> str:
    """Equal for equal values, whatever their key order. Unlike ==, it tells 1 from true."""
    if isinstance(value, dict):
        return "{" + ",".join(sorted(f"{key!r}:{canonical(inner)}" for key, inner in value.items())) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(canonical, value)) + "]"
    return repr(value)
