"""One profile while it is being planned."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from fleet import files
from fleet.causes import Cause
from fleet.findings import Finding, Fix, fleet_fix, warning
from fleet.hermes.target import Target
from fleet.inventory.model import Host, dotted
from fleet.profiles.merge import Merge
from fleet.profiles.plan import Difference
from fleet.profiles.record import Record, Written, digest
from fleet.profiles.snapshot import Snapshot
from fleet.profiles.wanted import Wanted
from fleet.trees import Tree
from fleet.workspace import Workspace


class File(NamedTuple):
    """What a file should hold."""

    content: bytes | None  # None for no file
    mode: int = files.PRIVATE


@dataclass(slots=True)
class Draft:
    """What each part of a profile reads, and what it adds its own share to."""

    workspace: Workspace
    wanted: Wanted
    host: Host
    target: Target
    folder: Path  # where the profile will be
    snapshot: Snapshot  # what it holds now, at its earlier place if it is renamed
    exists: bool
    last: Record
    force: bool
    config: Tree  # the values of config.yaml and .env, as the parts so far have left them
    env: Tree
    files: dict[str, File] = field(default_factory=dict)  # by path within the folder
    written: dict[str, Written] = field(default_factory=dict)  # by the record's section
    replaced: dict[str, Written] = field(default_factory=dict)
    differences: list[Difference] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)

    def add_merge(self, section: str, file: str, merge: Merge) -> None:
        """Record what the merge wrote, and report the user's values that it left."""
        self.written[section], self.replaced[section] = merge.written, merge.replaced
        for key in merge.conflicts:
            detail = (
                f"{dotted(key)} in {file} holds your own value, and fleet has a different one for it. "
                "Yours stays."
            )
            fix = fleet_fix("Put your value in the inventory, or take fleet's", "sync --force")
            self.findings.append(Finding(Cause.CONFLICT, detail, fix))
        if merge.kept:
            detail = f"Your edit to {', '.join(map(dotted, merge.kept))} in {file} stays."
            fix = Fix("To follow the inventory again, delete the key and sync.")
            self.findings.append(warning(Cause.EDIT_KEPT, detail, fix))

    def add_program(self, name: str, file: File) -> None:
        """A file that comes with fleet.

        The record's digest tells an older fleet's from one that was edited.
        """
        self.files[name] = file
        self.written.setdefault("programs", {})[name,] = (digest(file.content),)

    @property
    def has_conflict(self) -> bool:
        return any(finding.cause is Cause.CONFLICT for finding in self.findings)
