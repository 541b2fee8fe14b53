"""`fleet sync`: plan every profile, then apply the plans."""

from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from fleet import files
from fleet.causes import Cause
from fleet.errors import FleetError
from fleet.findings import Finding, Fix, Progress, Report, no_progress
from fleet.hermes.home import Home
from fleet.inventory.model import Host
from fleet.inventory.ranges import fold
from fleet.profiles import journal, writer
from fleet.profiles.change import Change, Plan
from fleet.profiles.orphans import follow_moved_inventory, plan_orphans
from fleet.profiles.profile_plan import Planner
from fleet.workspace import Workspace

_WRITERS = 8  # their waits for the disk overlap


@dataclass(frozen=True, slots=True)
class SyncResult:
    reports: list[Report]
    pending: bool  # whether anything changed, or would
    without_model: set[str]


def sync(
    workspace: Workspace,
    hosts: Sequence[Host] | None = None,
    dry_run: bool = False,
    force: bool = False,
    prune: bool = False,
    progress: Progress = no_progress,
) -> SyncResult:
    """Only a sync of all hosts, with `hosts` None, looks for orphans."""
    chosen = [
        host
        for host in (workspace.inventory.hosts.values() if hosts is None else hosts)
        if host.settings.profile
    ]
    targets = workspace.targets(chosen)

    def plan_all() -> tuple[Planner, list[Plan]]:
        planner, plans = Planner(workspace, force), []
        for host, target in zip(chosen, targets, strict=True):
            plans.append(planner.plan(host, target))
            progress("Comparing", len(plans), len(chosen))
        return planner, plans + (plan_orphans(workspace, planner.ownership, prune) if hosts is None else [])

    if dry_run:
        planner, plans = plan_all()
    else:
        with writer.locked(workspace.home, lambda: progress("Waiting for another sync", 0, 0)):
            planner, plans = plan_all()
            planned = {host.name for host in chosen if host.name in planner.ownership.folders}
            planned -= {plan.report.name for plan in plans if plan.action == "conflict" and not plan.change}
            planned |= {plan.change.source.name for plan in plans if plan.change and plan.change.source}
            bookkeeping = follow_moved_inventory(workspace, planner.ownership, planned)
            _back_up(
                workspace.home,
                [plan.change for plan in plans if plan.change and not plan.change.is_bookkeeping],
            )
            for change in bookkeeping:
                writer.apply(workspace.home, change)
            apply_plans(workspace.home, plans, progress)
    return SyncResult(
        [plan.report for plan in plans],
        any(plan.change and not plan.change.is_bookkeeping for plan in plans),
        planner.without_model,
    )


def no_model_notice(names: Iterable[str]) -> list[str]:
    if not (folded := fold(sorted(names))):
        return []
    whose = f"for {folded}" if len(folded) < 60 else "for these profiles"
    return [
        f"There is no model {whose} yet, so chat will not start. "
        "Run `hermes model` (or set hermes.model in the inventory), then `fleet sync`."
    ]


def _back_up(home: Home, changes: list[Change]) -> None:
    try:
        if changes:
            journal.save(home, changes)
    except OSError as error:
        message = (
            f"Cannot write a backup in {files.tilde(home.root / 'fleet')}: {error.strerror}. "
            "No profile changed."
        )
        raise FleetError(
            message, "Free some space or check the folder's owner, then sync again.", 1
        ) from None


def apply_plans(home: Home, plans: list[Plan], progress: Progress = no_progress) -> bool:
    """Whether all were written. One that fails says so in its report, and the rest go on."""

    def apply(plan: Plan) -> bool:
        assert plan.change is not None
        try:
            writer.apply(home, plan.change)
        except FleetError as error:
            plan.fail(Finding(Cause.CONFLICT, error.message, Fix(error.fix)))
        except OSError as error:
            detail = f"Cannot write {files.tilde(plan.change.folder)}: {error.strerror}."
            plan.fail(
                Finding(
                    Cause.WRITE_FAILED,
                    detail,
                    Fix("Free some space or check the folder's owner, then try again."),
                )
            )
        else:
            return True
        return False

    changing = [plan for plan in plans if plan.change]
    pool, complete = ThreadPoolExecutor(_WRITERS), True
    try:
        for done, written in enumerate(pool.map(apply, changing), 1):
            complete &= written
            progress("Writing", done, len(changing))
    finally:
        pool.shutdown(cancel_futures=True)
    return complete
