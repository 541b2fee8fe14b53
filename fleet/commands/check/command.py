"""`fleet check`: a login to each host, one probe over it, and a look at its profile."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from fleet.causes import Cause
from fleet.commands.check.inventory_key import key_refused
from fleet.commands.check.local import LocalCheck
from fleet.findings import Fix, warning
from fleet.hermes import probe
from fleet.hermes.calls import SHELL_START_LIMIT
from fleet.inventory.model import Host
from fleet.results import WHEN_SET, HostResult, Outcome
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
    hub_of: list[str] | None = field(default=None, metadata=WHEN_SET)  # a hub's hosts

    @property
    def hermes_may_start(self) -> bool:
        """Hermes exits 0 even where it cannot work.

        An optional host that sleeps does not fail, but has no name.
        """
        return self.status != "fail" and (self.hostname is not None or self.hub_of is not None)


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

    visits = [(route_to(host), CheckResult(host.name)) for host in hosts if not host.is_hub]
    masters = Masters(workspace.client, timeout, fresh=not reuse, skip_names=True)
    fan_out(masters, visits, job, on_result=finish)
    # Only now, since a host's clone may have been seen for the first time after it.
    shared = workspace.client.machines.shared_keys(set(workspace.inventory.hosts))
    for _, result in visits:
        if result.name in shared:
            result.findings.append(shared[result.name])
    hubs = [CheckResult(hub.name, hub_of=[host.name for host in hub.members]) for hub in hosts if hub.is_hub]
    for result in hubs:
        finish(result)
    return Outcome([result for _, result in visits] + hubs, local.notices())


def check_host(remote: Remote, host: Host, local: LocalCheck, result: CheckResult) -> None:
    """The remote half of a check."""
    result.ssh_command = by_hand(remote.masters.client, remote.link)
    timeout, directories = remote.masters.timeout, local.directories(host)
    if host.settings.profile:
        execution = remote.run(probe.hermes_probe(directories, timeout, login=True))
    else:
        execution = remote.run(probe.plain_probe(timeout))
    if execution.failure and execution.login.failure:
        result.findings.append(execution.failure)
        return
    _note_login(execution.login, result)
    if execution.login.other_key:
        result.findings += key_refused(remote, execution.login.other_key)
    if host.settings.profile:
        execution = _judge_shell(remote, execution, directories, result)
    if execution.failure:  # a jump-only account may well run nothing; its login is all that counts
        return
    reply = probe.Reply(execution.stdout)
    result.hostname, result.uptime = reply.hostname, reply.uptime
    if execution.login.host_key:  # most logins do not ask for the hostname, and here it is free
        relatives = remote.masters.client.machines.look_up(remote.link, execution.login.host_key[1])
        if reply.hostname and not relatives.must_verify:
            relatives.judge(reply.hostname)
    result.round_trip_ms = round((execution.seconds or 0) * 1000)
    if host.settings.profile:
        user, allowed = remote.link.settings.user, host.settings.allow_remote_hermes
        result.findings += probe.account_findings(reply, user, directories, allowed)


def _judge_shell(
    remote: Remote, execution: Execution, directories: list[str], result: CheckResult
) -> Execution:
    """Say what keeps bash from starting in time. Gives the execution that tells most about the host."""
    timeout = remote.masters.timeout
    timed_out = execution.failure is not None and execution.failure.cause is Cause.TIMEOUT
    if timed_out or (execution.seconds or 0) > SHELL_START_LIMIT:
        # Hermes reads bash's profile files once, and waits longer for them than for the shell of each call.
        execution = remote.run(probe.hermes_probe(directories, min(timeout, SHELL_START_LIMIT), login=False))
        if not execution.failure:
            detail = "bash's profile files take long. Each chat and each background command waits for them."
            fix = Fix(
                "Move what is slow in ~/.bash_profile or ~/.profile behind", "case $- in *i*) ... ;; esac"
            )
            result.findings.append(warning(Cause.SLOW_SHELL, detail, fix))
    if execution.failure is None:
        return execution
    result.findings.append(execution.failure)
    if execution.failure.cause is Cause.NO_BASH:
        return remote.run(probe.plain_probe(timeout))
    return execution


def _note_login(login: Login, result: CheckResult) -> None:
    if login.held:
        result.connection = "held"
    elif login.seconds is None:
        result.connection = "reused"
    else:
        result.connection, result.login_ms = "fresh", round(login.seconds * 1000)
