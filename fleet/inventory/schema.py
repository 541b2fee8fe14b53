"""The keys of a table: one definition for validation and for `fleet schema`.

It is written for pydantic's core, which loads in a quarter of the time that pydantic's type hints take.
"""

import re

from pydantic_core import CoreConfig, CoreSchema, SchemaValidator
from pydantic_core import core_schema as core
from pydantic_core.core_schema import no_info_after_validator_function as after
from pydantic_core.core_schema import no_info_before_validator_function as before

from fleet.inventory.address import check_user
from fleet.trees import Tree


def _line(text: str) -> str:
    if re.search(r"[\x00-\x1f\x7f\x85\u2028\u2029]", text):
        raise ValueError("it has a newline or another control character in it", "Keep the value on one line.")
    return text


def _env_text(text: str) -> str:
    if "${" in text:
        raise ValueError(
            "it holds ${, which .env would expand and cannot escape",
            "Write the value out. To copy a variable, name it under secrets.",
        )
    return _line(text)


def _filled(value: object) -> object:
    if not value:
        raise ValueError("it is empty", "Give it a value, or remove the key.")
    return value


def _variable(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
        raise ValueError("not a variable's name", "Use the name alone: letters, digits and _.")
    return name


def _group(name: str) -> str:
    if not re.fullmatch(r"\w[\w.-]*", name):
        raise ValueError(f"{name!r} is not a group name", "Use letters, digits, '.', '-' and '_'.")
    return name.lower()


def _number(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("it must be a number", "Write a whole number.")
    return value


def _trimmed(value: object) -> object:
    return value.strip() if isinstance(value, str) else value


def _listed(value: object) -> object:
    return [part for part in value.split(",") if part.strip()] if isinstance(value, str) else value


def _one_or_more(value: object) -> object:
    return [value] if isinstance(value, str) else value


def _by_own_name(value: object) -> object:
    names = _listed(value)
    return {str(name).strip(): name for name in names} if isinstance(names, list) else names


def _none_if_false(value: object) -> object:
    return "" if value is False else value


def _env_value(value: object) -> object:
    return str(value).lower() if isinstance(value, bool) else value


def _ssh_values(value: object) -> object:
    values = value if isinstance(value, list) else [value]
    return [("yes" if item else "no") if isinstance(item, bool) else item for item in values]


def _jump(value: object) -> object:
    if value is False or str(value).strip().lower() in ("false", "none", ""):
        return False
    if not isinstance(value, str):
        raise ValueError("it must name a host", 'Write jump = "bastion", or false for none.')
    return value


def _paragraphs(value: object) -> object:
    return "\n".join(map(str, value)) if isinstance(value, list) else value


def _either(*choices: CoreSchema) -> CoreSchema:
    return core.union_schema(list(choices))


def _key(description: str, schema: CoreSchema) -> core.TypedDictField:
    return core.typed_dict_field(schema, required=False, metadata=_shown_with(description=description))


def _table(title: str, description: str, keys: dict[str, core.TypedDictField]) -> CoreSchema:
    return core.typed_dict_schema(
        keys,
        ref=title,
        extra_behavior="forbid",
        config=CoreConfig(str_strip_whitespace=True, coerce_numbers_to_str=True),
        metadata=_shown_with(title=title, description=description, additionalProperties=False),
    )


def _shown_with(**entries: object) -> Tree:
    """Entries for the JSON schema. Pydantic 2.11 does not derive additionalProperties from extra_behavior."""
    return {"pydantic_js_updates": entries}


_TEXT, _BOOL = core.str_schema(), core.bool_schema()
_TEXTS = core.list_schema(_TEXT)
_TEXT_OR_FALSE = _either(_TEXT, core.literal_schema([False]))
_FLAG = before(_trimmed, _BOOL)
_VARIABLE = after(_variable, _TEXT)
_LINE = after(_line, _TEXT)
_FILLED_LINES = core.list_schema(after(_filled, _LINE))
_ENV_TEXT = after(_env_text, _TEXT)
_ENV_VALUE = before(
    _env_value, _ENV_TEXT, json_schema_input_schema=_either(_TEXT, core.float_schema(), _BOOL)
)
_SSH_VALUES = before(
    _ssh_values, _FILLED_LINES, json_schema_input_schema=_either(_TEXT, core.int_schema(), _BOOL, _TEXTS)
)
_SECRETS = before(
    _by_own_name,
    core.dict_schema(_VARIABLE, _VARIABLE),
    json_schema_input_schema=_either(_TEXTS, core.dict_schema(_TEXT, _TEXT)),
)

# The keys that are about an agent, whether a host's or a hub's.
_AGENT_KEYS = {
    "timeout": _key("Seconds a command may take.", before(_number, core.int_schema(ge=1))),
    "notes": _key("What the agent should know.", before(_paragraphs, _TEXT)),
    "toolsets": _key("Hermes's toolsets, on every platform.", before(_listed, _TEXTS)),
    "hermes": _key("Settings for config.yaml, except the target's.", core.dict_schema(_TEXT)),
    "env": _key("Plain values for .env.", core.dict_schema(_VARIABLE, _ENV_VALUE)),
    "secrets": _key(
        "Variables to copy into .env: a list, or the profile's name = the source's name.", _SECRETS
    ),
    "soul": _key(
        "The agent's persona: a file, relative to the inventory; false for none.",
        before(_none_if_false, _LINE, json_schema_input_schema=_TEXT_OR_FALSE),
    ),
    "skills": _key(
        "Skills' folders, or folders of them, relative to the inventory.", before(_listed, _FILLED_LINES)
    ),
    "read_only": _key("Agents may only run commands that read.", _FLAG),
    "allow_commands": _key(
        "Patterns for simple commands that count as reading.", before(_one_or_more, _FILLED_LINES)
    ),
}
_HOST_KEYS = _AGENT_KEYS | {
    "address": _key("Name, IP address or ssh alias; also user@host:port.", _TEXT),
    "user": _key("The account to log in to.", after(check_user, _TEXT)),
    "port": _key("The SSH port.", before(_number, core.int_schema(ge=1, le=65535))),
    "key": _key("Private key file, relative to the inventory.", after(_filled, _ENV_TEXT)),
    "jump": _key("An inventory host or a ProxyJump value; false for none.", before(_jump, _TEXT_OR_FALSE)),
    "ssh": _key("Other OpenSSH options.", core.dict_schema(_TEXT, _SSH_VALUES)),
    "cwd": _key("Hermes's directory on the host.", after(_filled, _ENV_TEXT)),
    "groups": _key("The host's groups.", before(_listed, core.list_schema(after(_group, _TEXT)))),
    "optional": _key("Being unreachable is only a warning.", _FLAG),
    "profile": _key("false for a host that gets no Hermes profile.", _FLAG),
    "allow_remote_hermes": _key("Accept that the account has its own Hermes.", _FLAG),
    "renamed_from": _key("The host's earlier name; its profile moves along.", _TEXT),
}
_HUB_KEYS = _AGENT_KEYS | {
    "hosts": _key(
        "Selectors for the hosts that it works on. Default: all.",
        after(_filled, before(_one_or_more, _FILLED_LINES)),
    ),
}
_TABLE = _table("Table", "The keys of [defaults], a group or a host.", _HOST_KEYS)
_HUB_TABLE = _table("HubTable", "The keys of a hub.", _HUB_KEYS)

TABLE, HUB_TABLE = SchemaValidator(_TABLE), SchemaValidator(_HUB_TABLE)
KEYS, HUB_KEYS = tuple(_HOST_KEYS), tuple(_HUB_KEYS)


def json_schema() -> Tree:
    from pydantic.json_schema import GenerateJsonSchema

    tables = core.dict_schema(_TEXT, _TABLE)
    sections = {
        "defaults": _TABLE,
        "groups": tables,
        "hosts": tables,
        "hubs": core.dict_schema(_TEXT, _HUB_TABLE),
    }
    document = core.typed_dict_schema(
        {name: core.typed_dict_field(schema, required=False) for name, schema in sections.items()},
        extra_behavior="forbid",
        metadata=_shown_with(title="fleet inventory", additionalProperties=False),
    )
    return {"$schema": GenerateJsonSchema.schema_dialect, **GenerateJsonSchema().generate(document)}
