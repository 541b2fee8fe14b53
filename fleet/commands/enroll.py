"""`fleet enroll`: first contact, then the missing profiles, then a check."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from fleet.commands.check.command import CheckResult, check
from fleet.commands.first_contact import FirstContact, User
from fleet.commands.sync import sync
from fleet.errors import FleetError
from fleet.inventory.model import Host
from fleet.progress import OnProgress, Stage, no_progress
from fleet.results import Outcome
from fleet.workspace import Workspace


@dataclass
class EnrollOutcome(Outcome[CheckResult]):
    """Each host's check, and the hosts that got the key."""

    installed: list[str] = field(default_factory=list)


def enroll(
    workspace: Workspace,
    hosts: Sequence[Host],
    user: User,
    timeout: float,
    on_progress: OnProgress = no_progress,
) -> EnrollOutcome:
    contact = FirstContact(workspace, hosts, user, timeout, on_progress)
    try:
        failures = contact.run()
        if missing := [
            h for h in hosts if h.settings.profile and not workspace.home.profile(h.name).exists()
        ]:
            sync(workspace, missing, on_progress=on_progress)
    except FleetError as error:
        if contact.has_changed_something:
            error.exit_code = 1
        raise
    # A host that has just refused a login is not tried again.
    reachable = [host for host in hosts if host.name not in failures]
    stage = Stage(on_progress, "Checking", len(reachable))
    checked = check(workspace, reachable, timeout, on_result=lambda _: stage.advance())
    results = {result.name: result for result in checked.hosts}
    for host in hosts:
        if failure := failures.get(host.name):
            results[host.name] = CheckResult(host.name, [failure.excused(host.settings.optional)])
    return EnrollOutcome([results[host.name] for host in hosts], checked.notices, sorted(contact.installed))
