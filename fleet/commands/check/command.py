"""`fleet check`: one login to each host, one probe over it, and a look at its profile."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from fleet.commands.check.local import LocalCheck
from fleet.findings import Finding
from fleet.hermes import probe
from fleet.inventory.model import Host
from fleet.results import HostResult, Outcome
from fleet.ssh.command import Command
from fleet.ssh.fan_out import fan_out
from fleet.ssh.login import Login, by_hand
from fleet.ssh.masters import Masters
from fleet.ssh.remote import Execution, Remote
from fleet.workspace import Workspace, route_to


@dataclass(slots=True)
class CheckResult(HostResult):
    """What a check found out about one host."""

    hostname: str | None = None
    uptime: str | None = None
    connection: Literal["fresh", "reused", "held"] | None = None
    login_ms: int | None = None
    round_trip_ms: int | None = None
    ssh_command: str | None = None

    @property
    def hermes_may_start(self) -> bool:
        """Hermes exits 0 even where it cannot work.

        An optional host that sleeps does not fail, but has no name.
        """
        return self.status != "fail" and self.hostname is not None


def check(
    workspace: Workspace,
    hosts: Sequence[Host],
    timeout: float,
    *,
    reuse: bool = False,
    on_result: Callable[[CheckResult], object] = lambda result: None,
) -> Outcome[CheckResult]:
    local = LocalCheck(workspace, hosts)

    def job(remote: Remote, result: CheckResult) -> None:
        check_host(remote, workspace.inventory.hosts[result.name], local, result)

    def finish(result: CheckResult) -> None:
        result.findings += local.findings(result.name)
        on_result(result)

    visits = [(route_to(host), CheckResult(host.name)) for host in hosts]
    fan_out(Masters(workspace.client, timeout, fresh=not reuse), visits, job, on_result=finish)
    return Outcome([result for _, result in visits], local.notices())


def check_host(remote: Remote, host: Host, local: LocalCheck, result: CheckResult) -> None:
    """The remote half of a check."""
    result.ssh_command = by_hand(remote.masters.client, remote.link)
    directories = local.directories(host)
    execution = _ask(remote, probe.hermes_probe(directories) if host.settings.profile else probe.PLAIN_PROBE)
    if execution.failure and execution.login.failure:
        result.findings.append(execution.failure)
        return
    _note_login(execution.login, result)
    if execution.failure:
        # A jump-only account may well run nothing; its login is all that counts.
        if host.settings.profile:
            result.findings.append(execution.failure.excused(host.settings.optional))
        return
    result.round_trip_ms = round((execution.seconds or 0) * 1000)
    reply = _reply(execution)
    result.hostname, result.uptime = probe.identity(reply)
    if host.settings.profile:
        result.findings += _judge(remote, host, directories, reply, result)


def _note_login(login: Login, result: CheckResult) -> None:
    if login.held:
        result.connection = "held"
    elif login.seconds is None:
        result.connection = "reused"
    else:
        result.connection, result.login_ms = "fresh", round(login.seconds * 1000)


def _judge(
    remote: Remote, host: Host, directories: list[str], reply: probe.Reply, result: CheckResult
) -> list[Finding]:
    user = remote.link.settings.user
    if probe.survived(reply):
        return probe.account_findings(reply, user, directories, host.settings.allow_remote_hermes)
    plain = _ask(remote, probe.PLAIN_PROBE)
    if plain.failure:
        return [plain.failure]
    result.hostname, result.uptime = probe.identity(_reply(plain))
    return [probe.shell_finding(reply, _reply(plain), user)]


def _ask(remote: Remote, text: str) -> Execution:
    return remote.run(Command(text, shell="plain", deadline=remote.masters.timeout))


def _reply(execution: Execution) -> probe.Reply:
    stdout, stderr = (stream.decode(errors="replace") for stream in (execution.stdout, execution.stderr))
    return probe.Reply(execution.exit_code, stdout, stderr)
