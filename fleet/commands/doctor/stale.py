"""Whether a profile still has the model and the keys that a sync would give it."""

from pathlib import Path

from fleet.causes import Cause
from fleet.findings import Finding, fleet_fix
from fleet.inventory.model import Settings
from fleet.profiles.merge import merge
from fleet.profiles.snapshot import Snapshot
from fleet.profiles.wanted import Wanted, Wants


def stale_findings(wanted: Wanted, settings: Settings, folder: Path) -> list[Finding]:
    """A key that was replaced may go on working for a while, so no request would show it."""
    snapshot = Snapshot(folder)
    if snapshot.record is None:
        return []
    variables, _ = wanted.variables(settings, snapshot.config, snapshot.env.values)
    secrets = {key: want for key, want in variables.items() if want.secret}
    model: Wants = {key: want for key, want in wanted.shared(settings).config.items() if key == ("model",)}
    names = []
    for actual, wants, written in (
        (snapshot.config, model, snapshot.record.config),
        (snapshot.env.values, secrets, snapshot.record.env),
    ):
        changes = merge(actual, wants, written, force=False, taken=frozenset()).changes
        names += [key[0] for key in changes if key in wants]
    if not names:
        return []
    detail = f"The profile is out of date: a sync would change {', '.join(names)}."
    return [Finding(Cause.PROFILE_DRIFT, detail, fleet_fix("", "sync"))]
