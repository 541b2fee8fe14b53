"""`fleet add`: from an address to a checked profile. A host is written down only once its key logs in."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Literal

from fleet import files
from fleet.commands.editing import checked_name, release_name, workspace_of
from fleet.commands.enroll.command import Enrollment, EnrollResult
from fleet.commands.init import found_at
from fleet.commands.sync import sync
from fleet.errors import FleetError, after_changes
from fleet.findings import Finding, Fix
from fleet.hermes.home import Home
from fleet.hermes.rules import HermesRules
from fleet.importers.naming import held_names, names_for
from fleet.inventory.edit import InventoryFile, editing, hosts_section
from fleet.inventory.host_edits import refuse_side_effects
from fleet.inventory.jumps import names_in_jumps
from fleet.inventory.load import from_tables, parse
from fleet.inventory.model import Host
from fleet.inventory.ranges import expand
from fleet.inventory.toml_text import read_toml
from fleet.profiles.renames import other_machine
from fleet.profiles.snapshot import Snapshot
from fleet.results import Outcome
from fleet.trees import Tree, merged
from fleet.workspace import Workspace, route_to


@dataclass(frozen=True, slots=True)
class Request:
    """The hosts to add, as the user typed them."""

    addresses: Sequence[str]
    name: str | None = None
    groups: Sequence[str] = ()
    jump: str | None = None


@dataclass(slots=True)
class AddResult(EnrollResult):
    """Whether the host is now in the inventory, and its check."""

    action: Literal["added", "unchanged", "skipped"] = "added"


@dataclass
class _Choice:
    """What each requested host is called, and the tables of those that are new."""

    names: list[str] = field(default_factory=list)
    tables: dict[str, Tree] = field(default_factory=dict)


def add(path: Path, request: Request, enrollment: Enrollment) -> Outcome[AddResult]:
    home, file = Home.of_user(), InventoryFile(path)
    before = Workspace(parse(file.text, path, HermesRules(home)), home, home.client())
    choice = _choose(file, before, request)
    trial = _with_tables(file, before, choice.tables)
    _refuse_conflicts(trial, choice.tables)
    enrollment.make_keys_work(trial, [trial.inventory.hosts[name] for name in choice.names])
    failed = {name for name in choice.tables if _bars_adding(enrollment.failures.get(name))}
    workspace = before
    if tables := {name: table for name, table in choice.tables.items() if name not in failed}:
        workspace = _save(before, tables)
    hosts = [workspace.inventory.hosts[name] for name in choice.names if name not in failed]
    checked = enrollment.finish(workspace, hosts, to_sync=hosts)
    results = {result.name: _with_action(result, result.name in tables) for result in checked.hosts}
    for name in failed:
        results[name] = AddResult(name, [_for_another_try(enrollment.failures[name])], action="skipped")
    if request.groups and (present := [name for name in choice.names if name not in choice.tables]):
        checked.notices.append(f"To change the groups of {', '.join(present)}, edit {files.tilde(path)}.")
    return Outcome([results[name] for name in choice.names], checked.notices)


def _choose(file: InventoryFile, workspace: Workspace, request: Request) -> _Choice:
    """A host that is there already keeps its entry, so that the command can be repeated."""
    tables = _requested_tables(request)
    wished = _wished_names(workspace, request, len(tables))
    present = workspace.inventory.hosts
    candidates = _resolved(file, workspace, tables)
    workspace.client.prefetch(map(route_to, [*present.values(), *candidates]))
    accounts = {name: workspace.client.link(route_to(host)).account for name, host in present.items()}
    known = {account: name for name, account in reversed(accounts.items())}
    taken = names_in_jumps([*present.values(), *candidates]) | held_names(workspace.inventory).keys()
    choice = _Choice()
    for table, host, name in zip(tables, candidates, wished, strict=True):
        account = workspace.client.link(route_to(host)).account
        if name in present and accounts[name] != account:
            message = f"{name} is already a host, with another address or account."
            raise FleetError(message, f"Choose another --name, or first run: fleet remove {name}")
        name = name or known.get(account)
        name = name or next(n for n in names_for(host.address) if n not in accounts and n not in taken)
        if name not in accounts:
            accounts[name] = account
            known.setdefault(account, name)
            choice.tables[name] = table
        if name not in choice.names:
            choice.names.append(name)
    return choice


def _requested_tables(request: Request) -> list[Tree]:
    """Only what was typed, so that the inventory's defaults and groups give the rest."""
    shared: Tree = {}
    if groups := [name.strip() for text in request.groups for name in text.split(",") if name.strip()]:
        shared["groups"] = groups
    if request.jump:
        shared["jump"] = request.jump
    return [found_at(address).table | shared for text in request.addresses for address in _expanded(text)]


