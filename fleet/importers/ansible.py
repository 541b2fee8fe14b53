"""Hosts from an Ansible inventory, as the user's own ansible-inventory reads it."""

import contextlib
import json
import re
import shutil
import sys
from pathlib import Path

from fleet import files
from fleet.errors import FleetError
from fleet.importers import ansible_config
from fleet.importers.ansible_host import host_table, is_password
from fleet.importers.found import Found, Harvest
from fleet.importers.unusable import Unusable
from fleet.trees import Tree, lookup, table

_LISTING_LIMIT = 100 * 1024 * 1024


def harvest(path: Path | None) -> Harvest:
    if path is None:
        raise FleetError(
            "Which Ansible inventory?",
            "Name its file or folder, or - for the JSON of `ansible-inventory --list`.",
        )
    config = ansible_config.read(ansible_config.project_folder(path))
    listing, said = _listing(path, config.folder)
    groups = _groups_by_host(listing)
    if not groups:
        raise FleetError(
            f"Ansible finds no hosts in {path}." + (f" It says:\n{said}" if said else ""),
            f"Check it with: ansible-inventory -i {path} --list",
        )
    result = Harvest(shares_defaults=True)
    everyone = table(lookup(listing, ("_meta", "hostvars")))
    built_in = _built_in_variables(path, groups, everyone)
    for name, chain in groups.items():
        # With --export, and from inventory scripts, variables stay with their groups.
        variables: Tree = {}
        for group in ("all", *chain):
            variables |= table(lookup(listing, (group, "vars")))
        variables |= table(everyone.get(name)) | built_in | {"group_names": sorted(chain)}
        try:
            found = host_table(name, variables, config)
        except Unusable as reason:
            result.skipped.append((name, str(reason)))
            continue
        names = [re.sub(r"[^\w.-]+", "_", group).lower() for group in chain]
        result.hosts.append(Found(name, found | ({"groups": names} if names else {})))
    return result


def _built_in_variables(path: Path, groups: dict[str, list[str]], everyone: Tree) -> Tree:
    members: dict[str, list[str]] = {"all": list(groups)}
    for host, chain in groups.items():
        for group in chain:
            members.setdefault(group, []).append(host)
    hostvars = {
        host: {k: v for k, v in table(values).items() if not is_password(k)}
        for host, values in everyone.items()
    }
    variables: Tree = {"groups": members, "hostvars": hostvars}
    if path.exists() and path.suffix != ".json":
        variables["inventory_dir"] = str((path if path.is_dir() else path.parent).absolute())
    return variables


def _listing(path: Path, folder: Path) -> tuple[Tree, str]:
    """The output of `ansible-inventory --list`, and what Ansible said about it."""
    if str(path) == "-":
        content = sys.stdin.buffer.read(_LISTING_LIMIT + 1)
        if len(content) > _LISTING_LIMIT or not _is_listing(listing := _as_listing(content)):
            raise FleetError(
                "Standard input is not the JSON of `ansible-inventory --list`, or is over 100 MB.",
                "Pipe that command's output in.",
            )
        return listing, ""
    listing = _as_listing(files.read_bytes(path) or b"") if path.is_file() else {}
    if _is_listing(listing):
        return listing, ""
    if path.is_file() and path.suffix == ".json" and not listing:
        raise FleetError(
            f"{path} is not valid JSON, or is empty.", f"Make it with: ansible-inventory --list > {path}"
        )
    program = shutil.which("ansible-inventory")
    if program is None:
        fix = "Install ansible-core, or run `ansible-inventory --list` elsewhere and import its JSON."
        raise FleetError(f"ansible-inventory is not on PATH, and fleet needs it to read {path}.", fix)
    source = path.absolute() if path.exists() else path  # "a,b" is a list of hosts
    output, said = ansible_config.run(program, [f"--inventory={source}", "--list"], folder)
    return _as_listing(output), said


def _as_listing(content: bytes) -> Tree:
    with contextlib.suppress(ValueError, RecursionError):
        return table(json.loads(content, object_hook=lambda value: value.get("__ansible_unsafe", value)))
    return {}


def _is_listing(document: Tree) -> bool:
    """An inventory that is written in JSON looks much the same, but keeps the hosts' variables elsewhere."""
    lists = [table(body).get(key) or [] for body in document.values() for key in ("hosts", "children")]
    return "_meta" in document and all(
        isinstance(names, list) and all(isinstance(name, str | int) for name in names) for names in lists
    )


def _groups_by_host(listing: Tree) -> dict[str, list[str]]:
    """Each host's groups, parents first, so that a child's settings win as they do in Ansible."""
    parents: dict[str, list[str]] = {}
    members: dict[str, list[str]] = {}
    for group, body in listing.items():
        for child in table(body).get("children") or []:
            parents.setdefault(child, []).append(group)
        for host in body if isinstance(body, list) else table(body).get("hosts") or []:
            members.setdefault(str(host), []).append(group)
    lineages: dict[str, list[str]] = {}

    def lineage(group: str) -> list[str]:
        if group not in lineages:
            lineages[group] = []  # ends a loop of children
            lineages[group] = list(
                dict.fromkeys(
                    [*(name for parent in parents.get(group, ()) for name in lineage(parent)), group]
                )
            )
        return lineages[group]

    return {
        host: [
            name
            for name in dict.fromkeys(name for group in groups for name in lineage(group))
            if name not in ("all", "ungrouped")
        ]
        for host, groups in members.items()
    }
