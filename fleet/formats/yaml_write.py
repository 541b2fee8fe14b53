"""Write YAML that means the same in 1.1 and 1.2, and so to every Hermes."""

import io
import re
from functools import cache
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.representer import SafeRepresenter
from ruamel.yaml.tag import Tag

from fleet.formats.alike import once_for_each_value

_TEXT = Tag(suffix="tag:yaml.org,2002:str")  # given as a string, it would be decoded anew for each value
_PLAIN = re.compile(r"[A-Za-z_/][A-Za-z0-9_./-]*")
_SHORT_WORD = re.compile(r"\w{1,50}", re.ASCII)  # as a key, it gets a line of its own above a table
_NOT_TEXT = frozenset({"y", "n", "yes", "no", "on", "off", "true", "false", "null"})


class _Representer(SafeRepresenter):
    """Quotes every string that some version of YAML would read as another type."""

    def ignore_aliases(self, data: Any) -> bool:
        return True

    def text(self, data: str) -> Any:
        plain = _PLAIN.fullmatch(data) and data.lower() not in _NOT_TEXT
        return self.represent_scalar(_TEXT, data, style=None if plain else '"')

    def number(self, data: float) -> Any:
        if "e" in repr(data) and "." not in repr(data):  # 1.1 needs the point in 1.0e-07
            return self.represent_scalar("tag:yaml.org,2002:float", repr(data).replace("e", ".0e"))
        return self.represent_float(data)


_Representer.add_representer(str, _Representer.text)
_Representer.add_representer(float, _Representer.number)


@cache
def _writer(flow: bool) -> YAML:
    writer = YAML(typ="safe")
    writer.Representer = _Representer
    writer.default_flow_style = flow
    writer.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
    writer.width = 2**30
    return writer


def render_config(config: dict[str, Any]) -> str:
    """A whole file. Most sections are the same in every profile, and are rendered once."""
    return "".join(_section(item) for item in config.items())


@once_for_each_value
def _section(item: tuple[str, Any]) -> str:
    """A table is put together from its entries, since few of them differ between profiles."""
    name, value = item
    if not (isinstance(value, dict) and value and _SHORT_WORD.fullmatch(str(name))):
        return render({name: value})
    entries = [render_block({name: {key: inner}}).partition("\n") for key, inner in value.items()]
    heading = entries[0][0]
    return heading + "\n" + "".join(lines for _, _, lines in entries)


@once_for_each_value
def render_block(data: dict[str, Any]) -> str:
    return render(data)


def render(data: Any, flow: bool = False) -> str:
    text = io.StringIO()
    _writer(flow).dump(data, text)
    return text.getvalue()
