"""Plan one host's profile."""

from dataclasses import replace

from fleet import files
from fleet.causes import Cause
from fleet.errors import FleetError
from fleet.findings import Finding, Fix, fleet_fix, warning
from fleet.formats.env_file import LAUNCHER_KEY
from fleet.formats.yaml_write import render
from fleet.hermes.home import CONFIG, ENV
from fleet.hermes.target import MACHINE_KEYS, TWINS, Target, stated
from fleet.inventory.model import Host, dotted
from fleet.profiles import hand_edits
from fleet.profiles.change import Change, Edit, Plan, outcome
from fleet.profiles.diff import describe
from fleet.profiles.merge import Merge, merge
from fleet.profiles.ownership import Claim, Ownership, birthmark
from fleet.profiles.record import RECORD, Record, Written, digest, union
from fleet.profiles.snapshot import Links
from fleet.profiles.wanted import HINT, HINT_START, Want, Wanted, launcher_path
from fleet.ssh.client import LAUNCHER_FOLDER
from fleet.ssh.launcher import launcher_files
from fleet.trees import Tree, lookup
from fleet.workspace import Workspace

_CONFIG_TARGET = frozenset(("terminal", key) for key in MACHINE_KEYS)
_ENV_TARGET = frozenset((TWINS[key],) for key in MACHINE_KEYS)


