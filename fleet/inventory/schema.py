"""The keys of a table: one definition for validation and for `fleet schema`."""

import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, TypeAdapter, with_config
from typing_extensions import TypedDict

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


_EnvText = Annotated[str, AfterValidator(_env_text)]
_FilledEnvText = Annotated[_EnvText, AfterValidator(_filled)]
_Variable = Annotated[str, AfterValidator(_variable)]
_Flag = Annotated[bool, BeforeValidator(_trimmed)]
_FilledLine = Annotated[str, AfterValidator(_line), AfterValidator(_filled)]
_SshValues = Annotated[
    list[_FilledLine], BeforeValidator(_ssh_values, json_schema_input_type=str | int | bool | list[str])
]
_EnvValue = Annotated[_EnvText, BeforeValidator(_env_value, json_schema_input_type=str | float | bool)]
_AS_LIST = BeforeValidator(_listed)


_STRICT = ConfigDict(extra="forbid", str_strip_whitespace=True, coerce_numbers_to_str=True, defer_build=True)


class _AgentKeys(TypedDict, total=False):
    """The keys that are about an agent, whether a host's or a hub's."""

    timeout: Annotated[int, Field(ge=1, description="Seconds a command may take."), BeforeValidator(_number)]
    notes: Annotated[str, BeforeValidator(_paragraphs), Field(description="What the agent should know.")]
    toolsets: Annotated[list[str], _AS_LIST, Field(description="Hermes's toolsets, on every platform.")]
    hermes: Annotated[dict[str, Any], Field(description="Settings for config.yaml, except the target's.")]
    env: Annotated[dict[_Variable, _EnvValue], Field(description="Plain values for .env.")]
    secrets: Annotated[
        dict[_Variable, _Variable],
        BeforeValidator(_by_own_name, json_schema_input_type=list[str] | dict[str, str]),
        Field(description="Variables to copy into .env: a list, or the profile's name = the source's name."),
    ]
    soul: Annotated[
        str,
        AfterValidator(_line),
        BeforeValidator(_none_if_false, json_schema_input_type=str | Literal[False]),
        Field(description="The agent's persona: a file, relative to the inventory; false for none."),
    ]
    skills: Annotated[
        list[_FilledLine],
        _AS_LIST,
        Field(description="Skills' folders, or folders of them, relative to the inventory."),
    ]
    read_only: Annotated[_Flag, Field(description="Agents may only run commands that read.")]
    allow_commands: Annotated[
        list[_FilledLine],
        BeforeValidator(_one_or_more),
        Field(description="Patterns for simple commands that count as reading."),
    ]


@with_config(_STRICT)
class Table(_AgentKeys, total=False):
    """The keys of [defaults], a group or a host."""

    address: Annotated[str, Field(description="Name, IP address or ssh alias; also user@host:port.")]
    user: Annotated[str, AfterValidator(check_user), Field(description="The account to log in to.")]
    port: Annotated[int, Field(ge=1, le=65535, description="The SSH port."), BeforeValidator(_number)]
    key: Annotated[_FilledEnvText, Field(description="Private key file, relative to the inventory.")]
    jump: Annotated[
        str | Literal[False],
        BeforeValidator(_jump),
        Field(description="An inventory host or a ProxyJump value; false for none."),
    ]
    ssh: Annotated[dict[str, _SshValues], Field(description="Other OpenSSH options.")]
    cwd: Annotated[_FilledEnvText, Field(description="Hermes's directory on the host.")]
    groups: Annotated[
        list[Annotated[str, AfterValidator(_group)]], _AS_LIST, Field(description="The host's groups.")
    ]
    optional: Annotated[_Flag, Field(description="Being unreachable is only a warning.")]
    profile: Annotated[_Flag, Field(description="false for a host that gets no Hermes profile.")]
    allow_remote_hermes: Annotated[_Flag, Field(description="Accept that the account has its own Hermes.")]
    renamed_from: Annotated[str, Field(description="The host's earlier name; its profile moves along.")]


@with_config(_STRICT)
class HubTable(_AgentKeys, total=False):
    """The keys of a hub."""

    hosts: Annotated[
        list[_FilledLine],
        BeforeValidator(_one_or_more),
        AfterValidator(_filled),
        Field(description="Selectors for the hosts that it works on. Default: all."),
    ]


TABLE: TypeAdapter[Any] = TypeAdapter(Table)
HUB_TABLE: TypeAdapter[Any] = TypeAdapter(HubTable)
KEYS, HUB_KEYS = tuple(Table.__annotations__), tuple(HubTable.__annotations__)


def json_schema() -> Tree:
    @with_config(ConfigDict(extra="forbid", title="fleet inventory"))
    class Document(TypedDict, total=False):
        defaults: Table
        groups: dict[str, Table]
        hosts: dict[str, Table]
        hubs: dict[str, HubTable]

    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **TypeAdapter(Document).json_schema()}
