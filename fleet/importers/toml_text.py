"""Inventory tables as a person would write them."""

import re
from collections import Counter
from typing import Any

import tomli_w

from fleet.trees import Tree, canonical, leaves

HEADER = """\
# Your hosts. Each gets a Hermes profile of the same name: run `fleet sync`, then `fleet check`.
# What you leave out comes from your ssh config. `fleet schema` lists every key.
"""
STARTER = """
[defaults]
# user = "hermes"
# key = "~/.ssh/id_ed25519"

# [hosts.nas]
# address = "nas.home.arpa"
# notes = "What the agent should know about this host."
"""


def table_text(header: str, table: Tree) -> str:
    return f"\n[{header}]\n" + "".join(
        f"{'.'.join(path)} = {_value(value)}\n" for path, value in leaves(table)
    )


def hosts_text(tables: dict[str, Tree]) -> str:
    return "".join(table_text(f"hosts.{name}", table) for name, table in tables.items())


def _value(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_value, value))}]"
    return re.sub(r"\Av = |\n\Z", "", tomli_w.dumps({"v": value}))


def hoisted(tables: list[Tree]) -> Tree:
    """Move to [defaults] what most hosts share. Only keys that all set, so that none gains a value."""
    defaults = {}
    for key in ("user", "port", "key", "ssh"):
        if len(tables) < 2 or not all(key in table for table in tables):
            continue
        common, count = Counter(canonical(table[key]) for table in tables).most_common(1)[0]
        # Tables merge, so a host could not shed an ssh option again.
        if count == len(tables) or (key != "ssh" and 2 * count > len(tables)):
            for table in tables:
                if canonical(table[key]) == common:
                    defaults[key] = table.pop(key)
    return defaults
