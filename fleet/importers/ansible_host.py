"""One Ansible host's connection variables as inventory keys."""

import getopt
import os
import re
import shlex
from collections.abc import Mapping
from functools import cache
from typing import Any

from jinja2 import StrictUndefined, meta
from jinja2.sandbox import ImmutableSandboxedEnvironment

from fleet.trees import Tree

_SSH = ("ssh", "smart", "paramiko", "paramiko_ssh")
# Where both are set, Ansible's ssh plugin prefers the ansible_ssh_ name.
_KEYS = {
    "address": ("ansible_ssh_host", "ansible_host"),
    "user": ("ansible_ssh_user", "ansible_user"),
    "port": ("ansible_ssh_port", "ansible_port"),
    "key": ("ansible_ssh_private_key_file", "ansible_private_key_file"),
}
_ARGUMENTS = ("ansible_ssh_args", "ansible_ssh_common_args", "ansible_ssh_extra_args")
_FLAGS = {
    "-J": "ProxyJump",
    "-p": "Port",
    "-l": "User",
    "-i": "IdentityFile",
    "-b": "BindAddress",
    "-c": "Ciphers",
}
_SWITCHES = {
    "-A": ("ForwardAgent", "yes"),
    "-C": ("Compression", "yes"),
    "-4": ("AddressFamily", "inet"),
    "-6": ("AddressFamily", "inet6"),
}
_OWN_KEYS = {"proxyjump": "jump", "port": "port", "user": "user", "identityfile": "key"}
_DROPPED = ("controlmaster", "controlpath", "controlpersist", "batchmode", "requesttty", "remotecommand")
_TEMPLATE_DEPTH = 20
_JINJA = ImmutableSandboxedEnvironment(undefined=StrictUndefined)


class Unusable(Exception):
    """Why a host is skipped."""


def is_password(variable: str) -> bool:
    return re.search(r"(?i)(?<!by)pass|secret|token", variable) is not None


def host_table(name: str, variables: Tree) -> Tree:
    known = {"inventory_hostname": name, "inventory_hostname_short": name.partition(".")[0], **variables}

    def value(*names: str) -> str | None:
        found = next((key for key in names if known.get(key) not in (None, "")), None)
        return found and str(_resolved(found, known, found)).strip()

    connection = value("ansible_connection") or "ssh"
    if connection.rpartition(".")[2] not in _SSH:
        raise Unusable(f"its connection is {connection}, not ssh")
    table: Tree = {key: found for key, names in _KEYS.items() if (found := value(*names))}
    table.setdefault("address", name)
    if (
        name in ("localhost", "127.0.0.1", "::1")
        and table == {"address": name}
        and "ansible_connection" not in known
    ):
        raise Unusable("it is this machine")
    options: Tree = {}
    for option, text in _options(" ".join(filter(None, map(value, _ARGUMENTS)))):
        if option.lower() in _OWN_KEYS:
            table.setdefault(_OWN_KEYS[option.lower()], text)
        elif option.lower() not in (*_DROPPED, *map(str.lower, options)):
            options[option] = text
    if (port := table.get("port", "").removesuffix(".0")).isdecimal():
        table["port"] = int(port)
    if "key" in table and not table["key"].startswith("~"):
        table["key"] = os.path.abspath(table["key"])  # Ansible reads it from where it is run
    return table | ({"ssh": options} if options else {})


def _options(arguments: str) -> list[tuple[str, str]]:
    try:
        flags, rest = getopt.gnu_getopt(shlex.split(arguments), "46ACqTtvxXYb:c:F:i:J:l:o:p:")
    except (ValueError, getopt.GetoptError):
        raise Unusable("its ssh arguments have an open quote or a flag that fleet cannot carry") from None
    options = []
    for flag, text in flags:
        if rest or flag == "-F":
            raise Unusable(
                "its ssh arguments name their own config file or have stray words, which may change the route"
            )
        if flag == "-o":
            name = text.replace("=", " ").split()[0] if text.strip("= ") else ""
            options.append((name, text.strip()[len(name) :].lstrip(" =")))
        elif flag in _FLAGS:
            options.append((_FLAGS[flag], text))
        elif flag in _SWITCHES:
            options.append(_SWITCHES[flag])
    if any(name.lower() == "proxycommand" and "sshpass" in text for name, text in options):
        raise Unusable("its ProxyCommand holds a password")
    return options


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
