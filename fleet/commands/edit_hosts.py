"""`fleet remove` and `fleet rename`: edit the inventory, then let a sync move the profiles."""

import difflib
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from fleet import files
from fleet.causes import Cause
from fleet.commands.disconnect import disconnect
from fleet.commands.editing import awaits_rename, checked_name, release_name, workspace_of
from fleet.commands.sync import SyncOutcome, sync
from fleet.errors import FleetError, after_changes
from fleet.findings import Fix
from fleet.inventory.edit import InventoryFile, editing
from fleet.inventory.host_edits import HostEdits, refuse_side_effects
from fleet.inventory.model import Host
from fleet.inventory.ranges import fold
from fleet.inventory.selectors import select
from fleet.profiles.plan import ProfileResult
from fleet.progress import OnProgress, no_progress
from fleet.results import Outcome
from fleet.workspace import Workspace

_PAIRS_COMPARED = 250_000  # of lines


@dataclass
class EditOutcome(Outcome[ProfileResult]):
    """What became of each host's profile, and the lines that changed in the inventory."""

    names: list[str] = field(default_factory=list)  # the hosts that were removed, or the old and new name
    changed_lines: list[str] = field(default_factory=list)  # each starts with + or -


def remove(
    path: Path, selectors: Sequence[str], dry_run: bool = False, on_progress: OnProgress = no_progress
) -> EditOutcome:
    Workspace.open(path)  # to fail before the lock makes a folder
    with editing(path) as file:
        before, text = Workspace.open(path), file.text
        hosts = select(before.inventory, selectors)
        names = dict.fromkeys(host.name for host in hosts)
        _refuse_stranding(before, names)
        edits = HostEdits(text, before.inventory)
        edits.remove(names)
        file.text = edits.text
        after = workspace_of(file, before)
        refuse_side_effects(before.inventory, after.inventory, names)
        earlier = (host.renamed_from for host in hosts if awaits_rename(before, host))
        finish = _try_and_save(file, after, [], {*names, *filter(None, earlier)}, dry_run, on_progress)
    pruned = finish()
    results = {name: ProfileResult(name, action="removed") for name in names}
    results |= {result.name: result for result in pruned.hosts}
    _say_how_to_finish(pruned.hosts, "fleet sync --prune")
    if not dry_run:
        disconnect(before, [host for host in hosts if results[host.name].status != "fail"])
    return EditOutcome(
        list(results.values()), pruned.about_default, list(names), _changed_lines(text, file.text)
    )


def _refuse_stranding(workspace: Workspace, names: dict[str, None]) -> None:
    for name in sorted({hop.name for _, hop in _jumps(workspace)} & names.keys()):
        if behind := fold(
            host.name for host, hop in _jumps(workspace) if hop.name == name and host.name not in names
        ):
            raise FleetError(
                f"{name} is the jump of {behind}, so nothing was removed.",
                "Remove them too, or give them another jump. "
                f"To keep {name} as a jump alone, set profile = false on it and run: fleet sync --prune",
            )


def rename(
    path: Path, old: str, new: str, dry_run: bool = False, on_progress: OnProgress = no_progress
) -> EditOutcome:
    Workspace.open(path)  # to fail before the lock makes a folder
    with editing(path) as file:
        before, text = Workspace.open(path), file.text
        host, *others = select(before.inventory, [old])
        if others:
            raise FleetError(
                f"{old} matches several hosts, and rename takes one.", f"Name one, such as {host.name}."
            )
        new = checked_name(before, new)
        # Until a sync has moved the profile, it is still under an even earlier name.
        profile = host.renamed_from if awaits_rename(before, host) else host.name
        _refuse_taken(before, new, profile)
        release_name(file, before, new)
        released = workspace_of(file, before).inventory
        edits = HostEdits(file.text, released)
        edits.rename(
            released.hosts[host.name], new, profile if host.settings.profile and profile != new else None
        )
        file.text = edits.text
        after = workspace_of(file, before)
        refuse_side_effects(before.inventory, after.inventory, {host.name: new})
        # The profiles of the hosts behind it name their jump.
        concerned = [after.inventory.hosts[new], *(each for each, hop in _jumps(after) if hop.name == new)]
        finish = _try_and_save(file, after, concerned, (), dry_run, on_progress)
    synced = finish()
    _say_how_to_finish(synced.hosts, "fleet sync")
    results = synced.hosts if host.settings.profile else [ProfileResult(new), *synced.hosts]
    return EditOutcome(results, synced.about_default, [host.name, new], _changed_lines(text, file.text))


def _try_and_save(
    file: InventoryFile,
    after: Workspace,
    hosts: Sequence[Host],
    removed: Collection[str],
    dry_run: bool,
    on_progress: OnProgress,
) -> Callable[[], SyncOutcome]:
    """What would stop the sync leaves the inventory as it is. Gives the sync, to run after the lock."""
    sync_profiles = partial(sync, after, hosts, removed=removed, with_hubs=True, on_progress=on_progress)
    planned = sync_profiles(dry_run=True)
    if dry_run:
        return lambda: planned
    file.save()
    return after_changes()(sync_profiles)


def _say_how_to_finish(results: Sequence[ProfileResult], command: str) -> None:
    """The inventory is already edited, so the same command would not find the host again."""
    fix = Fix("Close its chats, and stop any gateway or Desktop app that serves it. Then run", command)
    for result in results:
        result.findings = [
            finding._replace(fix=fix) if finding.cause is Cause.PROFILE_IN_USE else finding
            for finding in result.findings
        ]


def _refuse_taken(workspace: Workspace, name: str, own_profile: str | None) -> None:
    if name in workspace.inventory.hosts:
        raise FleetError(f"{name} is already a host.", "Choose another name.")
    folder = workspace.home.profile(name)
    if name != own_profile and folder.exists():
        message = f"Hermes already has a profile called {name}, in {files.tilde(folder)}."
        raise FleetError(message, "Choose another name, or move that profile aside.")


def _jumps(workspace: Workspace) -> list[tuple[Host, Host]]:
    """Each host with each host of the inventory that it is reached through."""
    hosts = workspace.inventory.hosts.values()
    return [(host, hop) for host in hosts for hop in host.jumps if isinstance(hop, Host)]


def _changed_lines(before: str, after: str) -> list[str]:
    """Only the tables that differ are compared line by line, since difflib's time grows with the square."""
    tables_before, tables_after = (re.split(r"(?m)^(?=\[)", text) for text in (before, after))
    same = set(tables_before) & set(tables_after)
    old, new = (
        [line for table in tables if table not in same for line in table.splitlines() if line.strip()]
        for tables in (tables_before, tables_after)
    )
    if len(old) * len(new) > _PAIRS_COMPARED:
        return [f"-{line}" for line in old] + [f"+{line}" for line in new]
    lines = list(difflib.unified_diff(old, new, n=0, lineterm=""))[2:]
    return [line for line in lines if not line.startswith("@@")]
