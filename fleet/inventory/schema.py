"""The keys of a table: one definition for reading them and for `fleet schema`."""

import re
from functools import partial
from typing import NamedTuple

from fleet.inventory.address import check_user
from fleet.inventory.values import Clean, filled, flag, line, list_of, table_of, text, whole_number
from fleet.trees import Tree


class Key(NamedTuple):
    """What a key is for, how its value is read, and its type in JSON Schema."""

    description: str
    clean: Clean
    shown: Tree


def _env_text(value: object) -> str:
    if "${" in text(value):
        raise ValueError(
            "it holds ${, which .env would expand and cannot escape",
            "Write the value out. To copy a variable, name it under secrets.",
        )
    return line(value)


def _env_value(value: object) -> str:
    return _env_text(str(value).lower() if isinstance(value, bool) else value)


def _variable(value: object) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name := text(value)):
        raise ValueError("not a variable's name", "Use the name alone: letters, digits and _.")
    return name


def _group(value: object) -> str:
    if not re.fullmatch(r"\w[\w.-]*", name := text(value)):
        raise ValueError(f"{name!r} is not a group name", "Use letters, digits, '.', '-' and '_'.")
    return name.lower()


def _at_commas(value: object) -> object:
    return [part for part in value.split(",") if part.strip()] if isinstance(value, str) else value


def _listed(clean: Clean) -> Clean:
    return lambda value: list_of(clean, _at_commas(value))


def _lines(value: object) -> list[str]:
    return list_of(filled(line), [value] if isinstance(value, str) else value)


def _secrets(value: object) -> Tree:
    names = _at_commas(value)
    if isinstance(names, list):
        names = {str(name).strip(): name for name in names}
    return table_of(_variable, _variable, names)


def _soul(value: object) -> str:
    return "" if value is False else line(value)


def _ssh_values(value: object) -> list[str]:
    values = value if isinstance(value, list) else [value]
    return _lines([("yes" if item else "no") if isinstance(item, bool) else item for item in values])


def _jump(value: object) -> str | bool:
    if value is False or str(value).strip().lower() in ("false", "none", ""):
        return False
    if not isinstance(value, str):
        raise ValueError("it must name a host", 'Write jump = "bastion", or false for none.')
    return text(value)


def _paragraphs(value: object) -> str:
    return text("\n".join(map(str, value)) if isinstance(value, list) else value)


def _either(*choices: Tree) -> Tree:
    return {"anyOf": list(choices)}


def _named(values: Tree | bool) -> Tree:
    return {"type": "object", "additionalProperties": values}


_TEXT: Tree = {"type": "string"}
_BOOL: Tree = {"type": "boolean"}
_TEXTS: Tree = {"type": "array", "items": _TEXT}
_COUNT: Tree = {"type": "integer", "minimum": 1}
_TEXT_OR_FALSE = _either(_TEXT, _BOOL | {"const": False})

# The keys that are about an agent, whether a host's or a hub's.
_AGENT_KEYS = {
    "timeout": Key("Seconds a command may take.", whole_number, _COUNT),
    "notes": Key("What the agent should know.", _paragraphs, _TEXT),
    "toolsets": Key("Hermes's toolsets, on every platform.", _listed(text), _TEXTS),
    "hermes": Key(
        "Settings for config.yaml, except the target's.",
        partial(table_of, text, lambda value: value),
        _named(True),
    ),
    "env": Key(
        "Plain values for .env.",
        partial(table_of, _variable, _env_value),
        _named(_either(_TEXT, {"type": "number"}, _BOOL)),
    ),
    "secrets": Key(
        "Variables to copy into .env: a list, or the profile's name = the source's name.",
        _secrets,
        _either(_TEXTS, _named(_TEXT)),
    ),
    "soul": Key(
        "The agent's persona: a file, relative to the inventory; false for none.", _soul, _TEXT_OR_FALSE
    ),
    "skills": Key(
        "Skills' folders, or folders of them, relative to the inventory.", _listed(filled(line)), _TEXTS
    ),
    "read_only": Key("Agents may only run commands that read.", flag, _BOOL),
    "allow_commands": Key("Patterns for simple commands that count as reading.", _lines, _TEXTS),
}
KEYS = _AGENT_KEYS | {
    "address": Key("Name, IP address or ssh alias; also user@host:port.", text, _TEXT),
    "user": Key("The account to log in to.", lambda value: check_user(text(value)), _TEXT),
    "port": Key("The SSH port.", partial(whole_number, highest=65535), _COUNT | {"maximum": 65535}),
    "key": Key("Private key file, relative to the inventory.", filled(_env_text), _TEXT),
    "jump": Key("An inventory host or a ProxyJump value; false for none.", _jump, _TEXT_OR_FALSE),
    "ssh": Key(
        "Other OpenSSH options.",
        partial(table_of, text, _ssh_values),
        _named(_either(_TEXT, {"type": "integer"}, _BOOL, _TEXTS)),
    ),
    "cwd": Key("Hermes's directory on the host.", filled(_env_text), _TEXT),
    "groups": Key("The host's groups.", _listed(_group), _TEXTS),
    "optional": Key("Being unreachable is only a warning.", flag, _BOOL),
    "profile": Key("false for a host that gets no Hermes profile.", flag, _BOOL),
    "allow_remote_hermes": Key("Accept that the account has its own Hermes.", flag, _BOOL),
    "renamed_from": Key("The host's earlier name; its profile moves along.", text, _TEXT),
}
HUB_KEYS = _AGENT_KEYS | {
    "hosts": Key("Selectors for the hosts that it works on. Default: all.", filled(_lines), _TEXTS),
}


def json_schema() -> Tree:
    table, hub_table = {"$ref": "#/$defs/Table"}, {"$ref": "#/$defs/HubTable"}
    sections = {"defaults": table, "groups": _named(table), "hosts": _named(table), "hubs": _named(hub_table)}
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "fleet inventory",
        **_named(False),
        "properties": sections,
        "$defs": {
            "Table": _table_schema("The keys of [defaults], a group or a host.", KEYS),
            "HubTable": _table_schema("The keys of a hub.", HUB_KEYS),
        },
    }


def _table_schema(description: str, keys: dict[str, Key]) -> Tree:
    properties = {name: {"description": key.description, **key.shown} for name, key in keys.items()}
    return {"description": description, **_named(False), "properties": properties}
