"""Plan one host's profile."""

from dataclasses import replace

from fleet import files
from fleet.causes import Cause
from fleet.errors import FleetError
from fleet.findings import Finding, Fix, fleet_fix, from_error
from fleet.hermes.home import CONFIG, ENV
from fleet.hermes.target import ENV_NAMES, Target, stated
from fleet.inventory.model import Host, dotted
from fleet.profiles.change import Change, Edit
from fleet.profiles.diff import shown
from fleet.profiles.draft import Draft, File
from fleet.profiles.ownership import Claim, Ownership, made_by_fleet_comment
from fleet.profiles.parts import PARTS
from fleet.profiles.plan import Action, Difference, Plan, ProfileResult
from fleet.profiles.record import RECORD, Record, Written, digest
from fleet.profiles.renames import changed_machine
from fleet.profiles.shared_files import SharedFiles
from fleet.profiles.snapshot import Snapshot
from fleet.profiles.upgrades import is_upgrade
from fleet.profiles.wanted import HINT, HINT_START, Wanted
from fleet.trees import lookup
from fleet.workspace import Workspace

# What .env and config.yaml point at is written before them, and the record last.
_WRITTEN_LAST = {ENV: 1, CONFIG: 2, RECORD: 3}


class Planner:
    """Compares profiles with what they should hold. It writes nothing."""

    def __init__(self, workspace: Workspace, force: bool = False) -> None:
        self._workspace = workspace
        self._force = force
        self._shared_files = SharedFiles(workspace.home)
        self._wanted = Wanted(workspace.home)
        self.ownership = Ownership(workspace)
        if any(text in str(workspace.home.root) for text in (":", "${", "\n")):
            message = f"{workspace.home.root} cannot go on PATH, because it holds ':', '${{' or a newline."
            raise FleetError(message, "Move Hermes's folder, and set HERMES_HOME.")

    def plan(self, host: Host, target: Target) -> Plan:
        self._wanted.shared(
            host.settings
        )  # a broken default profile ends the run; it is not this host's failure
        try:
            return self._plan_if_allowed(host, target)
        except FleetError as error:
            return Plan.of(host.name, "conflict", from_error(Cause.CONFLICT, error))
        except OSError as error:
            detail = f"Cannot read {error.filename}: {error.strerror}."
            return Plan.of(
                host.name, "conflict", Finding(Cause.CONFLICT, detail, Fix("Check its owner and mode."))
            )

    def _plan_if_allowed(self, host: Host, target: Target) -> Plan:
        claim = self.ownership.claim(host, target)
        objection = None if self._force else claim.objection
        if objection and claim.owner is None:
            return Plan.of(host.name, "conflict", objection)
        self._shared_files.refuse(claim.snapshot.folder)
        last = (claim.snapshot.record if claim.exists else None) or self._first_record(claim)
        if claim.exists and not (claim.adopting or self._force):
            obstacle = _edited_target(claim.snapshot, target, last)
            if last.name != host.name:
                obstacle = obstacle or changed_machine(self._workspace.client, claim.snapshot, target)
            if obstacle:
                return Plan.of(host.name, "conflict", objection or obstacle)
        plan = self._plan(self._draft(host, target, claim, last), claim)
        if objection is None:
            return plan
        # A copy of the owning inventory may use the profile, but not change it.
        if plan.action == "unchanged":
            return replace(plan, change=None)
        return Plan.of(host.name, "conflict", objection)

    def _first_record(self, claim: Claim) -> Record:
        snapshot = claim.snapshot
        name = snapshot.folder.name
        made = not claim.exists or made_by_fleet_comment(name).strip().encode() in (
            snapshot.content(ENV) or b""
        )
        # A clone, or a profile whose record is lost, still has a hint that fleet wrote.
        hint = lookup(snapshot.config, HINT)
        written: Written = {HINT: (digest(hint),)} if str(hint).startswith(HINT_START) and not made else {}
        return Record(name, self._workspace.identity, made, {"config": written})

    def _draft(self, host: Host, target: Target, claim: Claim, last: Record) -> Draft:
        draft = Draft(
            workspace=self._workspace,
            wanted=self._wanted,
            host=host,
            target=target,
            folder=self._workspace.home.profile(host.name),
            snapshot=claim.snapshot,
            exists=claim.exists,
            last=last,
            force=self._force,
            config=claim.snapshot.config,
            env=claim.snapshot.env.values,
        )
        for add_part in PARTS:
            add_part(draft)
        return draft

    def _plan(self, draft: Draft, claim: Claim) -> Plan:
        made = draft.last.made and not (claim.adopting and draft.last.name != draft.snapshot.folder.name)
        record = Record(draft.host.name, self._workspace.identity, made, draft.written)
        draft.files[RECORD] = File(record.to_bytes())
        change = self._change(draft)
        if draft.exists and not change.is_bookkeeping:
            change.interim_record = record.accepting(draft.replaced).to_bytes()
        result = ProfileResult(
            draft.host.name, draft.findings, _action(draft, change), _differences(draft, change)
        )
        plan = Plan(result, change if change.edits or not change.is_bookkeeping else None)
        plan.directories = stated(draft.config, draft.env)["cwd"]
        plan.has_model = bool(draft.config.get("model"))
        plan.is_upgrade = plan.action == "updated" and is_upgrade(draft, change)
        return plan

    def _change(self, draft: Draft) -> Change:
        snapshot = draft.snapshot
        change = Change(draft.host.name, "update" if draft.exists else "create", draft.folder)
        if snapshot.folder != draft.folder:
            change.source = snapshot.folder
        for name in sorted(draft.files, key=lambda name: _WRITTEN_LAST.get(name, 0)):
            content, mode = draft.files[name]
            before = snapshot.content(name) if draft.exists else None
            if before != content or (before is not None and _has_wrong_mode(snapshot, name, mode)):
                change.edits[name] = Edit(before, content, mode)
        if (tombstone := files.read_bytes(self._workspace.home.tombstone(draft.host.name))) is not None:
            change.tombstone = Edit(tombstone, None, files.PRIVATE)
        return change


