"""Ansible's own settings, from ansible.cfg and the environment, as the user's ansible-config gives them."""

import json
import os
import re
import shutil
import subprocess
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from fleet import files
from fleet.errors import FleetError
from fleet.importers.line_ends import refuse_lone_cr
from fleet.trees import Tree


@dataclass(frozen=True, slots=True)
class AnsibleConfig:
    """The settings that are not at their defaults. A host's variables outrank them."""

    folder: Path  # where Ansible runs, and so where relative paths start
    ssh: Tree = field(default_factory=dict)  # by their names in the ssh plugin
    connection: str = "ssh"
    paramiko_has_proxy: bool = False


def project_folder(inventory: Path) -> Path:
    """Ansible finds ansible.cfg in the folder where it runs, so people run it in their project's."""
    here = Path.cwd()
    if "ANSIBLE_CONFIG" in os.environ or str(inventory) == "-":
        return here
    path = Path(os.path.abspath(inventory))
    return next((folder for folder in (here, path, *path.parents) if _has_config(folder)), here)


def _has_config(folder: Path) -> bool:
    return os.path.isfile(folder / "ansible.cfg")


def run(program: str, arguments: list[str], folder: Path) -> tuple[bytes, str]:
    """One of Ansible's programs: its output, and what it said beside that."""
    # Ansible refuses to start on the non-blocking descriptors that some terminals give.
    result = subprocess.run(
        [os.path.abspath(program), *arguments],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        check=False,
        cwd=folder,
        env=os.environ | {"ANSIBLE_VERBOSITY": "0", "PAGER": "cat"},  # either would add to the output
    )
    said = result.stderr.decode(errors="replace").strip()
    said = said.partition("Traceback (most recent call last)")[0].strip()
    # Ansible quotes the line that it cannot parse, and that line may hold a password.
    said = re.sub(r"(?i)(\w*(?:pass|secret|token)\w*['\"]?\s*[=:]\s*).*", r"\1********", said)
    return result.stdout, said[:1500]


def read(folder: Path) -> AnsibleConfig:
    program = _program()
    if program is None:
        if _has_config(folder):
            raise FleetError(
                f"ansible-config is not on PATH, and fleet needs it to read {folder / 'ansible.cfg'}.",
                "Install ansible-core, since that file may set the user or a jump for every host.",
            )
        return AnsibleConfig(folder)
    general = _values(_dump(program, "base", folder))
    if file := general.get("CONFIG_FILE"):
        refuse_lone_cr(Path(file), "Ansible")
    plugins = {
        name: _values(entries)
        for plugin in _dump(program, "connection", folder)
        for name, entries in plugin.items()
    }
    ssh = plugins.get("ssh", {})
    if key := general.get("DEFAULT_PRIVATE_KEY_FILE"):
        ssh["private_key_file"] = files.tilde(key)  # only here does its path start from ansible.cfg
    return AnsibleConfig(
        folder,
        ssh,
        general.get("DEFAULT_TRANSPORT", "ssh"),
        "proxy_command" in plugins.get("paramiko_ssh", {}),
    )


def _program() -> str | None:
    """The one that belongs to ansible-inventory, which may be linked onto PATH alone."""
    if inventory := shutil.which("ansible-inventory"):
        folder = os.path.dirname(os.path.realpath(inventory))
        if program := shutil.which("ansible-config", path=folder):
            return program
    return shutil.which("ansible-config")


def _dump(program: str, kind: str, folder: Path) -> list[Any]:
    output, said = run(program, ["dump", "--only-changed", "--format=json", f"--type={kind}"], folder)
    try:
        return list(json.loads(output))
    except ValueError:
        if "unrecognized arguments" in said:
            raise FleetError(
                "This Ansible is too old to tell fleet its settings.", "Install ansible-core 2.14 or later."
            ) from None
        raise FleetError(
            f"Ansible cannot read its settings. It says:\n{said}",
            f"Check them in {files.tilde(folder)} with: ansible-config dump --only-changed",
        ) from None


def _values(entries: list[Tree]) -> Tree:
    return {entry["name"]: entry["value"] for entry in entries if "name" in entry}
