"""The local half of a check: is each profile what a sync would leave?"""

import os
import shutil
from collections.abc import Sequence

from fleet import files
from fleet.causes import Cause
from fleet.commands.sync import no_model_notice
from fleet.errors import FleetError
from fleet.findings import Finding, Fix, fleet_fix, warning
from fleet.hermes.home import INSTALL, managed_folder, read_config, read_env
from fleet.hermes.probe import local_findings
from fleet.hermes.target import MACHINE_KEYS, Target, stated
from fleet.inventory.model import Host
from fleet.inventory.ranges import fold
from fleet.profiles.default_profile import unprotected_notice
from fleet.profiles.keys import failures_among
from fleet.profiles.leftovers import plan_leftovers
from fleet.profiles.parts.launcher import SSH
from fleet.profiles.plan import NOT_SYNCED, Plan
from fleet.profiles.planner import Planner
from fleet.ssh.programs import find_program
from fleet.ssh.resolver import Unresolvable
from fleet.workspace import Workspace


class LocalCheck:
    """What can be known of each host's profile without a login."""

    def __init__(self, workspace: Workspace, hosts: Sequence[Host]) -> None:
        self._workspace = workspace
        self._managed_env = read_env(managed_folder())
        self._managed = stated(read_config(managed_folder()), self._managed_env)
        self._hosts = [host for host in hosts if host.settings.profile]
        self._plans: dict[str, Plan] = {}
        self._findings: dict[str, list[Finding]] = {}
        planner = Planner(workspace)
        for host, target in self._targets():
            plan = self._plans[host.name] = planner.plan(host, target)
            found = _drift(plan) + self._overruled(target) + local_findings(self.directories(host))
            self._findings[host.name] = found + self._blocked_launcher(host, plan)

    def findings(self, name: str) -> list[Finding]:
        return self._findings.get(name, [])

    def directories(self, host: Host) -> list[str]:
        """Each cwd that some version of Hermes would use."""
        plan = self._plans.get(host.name)
        return self._managed["cwd"] or (plan and plan.directories) or [host.settings.cwd or "~"]

    def _targets(self) -> list[tuple[Host, Target]]:
        try:
            return list(zip(self._hosts, self._workspace.targets(self._hosts), strict=True))
        except Unresolvable:
            # The login reports it, for just the hosts that it concerns.
            return [(host, target) for host in self._hosts if (target := self._target(host))]

    def _target(self, host: Host) -> Target | None:
        try:
            return self._workspace.targets([host])[0]
        except FleetError:
            return None

    def _blocked_launcher(self, host: Host, plan: Plan) -> list[Finding]:
        """Hermes would skip it without a word, and take the next ssh on PATH."""
        launcher = self._workspace.home.profile(host.name) / SSH
        if (plan.action != "unchanged" and not plan.is_upgrade) or os.access(launcher, os.X_OK):
            return []
        detail = f"{files.tilde(launcher)} cannot be run. Its file system may be mounted with noexec."
        fix = Fix("Mount it with exec, or move Hermes's folder and set HERMES_HOME. Then run", "fleet sync")
        return [Finding(Cause.PROFILE_DRIFT, detail, fix)]

    def _overruled(self, target: Target) -> list[Finding]:
        wanted = target.machine()
        keys = [key for key in MACHINE_KEYS if set(self._managed[key]) - {str(wanted[key])}]
        keys += ["PATH"] if "PATH" in self._managed_env else []
        if not keys:
            return []
        detail = (
            f"An administrator's settings in {files.tilde(managed_folder())} overrule the profile's "
            f"{', '.join(keys)}."
        )
        return [
            Finding(
                Cause.PROFILE_DRIFT,
                detail,
                Fix("Ask for them to be removed there, or unset HERMES_MANAGED_DIR."),
            )
        ]

    def notices(self) -> list[str]:
        """What is wrong on this machine, to be said once."""
        notices = []
        if self._hosts and not shutil.which("hermes"):
            notices.append(f"hermes is not on PATH. Install it: {INSTALL}")
        if self._hosts and find_program("ssh") and not find_program("scp"):
            notices.append(
                "scp is not on PATH, and Hermes refuses to start without it. Install the OpenSSH client."
            )
        if self._hosts:
            notices += unprotected_notice(self._workspace.home)
        if names := [plan.result.name for plan in plan_leftovers(self._workspace) if plan.change]:
            notices.append(
                f"{fold(names)}: left over from a moved profile, and would run commands here. Run: fleet sync"
            )
        return notices + no_model_notice(self._plans.values())


def _drift(plan: Plan) -> list[Finding]:
    fix = fleet_fix("", "sync")
    if plan.action == "created":
        return [NOT_SYNCED]
    if plan.action == "conflict":
        return [
            found._replace(cause=Cause.PROFILE_DRIFT)
            for found in plan.result.findings
            if found.severity == "fail"
        ]
    if plan.is_upgrade:
        detail = (
            "Another version or copy of fleet wrote this profile. It works, but lacks what this one adds."
        )
        return [warning(Cause.PROFILE_DRIFT, detail, fix)]
    if plan.action == "updated":
        if plan.change and plan.change.source:
            return [
                Finding(Cause.PROFILE_MISSING, f"The profile is still called {plan.change.source.name}.", fix)
            ]
        names = [difference.place for difference in plan.result.changes or ()]
        listed = ", ".join(names[:4]) + (f" and {len(names) - 4} more" if len(names) > 4 else "")
        return [Finding(Cause.PROFILE_DRIFT, f"The profile differs from the inventory: {listed}.", fix)]
    return failures_among(plan.result.findings)
