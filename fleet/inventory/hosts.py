"""Layer defaults, groups and a host table, and expand its ranges into hosts."""

import os
import re
from pathlib import Path
from typing import Any, Literal, NamedTuple

from fleet.inventory.address import parse_address
from fleet.inventory.model import Host, Problem, Settings
from fleet.inventory.ranges import expand, has_range
from fleet.trees import KeyPath, Tree

Layer = tuple[KeyPath, Tree]

NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,63}")


class Jump(NamedTuple):
    """The jump that one layer gives a host."""

    place: KeyPath
    value: str | Literal[False]
    inherited: bool


def legal_name(text: str) -> str:
    return re.sub(r"[^a-z0-9_-]+", "-", text.lower()).strip("-_")[:64] or "host"


def settings_of(layers: list[Layer], folder: Path) -> Settings:
    values: Tree = {}
    ssh: dict[str, tuple[str, ...]] = {}
    for _, table in layers:
        values.update(table)
        if "jump" in table:
            ssh.pop("proxycommand", None)
        if "jump" in table or "proxycommand" in table.get("ssh", {}):
            ssh.pop("proxyjump", None)
        ssh.update((name, tuple(value)) for name, value in table.get("ssh", {}).items())
    key, soul = values.get("key"), values.get("soul")
    return Settings(
        place=layers[-1][0],
        key=key and _path(folder, key),
        ssh=ssh,
        cwd=values.get("cwd"),
        timeout=values.get("timeout"),
        groups=tuple(dict.fromkeys(values.get("groups", ()))),
        notes=tuple(table["notes"] for _, table in layers if table.get("notes")),
        optional=values.get("optional", False),
        profile=values.get("profile", True),
        allow_remote_hermes=values.get("allow_remote_hermes", False),
        toolsets=values.get("toolsets"),
        hermes=tuple(((*place, "hermes"), table["hermes"]) for place, table in layers if "hermes" in table),
        env={name: value for _, table in layers for name, value in table.get("env", {}).items()},
        secrets={name: source for _, table in layers for name, source in table.get("secrets", {}).items()},
        soul=_path(folder, soul) if soul else None,
        skills=tuple(_path(folder, path) for _, table in layers for path in table.get("skills", ())),
        read_only=values.get("read_only", False),
        allow_commands=tuple(pattern for _, table in layers for pattern in table.get("allow_commands", ())),
    )


def _path(folder: Path, typed: str) -> str:
    return os.path.join(folder, os.path.expanduser(typed)).replace("/./", "/")


def jumps_of(layers: list[Layer]) -> list[Jump]:
    """The jumps that the layers offer, strongest first. A ProxyCommand counts as no jump."""
    return [
        Jump((*place, "jump"), table.get("jump", False), inherited=place[0] != "hosts")
        for place, table in reversed(layers)
        if "jump" in table or "proxycommand" in table.get("ssh", {})
    ]


def hosts_of(layers: list[Layer], settings: Settings, problems: list[Problem]) -> list[Host]:
    place, own = layers[-1]
    here = place
    try:
        names = expand(place[1].strip())
        check_names(names)
        here = (*place, "renamed_from")
        earlier = _paired(names, own["renamed_from"].lower()) if "renamed_from" in own else None
        check_names(earlier or [])
    except ValueError as error:
        problems.append(Problem(here, *error.args))
        return []
    hosts = [
        Host(name.lower(), name, None, None, earlier[index] if earlier else None, settings)
        for index, name in enumerate(names)
    ]
    for place, table in layers:
        for host in hosts:
            host.user, host.port = table.get("user", host.user), table.get("port", host.port)
        if "address" in table:
            try:
                _set_addresses(hosts, table, inherited=table is not own)
            except ValueError as error:
                problems.append(Problem((*place, "address"), *error.args))
    return hosts


def check_names(names: list[str]) -> None:
    for name in names:
        if re.search(r"\[\w+(:|\.\.)\w+\]", name):
            raise ValueError(f"{name[:80]!r} is not a valid range", "Write a range as [1-4].")
        if not (name.isascii() and NAME.fullmatch(name.lower())):
            raise ValueError(
                f"{name[:80]!r} cannot name a profile: only a-z, 0-9, '-' and '_' can, 64 at most",
                f'Call the host {legal_name(name)}, and keep address = "{name[:80]}" if that reaches it.',
            )


def _paired(names: list[Any], pattern: str) -> list[str]:
    values = expand(pattern)
    if len(values) != len(names):
        raise ValueError(
            f"uneven ranges: the name gives {len(names)} and this gives {len(values)}",
            'Make them the same length, as in [hosts."pi[1-4]"] with address = "192.0.2.[21-24]".',
        )
    return values


def _set_addresses(hosts: list[Host], table: Tree, inherited: bool) -> None:
    pattern = table["address"]
    shared = inherited and not has_range(pattern)
    for host, text in zip(hosts, [pattern] * len(hosts) if shared else _paired(hosts, pattern), strict=True):
        address = parse_address(text)
        for key, value in (("user", address.user), ("port", address.port)):
            if value is not None and table.get(key, value) != value:
                raise ValueError(f"it gives {key} {value}, but {key} is {table[key]}", "Keep one of them.")
        host.address = address.host
        host.user, host.port = address.user or host.user, address.port or host.port
