"""Change the inventory's file, and keep its comments and layout."""

import contextlib
import fcntl
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.items import Table

from fleet import files
from fleet.errors import FleetError
from fleet.inventory.toml_text import read_toml
from fleet.trees import Tree, leaves

_HEADER = """\
# Your hosts. Each gets a Hermes profile of the same name: run `fleet sync`, then `fleet check`.
# What you leave out comes from your ssh config. `fleet schema` lists every key.
"""
_STARTER = """
[defaults]
# user = "hermes"
# key = "~/.ssh/id_ed25519"

# [hosts.nas]
# address = "nas.home.arpa"
# notes = "What the agent should know about this host."
"""


class InventoryFile:
    """The text of an inventory, which need not exist yet. Nothing is written until `save`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._read = content = files.read_bytes(path)
        self.exists = content is not None
        self.text = _HEADER if content is None else files.decode(content, path)
        self._encoding = "utf-8-sig" if (content or b"").startswith(b"\xef\xbb\xbf") else "utf-8"
        self._newline = "\r\n" if "\r\n" in self.text else "\n"

    def add_examples(self) -> None:
        self._append(_STARTER)

    def add_hosts(self, hosts: dict[str, Tree], defaults: Tree | None = None) -> str:
        """New tables go at the end, so that no other byte moves. Gives the text that was added."""
        sections = [_section(("defaults",), defaults)] if defaults else []
        section = hosts_section(read_toml(self.text, self.path))
        sections += [_section((section, name), table) for name, table in hosts.items()]
        addition = "".join(sections)
        self._append(addition)
        return addition

    def add_hub(self, name: str) -> None:
        self._append(f"\n[hubs.{name}]\n")

    def save(self) -> None:
        if files.read_bytes(self.path) != self._read:
            message = f"{self.path} was changed by another program meanwhile, so fleet saved nothing."
            raise FleetError(message, "Run the command again.")
        self.path.parent.mkdir(parents=True, exist_ok=True)
        mode = self.path.stat().st_mode & 0o777 if self.exists else 0o644
        files.replace(self.path, self.text.encode(self._encoding), mode)

    def _append(self, addition: str) -> None:
        if self.text and not self.text.endswith("\n"):
            self.text += self._newline
        self.text += addition.replace("\n", self._newline)


@contextlib.contextmanager
def editing(path: Path) -> Iterator[InventoryFile]:
    """The file as it is now. No other fleet edits it until the block ends."""
    folder = path.resolve().parent
    folder.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(folder, os.O_RDONLY)  # the file itself is replaced, so it cannot hold a lock
    try:
        with contextlib.suppress(OSError):  # some network file systems have no such locks
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield InventoryFile(path)
    finally:
        os.close(descriptor)


def hosts_section(document: Tree) -> str:
    """The word `hosts`, as this inventory spells it."""
    return next((key for key in document if key.strip().lower() == "hosts"), "hosts")


def _section(header: tuple[str, ...], values: Tree) -> str:
    """One table as a person would write it: a header, then a line for each value."""
    table: Table = tomlkit.table()
    for path, value in leaves(values):
        table.append(tomlkit.key(path if len(path) > 1 else path[0]), value)
    nested: Any = table
    for name in reversed(header):
        nested = {name: nested}
    return "\n" + tomlkit.dumps(nested)
