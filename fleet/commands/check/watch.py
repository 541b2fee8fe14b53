"""`fleet check --watch`: check each host again and again over its open connection."""

import contextlib
import queue
import re
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from fleet.causes import Cause
from fleet.commands.check.command import CheckResult, check_host
from fleet.commands.check.local import LocalCheck
from fleet.errors import FleetError
from fleet.event import Event
from fleet.findings import Finding
from fleet.inventory.model import Host
from fleet.parallel import in_parallel
from fleet.ssh import mux
from fleet.ssh.fan_out import visit
from fleet.ssh.masters import LOGINS_AT_ONCE, Masters
from fleet.ssh.remote import Remote
from fleet.workspace import Workspace, route_to

INTERVAL = 2.0


@dataclass(frozen=True, slots=True)
class HostState:
    """A host's latest check, and how long its status has stood."""

    result: CheckResult
    since: float  # on the monotonic clock, when the status or its causes last changed
    changed: bool

    @property
    def load(self) -> str:
        match = re.search(r"load averages?: *(\d+[.,]\d+)", self.result.uptime or "")
        return match[1] if match else ""


class Watch:
    """Follows the hosts, their profiles and the inventory. Each host keeps its own pace."""

    def __init__(self, workspace: Workspace, hosts: Sequence[Host], timeout: float) -> None:
        self.states: dict[str, HostState] = {}
        self._workspace = workspace
        self._hosts = {host.name: host for host in hosts}
        self._masters = Masters(workspace.client, timeout, retry_after=INTERVAL / 2)
        self._local = LocalCheck(workspace, hosts)
        self._next_reading = time.monotonic() + INTERVAL
        # What only a login can show. It stands for as long as that login's master does.
        self._from_login: dict[str, tuple[object, list[Finding]]] = {}
        self._reading = threading.Lock()
        self.notices = self._local.notices()

    def run(self, on_state: Callable[[HostState], object]) -> None:
        """Until Ctrl-C."""
        self._workspace.client.prefetch(map(route_to, self._hosts.values()))
        due: queue.SimpleQueue[tuple[float, str]] = queue.SimpleQueue()
        for name in self._hosts:
            due.put((0, name))

        def keep_checking(worker: int) -> None:
            while True:
                moment, name = due.get()
                if stop.wait(moment - time.monotonic()):
                    return
                result = self._check(name, stop)
                if not stop.is_set():
                    on_state(self._note(result))
                due.put((time.monotonic() + INTERVAL, name))

        with Event() as stop:
            in_parallel(keep_checking, range(min(len(self._hosts), LOGINS_AT_ONCE)), LOGINS_AT_ONCE, stop)

    def _check(self, name: str, stop: Event) -> CheckResult:
        with self._reading:
            if time.monotonic() >= self._next_reading:
                self._read_again()
            host, local = self._hosts[name], self._local
        result = CheckResult(name)

        def job(remote: Remote, result: CheckResult) -> None:
            check_host(remote, host, local, result)
            master = mux.identity(remote.link.socket)
            if result.connection == "fresh":
                found = [each for each in result.findings if each.cause is Cause.KEY_REFUSED]
                self._from_login[name] = master, found
            elif name in self._from_login and self._from_login[name][0] == master:
                result.findings[:0] = self._from_login[name][1]

        visit(self._masters, route_to(host), result, job, stop)
        result.findings += local.findings(name)
        return result

    def _read_again(self) -> None:
        start = time.monotonic()
        with contextlib.suppress(FleetError):  # a file that is being edited may be broken for a while
            workspace = Workspace.open(self._workspace.inventory.path)
            hosts = {name: workspace.inventory.hosts.get(name, host) for name, host in self._hosts.items()}
            self._local = LocalCheck(workspace, list(hosts.values()))
            self._hosts, self._masters.client = hosts, workspace.client
        # With thousands of profiles, reading them must not take up all the time.
        self._next_reading = start + max(INTERVAL, 5 * (time.monotonic() - start))

    def _note(self, result: CheckResult) -> HostState:
        last = self.states.get(result.name)
        if last and _summary(last.result) == _summary(result):
            state = HostState(result, last.since, changed=False)
        else:
            state = HostState(result, time.monotonic(), changed=True)
        self.states[result.name] = state
        return state


def _summary(result: CheckResult) -> object:
    return result.status, [finding.cause for finding in result.findings]
