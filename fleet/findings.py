"""What a command has to say about one host."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Literal

Status = Literal["ok", "warn", "fail"]

# Told the stage of a long job, how many hosts are done, and how many there are.
Progress = Callable[[str, int, int], object]

# Stands for the affected hosts in a fix, so that hosts with one fault share one command.
HOSTS = "\0hosts\0"

_SLEEPING = frozenset({"dns", "refused", "unreachable", "timeout"})


@dataclass(frozen=True, slots=True)
class Finding:
    cause: str
    detail: str
    fix: str
    severity: Literal["warn", "fail"] = "fail"

    def excused(self, optional: bool) -> "Finding":
        """An optional host may be asleep."""
        return replace(self, severity="warn") if optional and self.cause in _SLEEPING else self


def no_progress(stage: str, done: int, total: int) -> None:
    pass


def warning(cause: str, detail: str, fix: str = "") -> Finding:
    return Finding(cause, detail, fix, "warn")


@dataclass(slots=True)
class Report:
    name: str
    findings: list[Finding] = field(default_factory=list)
    facts: dict[str, Any] = field(default_factory=dict)

    @property
    def status(self) -> Status:
        if any(finding.severity == "fail" for finding in self.findings):
            return "fail"
        return "warn" if self.findings else "ok"
