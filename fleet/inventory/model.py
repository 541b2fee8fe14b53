"""Resolved hosts, and the mistakes found on the way to them."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol

from fleet.errors import FleetError
from fleet.trees import KeyPath, Tree

HOST_LIMIT = 10_000


class Problem(NamedTuple):
    """One mistake in the inventory, with its place and its fix."""

    place: KeyPath
    what: str
    fix: str
    fatal: bool = True

    @property
    def where(self) -> str:
        return dotted(self.place)


def dotted(path: Iterable[object]) -> str:
    keys = map(str, path)
    return ".".join(k if re.fullmatch(r"[\w-]+", k) else json.dumps(k, ensure_ascii=False) for k in keys)


class InventoryError(FleetError):
    """All the mistakes of an inventory that cannot be used."""

    def __init__(self, path: Path, problems: list[Problem]) -> None:
        super().__init__(f"{path} has {len(problems)} mistake{'s' * (len(problems) != 1)}.")
        self.path = path
        self.problems = problems


class Address(NamedTuple):
    """A `user@host:port` as typed. It is a jump that is no host of the inventory."""

    host: str
    user: str | None = None
    port: int | None = None


@dataclass(frozen=True, slots=True, eq=False)
class Settings:
    """A host table on top of its defaults and groups. The hosts of a range share one."""

    place: KeyPath
    key: str | None
    ssh: dict[str, tuple[str, ...]]
    cwd: str | None
    timeout: int | None
    groups: tuple[str, ...]
    notes: tuple[str, ...]  # one for each layer that has any
    optional: bool
    profile: bool
    allow_remote_hermes: bool
    toolsets: list[str] | None
    hermes: tuple[tuple[KeyPath, Tree], ...]  # unmerged, since a change of provider drops keys
    env: dict[str, str]
    secrets: dict[str, str]  # each variable's name in the profile, and its name where it is copied from
    soul: str | None
    skills: tuple[str, ...]
    read_only: bool
    allow_commands: tuple[str, ...]


@dataclass(slots=True, eq=False)
class Host:
    """One machine and account, under the name that the inventory gives it.

    A hub is a Host too, since it gets a profile in the same way. Its address leads nowhere.
    """

    name: str
    address: str
    user: str | None
    port: int | None
    renamed_from: str | None
    settings: Settings
    jumps: tuple["Host | Address", ...] = ()  # every hop, nearest to the user first
    members: tuple["Host", ...] = ()  # a hub's hosts

    @property
    def is_hub(self) -> bool:
        return self.settings.place[0] == "hubs"


class Inventory(NamedTuple):
    """The hosts and hubs of one file, by name, and the members of each group."""

    path: Path
    hosts: dict[str, Host]
    groups: dict[str, list[str]]
    warnings: list[Problem]
    hubs: dict[str, Host]

    @property
    def hosts_and_hubs(self) -> dict[str, Host]:
        return self.hosts | self.hubs


class Rules(Protocol):
    """What the program that gets these settings demands of them."""

    def check_name(self, name: str) -> str | None: ...

    def advice_on_key(self, key: str) -> str | None: ...

    def check_table(self, place: KeyPath, table: Tree) -> Iterable[Problem]: ...

    def check_settings(self, settings: Settings) -> Iterable[Problem]: ...

    def hub_settings(self, table: Tree) -> Tree:
        """What a hub with this table needs besides."""
