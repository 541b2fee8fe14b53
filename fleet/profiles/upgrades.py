"""Tell a profile that an earlier fleet wrote, and that still works, from one that has drifted."""

from fleet import __version__
from fleet.hermes.target import MACHINE_KEYS, stated
from fleet.profiles.change import Change
from fleet.profiles.draft import Draft
from fleet.profiles.parts.launcher import ROUTE, SSH
from fleet.profiles.record import RECORD, digest
from fleet.ssh.sockets import stem


def is_upgrade(draft: Draft, change: Change) -> bool:
    if not draft.exists or change.source or change.tombstone:
        return False
    if draft.last.release != __version__:
        return _keeps_its_machine(draft, change)
    programs = draft.last.written.get("programs", {})
    return all(
        name == RECORD or (edit.before != edit.after and digest(edit.before) in programs.get((name,), ()))
        for name, edit in change.edits.items()
    )


def _keeps_its_machine(draft: Draft, change: Change) -> bool:
    snapshot = draft.snapshot
    before, after = stated(snapshot.config, snapshot.env.values), stated(draft.config, draft.env)
    if any(before[key] != after[key] for key in MACHINE_KEYS):
        return False
    if snapshot.content(ROUTE) is None:  # fleet 0.1 kept the route in the script, under its socket's name
        return f"hop {stem(draft.target.route)} ".encode() in (snapshot.content(SSH) or b"")
    return ROUTE not in change.edits
