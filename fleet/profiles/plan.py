"""What a sync or an undo has decided for one profile."""

from dataclasses import dataclass, field
from typing import Literal

from fleet.causes import Cause
from fleet.findings import Finding, fleet_fix
from fleet.profiles.change import Change
from fleet.results import WHEN_SET, HostResult

Action = Literal["created", "updated", "restored", "removed", "unchanged", "pruned", "orphaned", "conflict"]


@dataclass(frozen=True, slots=True)
class Difference:
    """One changed key or file, in words that are safe to show."""

    file: str
    key: str  # empty for a whole file
    old: str | None
    new: str | None

    @property
    def place(self) -> str:
        return f"{self.file} {self.key}".strip()


@dataclass(slots=True)
class ProfileResult(HostResult):
    """What happened to one profile, or would."""

    action: Action = "unchanged"
    changes: list[Difference] | None = field(default=None, metadata=WHEN_SET)
    moved_to: str | None = field(default=None, metadata=WHEN_SET)


@dataclass(slots=True)
class Plan:
    """The result to report, and the change to write for it."""

    result: ProfileResult
    change: Change | None = None
    directories: list[str] = field(default_factory=list)  # the cwd that each file will state
    has_model: bool = True
    is_upgrade: bool = False  # the profile still works, and differs because fleet has changed or moved

    @classmethod
    def of(cls, name: str, action: Action, *findings: Finding, change: Change | None = None) -> "Plan":
        return cls(ProfileResult(name, list(findings), action), change)

    @property
    def action(self) -> Action:
        return self.result.action

    @property
    def needs_backup(self) -> bool:
        return self.change is not None and not self.change.is_bookkeeping

    def fail(self, finding: Finding) -> None:
        self.result.findings.append(finding)
        self.result.action, self.result.moved_to = "conflict", None


NOT_SYNCED = Finding(
    Cause.PROFILE_MISSING, "There is no Hermes profile for this host yet.", fleet_fix("", "sync")
)
