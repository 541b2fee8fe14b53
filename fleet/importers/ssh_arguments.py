"""An ssh command line as inventory keys."""

import getopt
import os
import re
import shlex
from collections.abc import Collection
from pathlib import Path

from fleet.importers import proxy_command
from fleet.importers.unusable import Unusable
from fleet.inventory.tables import RESERVED_SSH
from fleet.ssh.user_config import UserConfig
from fleet.trees import Tree

Option = tuple[str, str]

_FLAGS = {
    "-J": "ProxyJump",
    "-p": "Port",
    "-l": "User",
    "-i": "IdentityFile",
    "-B": "BindInterface",
    "-b": "BindAddress",
    "-c": "Ciphers",
    "-I": "PKCS11Provider",
    "-m": "MACs",
}
_SWITCHES = {
    "-A": ("ForwardAgent", "yes"),
    "-a": ("ForwardAgent", "no"),
    "-C": ("Compression", "yes"),
    "-4": ("AddressFamily", "inet"),
    "-6": ("AddressFamily", "inet6"),
}
_OWN_KEYS = {"proxyjump": "jump", "port": "port", "user": "user"}
# Without a known_hosts file, a changed host key would never show.
_NO_HOST_KEYS = (("userknownhostsfile", os.devnull), ("userknownhostsfile", "none"))
_NAMING_FILES = ("certificatefile", "userknownhostsfile")


def options_in(arguments: str, folder: Path) -> list[Option]:
    """The options, in their order. `folder` is where ssh would run."""
    try:
        words = [word.strip() for word in shlex.split(arguments) if word.strip()]
        flags, rest = getopt.gnu_getopt(words, "46AaCqTtvxXYB:b:c:F:I:i:J:l:m:o:p:")
    except (ValueError, getopt.GetoptError):
        raise Unusable("its ssh arguments have an open quote or a flag that fleet cannot carry") from None
    if rest:
        raise Unusable("its ssh arguments have stray words, which may change the route")
    options = []
    for flag, text in flags:
        if flag == "-F" and folder / os.path.expanduser(text) != UserConfig.of_user().paths[0]:
            raise Unusable(
                f"its ssh arguments name their own config file, {text}, which `fleet import ssh-config` reads"
            )
        if flag == "-o":
            options.append(_option(text, folder))
        elif flag in _FLAGS:
            options.append((_FLAGS[flag], text))
        elif flag in _SWITCHES:
            options.append(_SWITCHES[flag])
    return options


def _option(text: str, folder: Path) -> Option:
    name, value, *_ = *re.split(r"[\s=]+", text, maxsplit=1, flags=re.ASCII), ""
    if not (name.isascii() and name.isalnum()):
        raise Unusable(f"its ssh arguments have {name[:30]!a}, which is not the name of an option")
    if name.lower() == "proxycommand":
        proxy_command.refuse_password(value)
        value = _with_whole_paths(value, folder, proxy_command.looked_up(value))
    elif name.lower() in _NAMING_FILES:
        value = _with_whole_paths(value, folder)
    elif name.lower() in (*_OWN_KEYS, "identityfile"):
        value = value.strip("\"'")
    return name, value


def _with_whole_paths(text: str, folder: Path, no_files: Collection[str] = ()) -> str:
    """fleet starts ssh from any folder."""

    def whole(match: re.Match[str]) -> str:
        if match[0] not in no_files and os.path.isfile(folder / match[0]):
            return shlex.quote(str(folder / match[0])).replace("%", "%%")
        return match[0]

    return re.sub(r"(?<![^\s=])[\w.][\w./-]*(?!\S)", whole, text)


def as_table(options: list[Option]) -> Tree:
    """As in ssh, the first value of an option wins, and so does the first of ProxyJump and ProxyCommand."""
    first: dict[str, Option] = {}
    for name, value in options:
        first.setdefault(name.lower().replace("proxycommand", "proxyjump"), (name, value))
    table: Tree = {}
    others = {}
    for name, value in first.values():
        plain = name.lower(), value.lower().strip("\"'")
        if plain == ("proxyjump", "none"):
            others["ProxyCommand"] = "none"  # `jump = false` would leave a jump of the ssh config in force
        elif name.lower() in _OWN_KEYS:
            table[_OWN_KEYS[name.lower()]] = value
        elif name.lower() not in (*RESERVED_SSH, "identityfile") and plain not in _NO_HOST_KEYS:
            others[name] = value
    if (port := table.get("port", "").removesuffix(".0")).isdecimal():
        table["port"] = int(port)
    if others:
        table["ssh"] = others
    return table
