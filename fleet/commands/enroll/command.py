"""First contact, then the profiles that this calls for, then a check."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path

from fleet.commands.check.command import CheckResult, check
from fleet.commands.enroll.first_contact import FirstContact, User
from fleet.commands.enroll.retire import Retirement
from fleet.commands.enroll.ways_in import key_in_profile
from fleet.commands.sync import sync
from fleet.errors import after_changes
from fleet.findings import Finding
from fleet.inventory.model import Host
from fleet.progress import OnProgress, Stage, no_progress
from fleet.results import Outcome
from fleet.workspace import Workspace


@dataclass(slots=True)
class EnrollResult(CheckResult):
    """A host's check, and what became of its keys."""

    installed: bool = False
    retired: bool = False


class Enrollment:
    """The steps of `enroll`, between which `add` writes the inventory."""

    def __init__(
        self, user: User, timeout: float, retire: Path | None = None, on_progress: OnProgress = no_progress
    ) -> None:
        self._user = user
        self._timeout = timeout
        self._retirement = Retirement(retire) if retire else None
        self._on_progress = on_progress
        self._contact: FirstContact | None = None
        self._installed: set[str] = set()
        self.failures: dict[str, Finding] = {}  # why the key does not log in

    def run(self, workspace: Workspace, hosts: Sequence[Host]) -> Outcome[EnrollResult]:
        self.make_keys_work(workspace, hosts)
        # A profile that still names the earlier key would fail the check, and soon every login.
        behind = [
            host
            for host in hosts
            if not workspace.home.profile(host.name).exists()
            or (host.name not in self.failures and key_in_profile(workspace, host) != host.settings.key)
        ]
        return self.finish(workspace, hosts, behind)

    def make_keys_work(self, workspace: Workspace, hosts: Sequence[Host]) -> None:
        if self._retirement:
            self._retirement.refuse_lockout(workspace, hosts)
        old_key = self._retirement.private_key if self._retirement else None
        self._contact = FirstContact(workspace, hosts, self._user, self._timeout, self._on_progress, old_key)
        with after_changes(self._has_changed_something):
            self.failures = self._contact.run()
        self._installed = self._contact.installed

    def finish(
        self, workspace: Workspace, hosts: Sequence[Host], to_sync: Sequence[Host]
    ) -> Outcome[EnrollResult]:
        notices = []
        with after_changes(self._has_changed_something):
            if any(host.settings.profile for host in to_sync) or (to_sync and workspace.inventory.hubs):
                notices = sync(
                    workspace, to_sync, with_hubs=True, on_progress=self._on_progress
                ).about_default
        # A host that has just refused a login is not tried again.
        reachable = [host for host in hosts if host.name not in self.failures]
        retirements = {}
        if self._retirement:
            retirements = self._retirement.run(workspace, reachable, self.failures, self._timeout)
        stage = Stage(self._on_progress, "Checking", len(reachable))
        checked = check(workspace, reachable, self._timeout, on_result=lambda _: stage.advance())
        if self._retirement and any(retirement.retired for retirement in retirements.values()):
            checked.notices += self._retirement.notices
        results = {result.name: self._with_keys(result) for result in checked.hosts}
        for name, retirement in retirements.items():
            results[name].retired = retirement.retired
            results[name].findings += retirement.findings
        for host in hosts:
            if failure := self.failures.get(host.name):
                # Where a key was to be taken away, a host that sleeps through it has not done its part.
                is_excused = host.settings.optional and not self._retirement
                results[host.name] = EnrollResult(host.name, [failure.excused(is_excused)])
        return Outcome([results[host.name] for host in hosts], notices + checked.notices)

    def _with_keys(self, checked: CheckResult) -> EnrollResult:
        values = {field.name: getattr(checked, field.name) for field in fields(checked)}
        return EnrollResult(**values, installed=checked.name in self._installed)

    def _has_changed_something(self) -> bool:
        return self._contact is not None and self._contact.has_changed_something
