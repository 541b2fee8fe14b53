"""What a command returns. `--json` prints these objects field by field."""

from dataclasses import dataclass, field
from typing import Generic, Literal, TypeVar

from fleet.causes import NO_ANSWER, Cause
from fleet.findings import Finding

Status = Literal["ok", "warn", "fail"]

# Metadata for a result's field: JSON has it only when it is set.
WHEN_SET = {"json": "when set"}

_NOT_DONE = {*NO_ANSWER, Cause.SKIPPED}  # even as a warning


@dataclass(slots=True)
class HostResult:
    """What a command has to say about one host. Each command adds fields of its own."""

    name: str
    findings: list[Finding] = field(default_factory=list)

    @property
    def status(self) -> Status:
        if any(finding.severity == "fail" for finding in self.findings):
            return "fail"
        return "warn" if self.findings else "ok"

    @property
    def ending(self) -> str:
        """In a word or two, and with nothing that the host said."""
        causes = (each.cause for each in self.findings if each.severity == "fail" or each.cause in _NOT_DONE)
        return str(next(causes, "ok"))


R = TypeVar("R", bound=HostResult)


@dataclass
class Outcome(Generic[R]):
    """A whole command's result: one for each host, and notices about this machine."""

    hosts: list[R]
    notices: list[str] = field(default_factory=list)
