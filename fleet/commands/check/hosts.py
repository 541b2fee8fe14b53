"""The remote half of a check: one login, and one probe over it."""

import asyncio
from collections.abc import Callable, Sequence

from fleet.commands.check.profiles import Profiles, ProfileState
from fleet.findings import Finding, Report
from fleet.hermes import probe
from fleet.inventory.model import Host
from fleet.processes import affordable, together
from fleet.ssh.client import Link
from fleet.ssh.connections import AT_ONCE, Connections
from fleet.ssh.login import Login
from fleet.workspace import Workspace, route_to

_REPLY_LIMIT = 65536


async def check_hosts(
    workspace: Workspace,
    hosts: Sequence[Host],
    profiles: Profiles,
    timeout: float,
    reuse: bool = False,
    on_report: Callable[[Report], object] = lambda report: None,
) -> list[Report]:
    workspace.client.prefetch(map(route_to, hosts))
    slots = asyncio.Semaphore(affordable(AT_ONCE))

    async def one(host: Host) -> Report:
        async with slots:
            report = await check_host(connections, host, profiles.states.get(host.name, ProfileState()))
        on_report(report)
        return report

    async with Connections(workspace.client, timeout, fresh=not reuse) as connections:
        return await together(map(one, hosts))


def blank_report(name: str, *findings: Finding) -> Report:
    facts = ("hostname", "uptime", "connection", "login_ms", "round_trip_ms", "ssh_command")
    return Report(name, list(findings), dict.fromkeys(facts))


async def check_host(connections: Connections, host: Host, profile: ProfileState) -> Report:
    report = blank_report(host.name)
    facts = report.facts
    link = connections.link(route_to(host))
    if isinstance(link, Finding):
        report.findings = [link, *profile.findings]
        return report
    facts["ssh_command"] = connections.client.by_hand(link)
    command = probe.hermes_probe(profile.directories) if host.settings.profile else probe.PLAIN_PROBE
    login, reply, seconds = await _ask(connections, link, command)
    if login.failure:
        report.findings.append(login.failure.excused(host.settings.optional))
    else:
        facts["connection"] = "held" if login.held else "reused" if login.seconds is None else "fresh"
        facts["login_ms"] = login.seconds and round(login.seconds * 1000)
        facts["round_trip_ms"] = seconds and round(seconds * 1000)
        report.findings += await _judge(connections, link, host, profile, reply, report)
    report.findings += connections.new_keys(link) + profile.findings
    return report


async def _judge(
    connections: Connections,
    link: Link,
    host: Host,
    profile: ProfileState,
    reply: probe.Reply | Finding,
    report: Report,
) -> list[Finding]:
    if isinstance(reply, Finding):
        # A jump-only account may well run nothing; its login is all that counts.
        return [reply.excused(host.settings.optional)] if host.settings.profile else []
    report.facts |= probe.identity(reply)
    if not host.settings.profile:
        return []
    if probe.survived(reply):
        return probe.account_findings(
            reply, link.settings.user, profile.directories, host.settings.allow_remote_hermes
        )
    _, plain, _ = await _ask(connections, link, probe.PLAIN_PROBE)
    if isinstance(plain, Finding):
        return [plain]
    report.facts |= probe.identity(plain)
    return [probe.shell_finding(reply, plain, link.settings.user)]


async def _ask(
    connections: Connections, link: Link, command: str
) -> tuple[Login, probe.Reply | Finding, float | None]:
    """The login, the reply or why there is none, and how long the command took."""
    stdout, stderr = bytearray(), bytearray()

    def keep(buffer: bytearray) -> Callable[[bytes], None]:
        return lambda chunk: buffer.extend(chunk[: _REPLY_LIMIT - len(buffer)])

    result = await connections.execute(
        link, command, keep(stdout), keep(stderr), connections.timeout, harmless=True
    )
    if result.failure:
        return result.login, result.failure, None
    text = (bytes(buffer).decode(errors="replace") for buffer in (stdout, stderr))
    return result.login, probe.Reply(result.exit_code, *text), result.seconds
