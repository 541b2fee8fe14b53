"""Folders that an open chat made again after its profile was renamed or pruned.

Hermes would run them locally.
"""

import contextlib
import re

from fleet import files
from fleet.causes import Cause
from fleet.errors import FleetError
from fleet.findings import Fix, warning
from fleet.formats.env_file import EnvFile
from fleet.hermes.home import ENV
from fleet.hermes.target import nowhere
from fleet.profiles.change import Change, Edit
from fleet.profiles.plan import Plan
from fleet.profiles.snapshot import Snapshot
from fleet.workspace import Workspace

_SEALED = "# fleet found this folder left over from a profile that moved. Its commands run nowhere.\n"


def plan_leftovers(workspace: Workspace) -> list[Plan]:
    plans, named = [], workspace.inventory.hosts_and_hubs
    for name, moved_to in sorted(_moved_profiles(workspace).items()):
        snapshot = Snapshot(workspace.home.profile(name))
        if name in named or not _is_leftover(snapshot):
            continue
        detail = (
            f"A chat that was open made this folder again after the profile moved to {moved_to}. "
            "It may hold later memories. A sync keeps it from running commands."
        )
        fix = Fix(
            f"Copy what you need from {files.tilde(snapshot.folder)}, then", f"hermes profile delete {name}"
        )
        plans.append(Plan.of(name, "orphaned", warning(Cause.ORPHANED, detail, fix)))
        if snapshot.content(ENV) is None:
            sealed = (_SEALED + EnvFile("").edited(nowhere(name))).encode()
            plans[-1].change = Change(
                name, "update", snapshot.folder, edits={ENV: Edit(None, sealed, files.PRIVATE)}
            )
    return plans


def _moved_profiles(workspace: Workspace) -> dict[str, str]:
    """Each earlier name, with where its profile is now."""
    home = workspace.home
    moved = {
        re.sub(r"-\d{8}-\d{6}(-\d+)?$", "", path.name): files.tilde(path)
        for path in sorted(home.pruned.glob("*"))
    }
    for host in workspace.inventory.hosts.values():
        if host.renamed_from and home.profile(host.name).exists():
            moved[host.renamed_from] = host.name
    return moved


def _is_leftover(snapshot: Snapshot) -> bool:
    """A profile that the user makes with Hermes has a .env from the start."""
    with contextlib.suppress(FleetError, OSError):
        env = snapshot.content(ENV)
        if env is not None:
            return env.startswith(_SEALED.encode())
        return snapshot.folder.is_dir() and not snapshot.config.keys() & {"model", "terminal"}
    return False
