"""One Ansible host's connection variables as inventory keys."""

import os
import re
from collections.abc import Mapping
from functools import cache
from typing import Any

from jinja2 import StrictUndefined, meta
from jinja2.sandbox import ImmutableSandboxedEnvironment

from fleet.importers.ansible_config import AnsibleConfig
from fleet.importers.ssh_arguments import Option, as_table, options_in
from fleet.importers.unusable import Unusable
from fleet.ssh.keys import with_variables
from fleet.trees import Tree

_PARAMIKO = ("paramiko", "paramiko_ssh")
# Each setting of Ansible's ssh plugin, and the variables that outrank it, strongest first.
_VARIABLES = {
    "host": ("ansible_ssh_host", "ansible_host"),
    "remote_user": ("ansible_ssh_user", "ansible_user"),
    "port": ("ansible_ssh_port", "ansible_port"),
    "private_key_file": ("ansible_ssh_private_key_file", "ansible_private_key_file"),
    "ssh_args": ("ansible_ssh_args",),
    "ssh_common_args": ("ansible_ssh_common_args",),
    "ssh_extra_args": ("ansible_ssh_extra_args",),
    "ssh_executable": ("ansible_ssh_executable",),
}
_TEMPLATE_DEPTH = 20
_JINJA = ImmutableSandboxedEnvironment(undefined=StrictUndefined)


def is_password(variable: str) -> bool:
    return re.search(r"(?i)(?<!by)pass|secret|token", variable) is not None


def host_table(name: str, variables: Tree, config: AnsibleConfig) -> Tree:
    known = {"inventory_hostname": name, "inventory_hostname_short": name.partition(".")[0], **variables}
    connection = _variable(known, "ansible_connection") or config.connection
    plugin = connection.rpartition(".")[2]
    if plugin not in ("ssh", "smart", *_PARAMIKO):
        raise Unusable(f"its connection is {connection}, not ssh")
    if name in ("localhost", "127.0.0.1", "::1") and not _says_how_to_connect(known):
        raise Unusable("it is this machine")
    settings = {setting: _setting(setting, known, config) for setting in _VARIABLES}
    if os.path.basename(settings["ssh_executable"]) not in ("", "ssh"):
        raise Unusable(f"Ansible reaches it with {settings['ssh_executable']}, not ssh")
    options = _command_line(settings, config)
    table = {"address": settings["host"] or name} | as_table(options)
    if key := _key(options, known, config):
        table["key"] = key
    if plugin in _PARAMIKO:
        _check_paramiko(table, known, config)
    return table


def _says_how_to_connect(known: Tree) -> bool:
    names = (name for key in ("remote_user", "port", "private_key_file") for name in _VARIABLES[key])
    address = _variable(known, *_VARIABLES["host"])
    return any(map(known.get, ("ansible_connection", *names))) or address not in (
        None,
        known["inventory_hostname"],
    )


def _variable(known: Tree, *names: str) -> str | None:
    for name in names:
        if known.get(name) is not None:
            return str(_resolved(name, known, name)).strip()
    return None


def _setting(setting: str, known: Tree, config: AnsibleConfig) -> str:
    """A variable replaces the whole of Ansible's own setting, even if it is empty."""
    value = _variable(known, *_VARIABLES[setting])
    if value is None:
        value = str(config.ssh.get(setting) or "")
        if "{{" in value:
            raise Unusable(f"{setting} in Ansible's settings is a template")
    return value


def _command_line(settings: dict[str, str], config: AnsibleConfig) -> list[Option]:
    """The options in the order in which Ansible hands them to ssh. So ssh_args outranks ansible_user."""
    own = {"User": "remote_user", "Port": "port", "IdentityFile": "private_key_file"}
    return [
        *options_in(settings["ssh_args"], config.folder),
        *((option, settings[setting]) for option, setting in own.items() if settings[setting]),
        *options_in(settings["ssh_common_args"], config.folder),
        *options_in(settings["ssh_extra_args"], config.folder),
    ]


def _key(options: list[Option], known: Tree, config: AnsibleConfig) -> str | None:
    """ssh tries every key, and the inventory takes one: the host's own before the one for every host."""
    keys = [value for option, value in options if option.lower() == "identityfile"]
    own = _variable(known, *_VARIABLES["private_key_file"])
    keys.sort(key=lambda key: (key != own, key == config.ssh.get("private_key_file")))
    if not keys:
        return None
    # ssh fills these in, and the inventory does not.
    if unknown := set(re.findall("%.", keys[0].removeprefix("%d"))) - {"%%"}:
        raise Unusable(f"the name of its key has {min(unknown)}, which fleet cannot fill in")
    key = with_variables(re.sub("^%d", "~", keys[0]).replace("%%", "%"))
    if key.startswith("~"):
        return key
    return os.path.normpath(config.folder / key)


def _check_paramiko(table: Tree, known: Tree, config: AnsibleConfig) -> None:
    """That plugin has variables of its own, and which ssh arguments it follows depends on its version."""
    has_own = config.paramiko_has_proxy or any(name.startswith("ansible_paramiko_") for name in known)
    if has_own or "jump" in table or "proxycommand" in map(str.lower, table.get("ssh", {})):
        raise Unusable("its connection is paramiko, with a route that ssh may not share")


@cache
def _compiled(text: str) -> tuple[Any, set[str]]:
    return _JINJA.from_string(text), meta.find_undeclared_variables(_JINJA.parse(text))


def _resolved(name: str, known: Mapping[str, Any], wanted: str, depth: int = 0) -> Any:
    """Templates see the inventory's own variables and nothing else: no lookups, facts or passwords."""
    value = known[name]
    if isinstance(value, dict) and "__ansible_vault" in value:
        raise Unusable(f"{wanted} is a vault value")
    if depth and is_password(name):
        raise Unusable(f"{wanted} is made from a password")
    if not isinstance(value, str) or ("{{" not in value and "{%" not in value):
        return value
    unresolved = Unusable(f"{wanted} is a template that the inventory's own variables do not resolve")
    if depth > _TEMPLATE_DEPTH:
        raise unresolved
    try:
        template, names = _compiled(value)
        values = {key: _resolved(key, known, wanted, depth + 1) for key in names if key in known}
        text = str(template.render(values))
    except Unusable:
        raise
    except Exception:  # a template can raise anything
        raise unresolved from None
    if "__ansible_vault" in text:
        raise Unusable(f"{wanted} is a vault value")
    if "{{" in text or "{%" in text:
        raise unresolved
    return text