def _edited_target(snapshot: Snapshot, target: Target, last: Record) -> Finding | None:
    edits = []
    for key, wanted in target.machine().items():
        for file, tree, written, path in (
            (CONFIG, snapshot.config, last.config, ("terminal", key)),
            (ENV, snapshot.env.values, last.env, (ENV_NAMES[key],)),
        ):
            value = lookup(tree, path, None)
            if value is not None and str(value) != str(wanted) and digest(value) not in written.get(path, ()):
                edits.append(f"{file} has {dotted(path)} = {shown(value, path)}, not {shown(wanted, path)}")
    if not edits:
        return None
    detail = f"The target was edited by hand ({'; '.join(edits)}). The profile is untouched."
    fix = fleet_fix("Put that in the inventory, or restore the inventory's target", "sync --force")
    return Finding(Cause.PROFILE_DRIFT, detail, fix)


def _has_wrong_mode(snapshot: Snapshot, name: str, wanted: int) -> bool:
    """Others can read .env, or a program cannot be run."""
    if name == ENV:
        return bool((snapshot.mode(name) or 0) & 0o077)
    return bool(wanted & 0o100) and not (snapshot.mode(name) or 0) & 0o100


def _action(draft: Draft, change: Change) -> Action:
    if draft.has_conflict:
        return "conflict"
    if not draft.exists:
        return "created"
    return "unchanged" if change.is_bookkeeping else "updated"


def _differences(draft: Draft, change: Change) -> list[Difference]:
    """What the parts have described, and the rest of the change."""
    differences = list(draft.differences)
    if change.source:
        differences.insert(0, Difference("profile", "name", change.source.name, change.name))
    if not draft.exists:
        return differences
    described = {RECORD, *(difference.file for difference in differences)}
    for name, edit in change.edits.items():
        if name not in described:
            differences.append(Difference(name, "", None, _in_a_word(edit)))
    if change.tombstone:
        differences.append(Difference("profile", "hidden by Hermes", "true", None))
    return differences


def _in_a_word(edit: Edit) -> str:
    if edit.before == edit.after:
        return f"mode {edit.mode:04o}"
    return "removed" if edit.after is None else "rewritten"
