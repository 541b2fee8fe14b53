"""Something that is wrong with one host. It is a value, so the other hosts go on."""

import shlex
from typing import Literal, NamedTuple

from fleet.causes import NO_ANSWER, Cause
from fleet.errors import FleetError


class Fix(NamedTuple):
    """What to do about a finding: advice in words, a command to paste, or both."""

    advice: str = ""
    command: str = ""
    takes_hosts: bool = False  # the hosts follow the command, so that hosts with one fault share one fix
    after_hosts: str = ""

    def __bool__(self) -> bool:
        return bool(self.advice or self.command)

    def command_for(self, selector: str) -> str:
        words = (self.command, shlex.quote(selector) if self.takes_hosts else "", self.after_hosts)
        return " ".join(filter(None, words))

    def text_for(self, selector: str) -> str:
        return ": ".join(filter(None, (self.advice, self.command_for(selector))))


def fleet_fix(advice: str, subcommand: str, after_hosts: str = "") -> Fix:
    """A fix whose command is `fleet SUBCOMMAND HOSTS ...`, for the hosts that have the finding."""
    return Fix(advice, f"fleet {subcommand}", True, after_hosts)


NO_FIX = Fix()


class Finding(NamedTuple):
    """One thing that is wrong with one host: its cause, the evidence and the fix."""

    cause: Cause
    detail: str
    fix: Fix = NO_FIX
    severity: Literal["warn", "fail"] = "fail"

    def excused(self, optional: bool) -> "Finding":
        """An optional host may be asleep."""
        return self._replace(severity="warn") if optional and self.cause in NO_ANSWER else self


def warning(cause: Cause, detail: str, fix: Fix = NO_FIX) -> Finding:
    return Finding(cause, detail, fix, "warn")


def from_error(cause: Cause, error: FleetError) -> Finding:
    """For an error that concerns one host alone."""
    return Finding(cause, error.message, Fix(error.fix))
