"""Write YAML that means the same in 1.1 and 1.2, and so to every Hermes."""

import io
import re
from dataclasses import dataclass, field
from functools import cache, lru_cache
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.representer import SafeRepresenter

_PLAIN = re.compile(r"[A-Za-z_/][A-Za-z0-9_./-]*")
_NOT_TEXT = frozenset({"y", "n", "yes", "no", "on", "off", "true", "false", "null"})


class _Representer(SafeRepresenter):
    """Quotes every string that some version of YAML would read as another type."""

    def ignore_aliases(self, data: Any) -> bool:
        return True

    def text(self, data: str) -> Any:
        plain = _PLAIN.fullmatch(data) and data.lower() not in _NOT_TEXT
        return self.represent_scalar("tag:yaml.org,2002:str", data, style=None if plain else '"')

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
    return "".join(_section(_Section(repr(item), dict([item]))) for item in config.items())


@dataclass(frozen=True, slots=True)
class _Section:
    """One top-level key and its value, in a form that can be looked up."""

    text: str
    data: dict[str, Any] = field(compare=False)


@lru_cache(64)
def _section(section: _Section) -> str:
    return render(section.data)


def render(data: Any, flow: bool = False) -> str:
    text = io.StringIO()
    _writer(flow).dump(data, text)
    return text.getvalue()