class Planner:
    def __init__(self, workspace: Workspace, force: bool = False) -> None:
        self._workspace = workspace
        self._force = force
        self._links = Links(workspace.home)
        self._wanted = Wanted(workspace.home)
        self.ownership = Ownership(workspace)
        self.without_model: set[str] = set()
        if any(text in str(workspace.home.root) for text in (":", "${", "\n")):
            message = f"{workspace.home.root} cannot go on PATH, because it holds ':', '${{' or a newline."
            raise FleetError(message, "Move Hermes's folder, and set HERMES_HOME.")

    def plan(self, host: Host, target: Target) -> Plan:
        self._wanted.shared(host)  # a broken default profile ends the run; it is not this host's failure
        try:
            claim = self.ownership.claim(host, target)
            if claim.objection and not self._force and claim.owner is None:
                return outcome(host.name, "conflict", claim.objection)
            self._links.refuse_shared(claim.snapshot.folder)
            plan = self._plan(host, target, claim)
        except FleetError as error:
            return outcome(host.name, "conflict", Finding(Cause.CONFLICT, error.message, Fix(error.fix)))
        except OSError as error:
            finding = Finding(
                Cause.CONFLICT,
                f"Cannot read {error.filename}: {error.strerror}.",
                Fix("Check its owner and mode."),
            )
            return outcome(host.name, "conflict", finding)
        if claim.objection and not self._force:
            # A copy of the owning inventory may use the profile, but not change it.
            return (
                replace(plan, change=None)
                if plan.action == "unchanged"
                else outcome(host.name, "conflict", claim.objection)
            )
        return plan

    def _plan(self, host: Host, target: Target, claim: Claim) -> Plan:
        snapshot, folder = claim.snapshot, self._workspace.home.profile(host.name)
        record = (snapshot.record if claim.exists else None) or self._first_record(claim)
        if not (claim.adopting or self._force) and (
            edits := hand_edits.target_edits(snapshot, target, record)
        ):
            detail = f"The target was edited by hand ({'; '.join(edits)}). The profile is untouched."
            fix = fleet_fix("Put that in the inventory, or restore the inventory's target", "sync --force")
            return outcome(host.name, "conflict", Finding(Cause.PROFILE_DRIFT, detail, fix))

        config_wants = self._wanted.config(host, target)
        config_wants |= hand_edits.keys_held_back(config_wants, snapshot.config, record, self._force)
        own_config, own_env = hand_edits.with_twins(snapshot, config_wants, record)
        config = merge(own_config, config_wants, record.config, self._force, _CONFIG_TARGET)
        if config.changes and (used := hand_edits.providers_still_used(own_config, config.result, record)):
            config = merge(own_config, config_wants | used, record.config, self._force, _CONFIG_TARGET)
        if not config.result.get("model"):
            self.without_model.add(host.name)
        env_wants, findings = self._wanted.env(host, target, config.result, own_env)
        env_wants[LAUNCHER_KEY,] = Want(launcher_path(folder), True)
        written = record.env
        if claim.exists and snapshot.record is None and record.made:
            # With the record lost, a secret that differs may be an edit or a rotation: the user must say.
            written = {
                key: ("unknown",) for key, want in env_wants.items() if want.secret and key[0] in own_env
            }
        env = merge(own_env, env_wants, written, self._force, _ENV_TARGET | {(LAUNCHER_KEY,)})

        made = record.made and not (claim.adopting and record.name != snapshot.folder.name)
        new_record = Record(host.name, self._workspace.identity, made, config.written, env.written)
        change = Change(host.name, "update" if claim.exists else "create", folder)
        change.source = snapshot.folder if snapshot.folder != folder else None
        change.edits = self._edits(claim, target, config.result, env.result, new_record)
        if (tombstone := files.read_bytes(self._workspace.home.tombstone(host.name))) is not None:
            change.tombstone = Edit(tombstone, None, files.PRIVATE)
        if claim.exists and not change.is_bookkeeping:
            pending = (union(part.replaced, part.written) for part in (config, env))
            change.interim_record = Record(host.name, new_record.inventory, made, *pending).to_bytes()

        findings += _merge_findings(CONFIG, config) + _merge_findings(ENV, env)
        terminal = stated(config.result, env.result)
        if all(found.cause is not Cause.CONFLICT for found in findings):
            findings += hand_edits.twin_findings(terminal)
        action = "created" if not claim.exists else "unchanged" if change.is_bookkeeping else "updated"
        plan = outcome(host.name, "conflict" if config.conflicts or env.conflicts else action, *findings)
        plan.change = change if change.edits or not change.is_bookkeeping else None
        plan.directories = terminal["cwd"]
        plan.report.facts["changes"] = describe(change, config, env, env_wants)
        return plan

    def _first_record(self, claim: Claim) -> Record:
        snapshot = claim.snapshot
        name = snapshot.folder.name
        made = not claim.exists or birthmark(name).strip().encode() in (snapshot.content(ENV) or b"")
        # A clone, or a profile whose record is lost, still has a hint that fleet wrote.
        hint = lookup(snapshot.config, HINT)
        written: Written = {HINT: (digest(hint),)} if str(hint).startswith(HINT_START) and not made else {}
        return Record(name, self._workspace.identity, made, written)

    def _edits(
        self, claim: Claim, target: Target, config: Tree, env: Tree, record: Record
    ) -> dict[str, Edit]:
        """In the order of writing: what .env points at comes before .env, and the record last."""
        snapshot = claim.snapshot
        launcher = launcher_files(self._workspace.client, target.route, target.host, target.account)
        wanted = {f"{LAUNCHER_FOLDER}/{name}": file for name, file in launcher.items()}
        if not claim.exists:
            wanted[ENV] = ((birthmark(record.name) + snapshot.env.edited(env)).encode(), files.PRIVATE)
            wanted[CONFIG] = (render(config).encode(), files.PRIVATE)
            wanted[RECORD] = (record.to_bytes(), files.PRIVATE)
            return {name: Edit(None, *file) for name, file in wanted.items()}
        # A BOM would hide .env's first variable from some versions of python-dotenv.
        wanted[ENV] = (snapshot.env.edited(env).encode(), files.PRIVATE)
        if config is not snapshot.config:
            wanted[CONFIG] = (snapshot.config_holding(config), snapshot.mode(CONFIG) or files.PRIVATE)
        wanted[RECORD] = (record.to_bytes(), files.PRIVATE)
        return {
            name: Edit(snapshot.content(name), content, mode)
            for name, (content, mode) in wanted.items()
            if snapshot.content(name) != content or _wrong_mode(name, snapshot.mode(name) or 0, mode)
        }


def _wrong_mode(name: str, found: int, wanted: int) -> bool:
    return bool(found & 0o077) if name == ENV else bool(wanted & ~found & 0o100)


def _merge_findings(file: str, result: Merge) -> list[Finding]:
    findings = [
        Finding(
            Cause.CONFLICT,
            f"{dotted(key)} in {file} holds your own value, and fleet has a different one for it. "
            "Yours stays.",
            fleet_fix("Put your value in the inventory, or take fleet's", "sync --force"),
        )
        for key in result.conflicts
    ]
    if result.kept:
        detail = f"Your edit to {', '.join(map(dotted, result.kept))} in {file} stays."
        findings.append(
            warning(Cause.EDIT_KEPT, detail, Fix("To follow the inventory again, delete the key and sync."))
        )
    return findings
