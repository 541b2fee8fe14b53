"""`fleet sync`: plan every profile, then apply the plans."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field

from fleet import files
from fleet.errors import FleetError
from fleet.inventory.model import Host
from fleet.inventory.ranges import fold
from fleet.profiles import journal, writer
from fleet.profiles.change import Change
from fleet.profiles.default_profile import plan_default_profile
from fleet.profiles.leftovers import plan_leftovers
from fleet.profiles.orphans import follow_moved_inventory, plan_orphans
from fleet.profiles.plan import Plan, ProfileResult
from fleet.profiles.planner import Planner
from fleet.progress import OnProgress, Stage, no_progress
from fleet.results import Outcome
from fleet.workspace import Workspace


@dataclass
class SyncOutcome(Outcome[ProfileResult]):
    """The profiles' results, and whether anything changed or would."""

    pending: bool = False
    about_default: list[str] = field(default_factory=list)  # the notices that no check would repeat


def sync(
    workspace: Workspace,
    hosts: Sequence[Host] | None = None,
    *,
    dry_run: bool = False,
    force: bool = False,
    prune: bool = False,
    removed: Collection[str] = (),
    with_hubs: bool = False,
    on_progress: OnProgress = no_progress,
) -> SyncOutcome:
    """Only a sync of all hosts, with `hosts` None, looks for orphans. Those in `removed` are pruned.

    `with_hubs` is for a change to the list of hosts, which each hub's prompt holds.
    """
    selected = list(workspace.inventory.hosts_and_hubs.values() if hosts is None else hosts)
    if with_hubs:
        selected += [
            hub for hub in workspace.inventory.hubs.values() if workspace.home.profile(hub.name).exists()
        ]
    chosen = [host for host in selected if host.settings.profile]
    targets = workspace.targets(chosen)

    def plan_all(planner: Planner) -> list[Plan]:
        plans, stage = [], Stage(on_progress, "Comparing", len(chosen))
        for host, target in zip(chosen, targets, strict=True):
            plans.append(planner.plan(host, target))
            stage.advance()
        if hosts is None:
            plans += plan_orphans(workspace, planner.ownership, prune) + plan_leftovers(workspace)
        elif removed:
            orphans = plan_orphans(workspace, planner.ownership, True)
            plans += [plan for plan in orphans if plan.result.name in removed]
        return plans

    if dry_run:
        plans = plan_all(Planner(workspace, force))
        default, notice = plan_default_profile(workspace.home, plans, force)
    else:
        with writer.locked(workspace.home, lambda: on_progress("Waiting for another sync", 0, 0)):
            journal.settle(workspace.home)
            planner = Planner(workspace, force)
            plans = plan_all(planner)
            default, notice = plan_default_profile(workspace.home, plans, force)
            _write(
                workspace,
                plans + follow_moved_inventory(workspace, planner.ownership, plans),
                default,
                on_progress,
            )
            if not force:  # which may take a profile to another machine
                workspace.client.machines.follow_renames(_renames(plans))
    about_default = []
    if default and default.result.findings:
        about_default.append(f"The default profile was not changed. {default.result.findings[0].detail}")
    elif notice and default and default.change:
        about_default.append(notice)
    notices = no_model_notice(plans) + about_default
    if prune and hosts is not None:
        notices.append("Nothing is pruned when hosts are selected. Run `fleet sync --prune` on its own.")
    pending = default is not None or any(plan.needs_backup for plan in plans)
    return SyncOutcome([plan.result for plan in plans], notices, pending, about_default)


def no_model_notice(plans: Iterable[Plan]) -> list[str]:
    folded = fold(sorted(plan.result.name for plan in plans if not plan.has_model))
    if not folded:
        return []
    whose = f"for {folded}" if len(folded) < 60 else "for these profiles"
    return [
        f"There is no model {whose} yet, so chat will not start. "
        "Run `hermes model` (or set hermes.model in the inventory), then `fleet sync`."
    ]


def _renames(plans: list[Plan]) -> dict[str, str]:
    changes = (plan.change for plan in plans if plan.change and plan.change.kind == "update")
    return {change.source.name: change.name for change in changes if change.source}


def _write(workspace: Workspace, plans: list[Plan], default: Plan | None, on_progress: OnProgress) -> None:
    changes = [plan.change for plan in (*plans, default) if plan and plan.change and plan.needs_backup]
    if changes:
        _back_up(workspace, changes)
    try:
        writer.apply_plans(workspace.home, plans, on_progress)
        if default and any(
            plan.change and plan.change.kind == "prune" and plan.action != "pruned" for plan in plans
        ):
            default.change = None  # a profile that could not be pruned still needs the plugin
        writer.apply_plans(workspace.home, [default] if default else [])
    finally:
        journal.settle(workspace.home, changes)


def _back_up(workspace: Workspace, changes: list[Change]) -> None:
    try:
        journal.begin(workspace.home, workspace.identity, changes)
    except OSError as error:
        place = files.tilde(workspace.home.root / "fleet")
        message = f"Cannot write a backup in {place}: {error.strerror}. No profile changed."
        raise FleetError(
            message, "Free some space or check the folder's owner, then sync again.", 1
        ) from None
