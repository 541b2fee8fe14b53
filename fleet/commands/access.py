"""What `run` and `cp` need to work on hosts. It takes no terminal, so a long-lived process can use it too."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from fleet.causes import Cause
from fleet.event import Event
from fleet.findings import Finding, warning
from fleet.hermes.home import read_env
from fleet.inventory.model import Host
from fleet.log import store
from fleet.profiles.record import read_record
from fleet.progress import OnProgress, no_progress
from fleet.results import HostResult, R
from fleet.ssh.command import Sudo
from fleet.ssh.fan_out import fan_out
from fleet.ssh.masters import Masters
from fleet.ssh.remote import Remote
from fleet.workspace import Workspace, route_to

HOSTS_AT_ONCE = 128
_SECRET = "SUDO_PASSWORD"


@dataclass
class Access:
    """The connections and rights for one piece of work. Setting `stop` ends that work, on the hosts too."""

    workspace: Workspace
    masters: Masters
    stop: Event
    as_root: bool = False
    # For a host that wants a sudo password and has no secret. It is called from many threads.
    ask_password: Callable[[], str | None] = lambda: None
    parallel: int = HOSTS_AT_ONCE
    on_progress: OnProgress = no_progress
    who: str = "run"  # for the log, as is the approval
    approval: store.Approval = ""

    def log(self, what: str, results: Iterable[HostResult]) -> None:
        endings: dict[str, list[str]] = {}
        for result in results:
            endings.setdefault(result.ending, []).append(result.name)
        self._write_log(what, endings)

    def log_refusal(self, what: str, names: list[str]) -> None:
        self._write_log(what, {"not run": names})

    def _write_log(self, what: str, endings: dict[str, list[str]]) -> None:
        home = self.workspace.home
        profiles = [home.profile(name) for names in endings.values() for name in names]
        store.write(home.root, store.Entry(self.who, what, endings, self.approval, self.as_root), profiles)

    def sudo(self, name: str) -> Sudo | None:
        """The rights for a command on the host of this name."""
        if not self.as_root:
            return None
        host = self.workspace.inventory.hosts[name]
        return Sudo(lambda: sudo_secret(self.workspace, host) or self.ask_password())

    def visit(
        self,
        results: Sequence[R],
        job: Callable[[Remote, R], object],
        on_result: Callable[[R], object] = lambda result: None,
    ) -> None:
        """Do `job` on each result's host. Ctrl-C sets `stop`; a host that never got its turn says so."""
        waiting = {result.name: result for result in results}

        def take_turn(remote: Remote, result: R) -> None:
            del waiting[result.name]
            job(remote, result)

        hosts = self.workspace.inventory.hosts
        visits = [(route_to(hosts[result.name]), result) for result in results]
        try:
            fan_out(
                self.masters, visits, take_turn, parallel=self.parallel, on_result=on_result, stop=self.stop
            )
        except KeyboardInterrupt:
            self.stop.set()
        for result in list(waiting.values()):
            if result.status != "fail":
                result.findings.append(skipped("the work was interrupted"))


def sudo_secret(workspace: Workspace, host: Host) -> str | None:
    """The host's SUDO_PASSWORD: from its profile, else from where a sync would take it."""
    folder = workspace.home.profile(host.name)
    record = read_record(folder)
    # Another inventory's profile of this name holds another machine's password.
    if record and record.inventory == workspace.identity and (synced := read_env(folder).get(_SECRET)):
        return synced
    if source := host.settings.secrets.get(_SECRET):
        return workspace.home.default_env.get(source) or os.environ.get(source)
    return None


def skipped(reason: str) -> Finding:
    return warning(Cause.SKIPPED, f"Nothing ran, because {reason}.")
