"""Which folder is a host's profile, and whether this inventory may write there."""

import os
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from fleet import files
from fleet.causes import Cause
from fleet.errors import FleetError
from fleet.findings import Finding, Fix, fleet_fix
from fleet.hermes.home import CONFIG, ENV
from fleet.hermes.target import Target, stated
from fleet.inventory.model import Host
from fleet.profiles.record import Record
from fleet.profiles.snapshot import Snapshot
from fleet.workspace import Workspace


@dataclass(frozen=True, slots=True)
class Claim:
    """The folder that is to be a host's profile, and what speaks against writing there."""

    snapshot: Snapshot
    exists: bool
    adopting: bool = False  # no record vouches for the target that the files state
    objection: Finding | None = None  # --force overrules it
    owner: str | None = None  # another inventory that still exists


def made_by_fleet_comment(name: str) -> str:
    """A comment in .env, which Hermes keeps. It shows who made the profile if the record is lost."""
    return f"# Made by fleet for the host {name}. `fleet sync` keeps your edits and comments.\n"


class Ownership:
    """Tells this inventory's profiles from the user's own and from another inventory's."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._home = workspace.home
        self.folders = set(self._home.profile_names())
        self._hosts = {
            name: host for name, host in workspace.inventory.hosts_and_hubs.items() if host.settings.profile
        }

    def is_ours(self, record: Record) -> bool:
        return record.inventory == self._workspace.identity or record.inventory in self.earlier_paths

    def record_of(self, name: str) -> Record | None:
        try:
            return Snapshot(self._home.profile(name)).record
        except (FleetError, OSError):
            return None

    @cached_property
    def strays(self) -> dict[str, Record]:
        """This inventory's records in folders that are no host's profile."""
        records = {name: self.record_of(name) for name in sorted(self.folders - self._hosts.keys())}
        return {name: record for name, record in records.items() if record and self.is_ours(record)}

    @cached_property
    def earlier_paths(self) -> set[str]:
        """Where this inventory was: a file that is gone, at least half of whose profiles match ours."""
        records = {name: self.record_of(name) for name in self.folders}
        gone = {
            name: record.inventory
            for name, record in records.items()
            if record and not os.path.exists(record.inventory)
        }
        hosts = [self._hosts[name] for name in gone if name in self._hosts]
        matching = Counter(
            gone[host.name]
            for host, target in zip(hosts, self._workspace.targets(hosts), strict=True)
            if self._points_at(Snapshot(self._home.profile(host.name)), target)
        )
        return {path for path, total in Counter(gone.values()).items() if 2 * matching[path] >= total}

    @cached_property
    def _renamed_by_hermes(self) -> dict[str, str]:
        return {
            record.name: folder for folder, record in self.strays.items() if record.name not in self.folders
        }

    def claim(self, host: Host, target: Target) -> Claim:
        name = (
            host.name
            if host.name in self.folders or host.renamed_from not in self.folders
            else host.renamed_from
        )
        folder = self._home.profile(str(name))
        if name not in self.folders or not os.listdir(folder):
            return Claim(
                Snapshot(self._home.profile(host.name), {CONFIG: None, ENV: None}),
                False,
                objection=self._moved(host),
            )
        snapshot = Snapshot(folder)
        record = snapshot.record
        if record and not self.is_ours(record) and os.path.exists(record.inventory):
            detail = f"This profile belongs to another inventory, {files.tilde(record.inventory)}."
            fix = fleet_fix("Rename one of the two hosts, or take the profile over", "sync --force")
            return Claim(
                snapshot, True, objection=Finding(Cause.CONFLICT, detail, fix), owner=record.inventory
            )
        if record and self.is_ours(record) and not self.is_clone(record, host.name, host.renamed_from):
            return Claim(snapshot, True)
        if target.is_stated_by(snapshot.config, snapshot.env.values):
            return Claim(snapshot, True, adopting=True)
        found = stated(snapshot.config, snapshot.env.values)
        where = "this machine"
        if "ssh" in found["backend"]:
            where = ", ".join(
                f"{key[4:]} {' or '.join(found[key])}"
                for key in found
                if key.startswith("ssh_") and found[key]
            )
        detail = (
            f"{files.tilde(folder)} is not this inventory's, and points elsewhere ({where}). It is untouched."
        )
        fix = fleet_fix("Give the host another name, or take the profile over", "sync --force")
        return Claim(snapshot, True, adopting=True, objection=Finding(Cause.CONFLICT, detail, fix))

    def is_clone(self, record: Record, *own_names: str | None) -> bool:
        """A record under another name came by Hermes's rename, or by its clone if the original lives on."""
        return record.name not in own_names and (record.name in self.folders or record.name in self._hosts)

    def _moved(self, host: Host) -> Finding | None:
        if (folder := self._renamed_by_hermes.get(host.name)) is None:
            return None
        detail = f"This host's profile, with its memory, was renamed to {folder}."
        fix = Fix(
            f"Call the host {folder} in the inventory too, or undo that",
            f"hermes profile rename {folder} {host.name}",
        )
        return Finding(Cause.CONFLICT, detail, fix)

    @staticmethod
    def _points_at(snapshot: Snapshot, target: Target) -> bool:
        try:
            # A relative key moves with the inventory.
            return target.is_stated_by(snapshot.config, snapshot.env.values, any_key=True)
        except (FleetError, OSError):
            return False
