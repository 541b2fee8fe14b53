"""`fleet run`: one command on many hosts."""

import codecs
import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from fleet.causes import Cause
from fleet.errors import FleetError
from fleet.findings import Finding, Fix, Report, fleet_fix, warning
from fleet.inventory.model import Host
from fleet.processes import affordable, together
from fleet.ssh.connections import DEFAULT_TIMEOUT, Connections
from fleet.workspace import Workspace, route_to

OUTPUT_LIMIT = 64 * 1024 * 1024
COMMAND_LIMIT = 100_000
_IN_MEMORY = 8192
_SHORTEST_LOGIN_TIMEOUT = 4.0  # a tight limit on the command must not pass for a hung connection

# The host's name, "stdout" or "stderr", and the bytes; empty bytes end the stream.
Stream = Callable[[str, str, bytes], object]


class Capture:
    """One stream of one host. Past a few kilobytes it moves to a file, so floods cost no memory."""

    def __init__(self, spool: Path) -> None:
        self._spool = spool
        self.size = 0
        self._tail = b""
        self._hash = hashlib.sha256()

    def write(self, chunk: bytes) -> None:
        self.size += len(chunk)
        self._hash.update(chunk)
        self._tail += chunk
        if len(self._tail) > _IN_MEMORY:
            tail, self._tail = self._tail, b""
            with open(self._spool, "ab") as file:
                file.write(tail)

    @property
    def fingerprint(self) -> bytes:
        return self._hash.digest()

    def texts(self) -> Iterator[str]:
        decoder = codecs.getincrementaldecoder("utf-8")("replace")
        if self.size > _IN_MEMORY and self._spool.exists():
            with open(self._spool, "rb") as file:
                while chunk := file.read(1 << 20):
                    yield decoder.decode(chunk)
        yield decoder.decode(self._tail, final=True)


@dataclass
class Run:
    workspace: Workspace
    command: str
    spool: Path
    parallel: int
    fail_fast: bool = False
    timeout: float | None = None
    stream: Stream | None = None
    on_report: Callable[[Report], object] = lambda report: None
    finished: dict[str, Report] = field(default_factory=dict)
    running: dict[str, Report] = field(default_factory=dict)  # after an interrupt: those that may go on
    _stopped: bool = False

    async def on(self, hosts: Sequence[Host]) -> None:
        if len(self.command.encode(errors="replace")) > COMMAND_LIMIT:
            raise FleetError(
                f"The command is longer than the limit of {COMMAND_LIMIT:,} bytes.",
                "Put it in a script on the hosts.",
            )
        self.workspace.client.prefetch(map(route_to, hosts))
        waiting = iter(hosts)
        login_timeout = min(DEFAULT_TIMEOUT, max(self.timeout or DEFAULT_TIMEOUT, _SHORTEST_LOGIN_TIMEOUT))

        async def worker() -> None:
            for host in waiting:
                report = self.finished[host.name] = await self._one(connections, host)
                self.running.pop(host.name, None)
                self._stopped |= self.fail_fast and report.status == "fail"
                self.on_report(report)

        async with Connections(self.workspace.client, login_timeout) as connections:
            await together(worker() for _ in range(min(len(hosts), affordable(self.parallel))))

    def reports(self, hosts: Sequence[Host]) -> list[Report]:
        for report in self.running.values():
            report.findings = [
                Finding(
                    Cause.INTERRUPTED,
                    "The command may still be running there.",
                    fleet_fix("Look with", "run", "-- ps x"),
                )
            ]
        return [
            self.finished.get(host.name)
            or self.running.get(host.name)
            or self._skipped(host, "the run was interrupted")
            for host in hosts
        ]

    def _blank(self, host: Host) -> Report:
        captures = {name: Capture(self.spool / f"{host.name}.{name}") for name in ("stdout", "stderr")}
        return Report(host.name, [], {"exit_code": None, **captures})

    def _skipped(self, host: Host, reason: str) -> Report:
        report = self._blank(host)
        report.findings.append(warning(Cause.SKIPPED, f"Nothing ran, because {reason}."))
        return report

    async def _one(self, connections: Connections, host: Host) -> Report:
        if self._stopped:
            return self._skipped(host, "another host failed first (--fail-fast)")
        report = self._blank(host)
        link = connections.link(route_to(host))
        if isinstance(link, Finding):
            report.findings.append(link)
            return report
        room, cut = OUTPUT_LIMIT, ""

        def sink(name: str) -> Callable[[bytes], None]:
            def receive(chunk: bytes) -> None:
                nonlocal room, cut
                if len(chunk) > room:
                    chunk, cut = chunk[:room], cut or "Output past 64 MB was cut."
                room -= len(chunk)
                if chunk and self.stream:
                    self.stream(host.name, name, chunk)
                elif chunk:
                    try:
                        report.facts[name].write(chunk)
                    except OSError as error:
                        room, cut = 0, f"Output was cut, because it could not be stored: {error.strerror}."

            return receive

        def started() -> None:
            self.running[host.name] = report

        result = await connections.execute(
            link, self.command, sink("stdout"), sink("stderr"), self.timeout, started
        )
        if self.stream:
            for name in ("stdout", "stderr"):
                self.stream(host.name, name, b"")
        report.facts["exit_code"] = result.exit_code
        if result.failure:
            report.findings.append(
                result.failure.excused(host.settings.optional and bool(result.login.failure))
            )
        elif result.exit_code:
            report.findings.append(
                Finding(
                    Cause.COMMAND_FAILED,
                    f"The command exited with {result.exit_code}.",
                )
            )
        if cut:
            report.findings.append(
                warning(Cause.OUTPUT_CUT, cut, Fix("Send the output to a file on the host."))
            )
        report.findings += connections.new_keys(link)
        return report
