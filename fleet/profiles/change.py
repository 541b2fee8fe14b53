"""A change to one profile, as data: a dry run shows it, the journal stores it and the writer applies it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from fleet.findings import Finding, Report
from fleet.profiles.record import RECORD


@dataclass(frozen=True, slots=True)
class Edit:
    before: bytes | None  # None for no file
    after: bytes | None
    mode: int


@dataclass(slots=True)
class Change:
    name: str
    kind: Literal["create", "update", "prune", "remove"]
    folder: Path
    source: Path | None = None  # where the folder moves from, before any edit
    edits: dict[str, Edit] = field(default_factory=dict)  # by path within the folder
    interim_record: bytes | None = None
    tombstone: Edit | None = None

    @property
    def is_bookkeeping(self) -> bool:
        return self.source is None and self.tombstone is None and self.edits.keys() <= {RECORD}


@dataclass(slots=True)
class Plan:
    report: Report
    change: Change | None = None
    directories: list[str] = field(default_factory=list)  # the cwd that each file will state

    @property
    def action(self) -> str:
        return str(self.report.facts["action"])

    def fail(self, finding: Finding) -> None:
        self.report.findings.append(finding)
        self.report.facts["action"] = "conflict"


def outcome(name: str, action: str, *findings: Finding, change: Change | None = None) -> Plan:
    return Plan(Report(name, list(findings), {"action": action}), change)
