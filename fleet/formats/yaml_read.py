"""Read config.yaml as Hermes does: YAML 1.1, through PyYAML."""

import contextlib
import pickle
from functools import lru_cache
from pathlib import Path
from typing import Any

import yaml

from fleet.errors import FleetError
from fleet.formats.yaml_sections import sections
from fleet.trees import Tree

_NODE_LIMIT = 1_000_000
_SafeLoader: Any = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_TEXT = "tag:yaml.org,2002:str"


class Loader(_SafeLoader):  # type: ignore[misc]
    """PyYAML's safe loader, with a short cut for plain text, which is most of a profile."""

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        if node.tag == _TEXT and isinstance(node, yaml.ScalarNode):
            return node.value
        return super().construct_object(node, deep)


def parse_config(text: str, path: str | Path, unique_keys: bool = False) -> Tree:
    with contextlib.suppress(FleetError):  # the whole file decides what is wrong, and on which line
        parts = {name: pickle.loads(_parsed_section(part)) for name, part in sections(text).items()}
        if parts and all(list(part) == [name] for name, part in parts.items()):
            return {name: part[name] for name, part in parts.items()}
    return parse_whole(text, path, unique_keys)


@lru_cache(256)
def _parsed_section(text: str) -> bytes:
    """Pickled, which is the quickest way to give each caller a copy of its own."""
    return pickle.dumps(parse_whole(text, "", unique_keys=True))


def parse_whole(text: str, path: str | Path, unique_keys: bool) -> Tree:
    fix = "Mend that line; fleet leaves the file alone until then."
    loader = Loader(text)
    try:
        node = loader.get_single_node()
        if node is not None and (unique_keys or "*" in text):
            _inspect(node, path, unique_keys)
        data = None if node is None else loader.construct_document(node)
    except yaml.MarkedYAMLError as error:
        # Only the position and the kind of fault: the line itself may hold a key.
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        start = f" (in what starts on line {error.context_mark.line + 1})" if error.context_mark else ""
        problem = (
            (error.problem or "").partition(" '")[0] if "tag" in (error.problem or "") else error.problem
        )
        raise FleetError(f"{path}, line {line}: not valid YAML: {problem}{start}.", fix) from None
    except yaml.reader.ReaderError as error:
        line = text.encode()[: error.position].count(b"\n") + 1
        raise FleetError(f"{path}, line {line}: not valid YAML: a control character.", fix) from None
    except (ValueError, RecursionError):
        raise FleetError(f"{path}: not valid YAML: a date or number is impossible.", "Quote it.") from None
    finally:
        loader.dispose()
    if data is not None and not isinstance(data, dict):
        raise FleetError(f"{path}, line {node.start_mark.line + 1}: expected settings, as `key: value`.", fix)
    return data or {}


def _inspect(root: yaml.Node, path: str | Path, unique_keys: bool) -> None:
    """Refuse what newer Hermes refuses, and aliases that would take for ever to follow."""
    waiting = [root]
    for _ in range(_NODE_LIMIT):
        if not waiting:
            return
        node = waiting.pop()
        if isinstance(node, yaml.SequenceNode):
            waiting += node.value
        elif isinstance(node, yaml.MappingNode):
            seen = set()
            for key, value in node.value:
                if unique_keys and isinstance(key, yaml.ScalarNode) and key.value != "<<":
                    if key.value in seen:
                        message = (
                            f"{path}, line {key.start_mark.line + 1}: the key {key.value} is given twice."
                        )
                        raise FleetError(
                            message, "Merge the two: Hermes drops the first or refuses the file."
                        )
                    seen.add(key.value)
                waiting.append(value)
    raise FleetError(
        f"{path} has more than the limit of {_NODE_LIMIT:,} values.", "Does an alias include itself?"
    )