def _wished_names(workspace: Workspace, request: Request, count: int) -> Sequence[str | None]:
    if request.name is None:
        return [None] * count
    names = [checked_name(workspace, name) for name in _expanded(request.name)]
    if len(set(names)) != count or len(names) != count:
        message = f"--name must give one name for each of the {count} addresses."
        raise FleetError(message, "Use ranges, as in: fleet add 'pi@192.0.2.[21-24]' --name 'pi[1-4]'")
    return names


def _expanded(pattern: str) -> list[str]:
    try:
        return expand(pattern)
    except ValueError as error:
        raise FleetError(f"In {pattern}, {error.args[0]}.", error.args[1]) from None


def _resolved(file: InventoryFile, workspace: Workspace, tables: list[Tree]) -> list[Host]:
    """The hosts that these tables would give, before they have their names."""
    document = read_toml(file.text, file.path)
    numbered = {f"new--{number}": table for number, table in enumerate(tables, 1)}
    document = merged(document, {hosts_section(document): numbered})
    hosts = from_tables(document, file.path, HermesRules(workspace.home)).hosts
    return [hosts[name] for name in numbered]


def _with_tables(file: InventoryFile, before: Workspace, tables: dict[str, Tree]) -> Workspace:
    for name in tables:
        release_name(file, before, name)
    file.add_hosts(tables)
    after = workspace_of(file, before)
    refuse_side_effects(before.inventory, after.inventory, {})
    return after


def _refuse_conflicts(workspace: Workspace, names: Collection[str]) -> None:
    hosts = [workspace.inventory.hosts[name] for name in names]
    for result in sync(workspace, hosts, dry_run=True).hosts:
        for finding in result.findings:
            if finding.severity == "fail":
                message = f"{result.name} cannot get a profile, so nothing was added. {finding.detail}"
                raise FleetError(message, "Choose another name with --name.")
    for host in hosts:
        snapshot = Snapshot(workspace.home.profile(host.name))
        if host.settings.profile and (old := other_machine(workspace.client, snapshot, route_to(host))):
            raise FleetError(
                f"The profile {host.name} is left from another machine, {old.address}, so nothing was added.",
                "Choose another name with --name, or first move it aside: fleet sync --prune",
            )


def _save(before: Workspace, tables: dict[str, Tree]) -> Workspace:
    """The file is read again, since it may have been edited during the prompts."""
    with after_changes(), editing(before.inventory.path) as file:  # the keys are installed
        after = _with_tables(file, workspace_of(file, before), tables)
        file.save()
    return after


def _bars_adding(failure: Finding | None) -> bool:
    """A host that takes the key but needs `fleet connect` must be in the inventory for that."""
    return failure is not None and failure.fix.command != "fleet connect"


def _for_another_try(failure: Finding) -> Finding:
    """No command can name a host that is not in the inventory."""
    advice = failure.fix.advice.replace(" in the inventory", "")
    if not failure.fix.takes_hosts:
        return failure._replace(fix=failure.fix._replace(advice=advice))
    advice, then, _ = advice.partition(", then")
    if not then:
        advice = "See what plain `ssh -v` says"
    return failure._replace(fix=Fix(f"{advice}, then add it again."))


def _with_action(result: EnrollResult, is_new: bool) -> AddResult:
    values = {each.name: getattr(result, each.name) for each in fields(result)}
    return AddResult(**values, action="added" if is_new else "unchanged")
