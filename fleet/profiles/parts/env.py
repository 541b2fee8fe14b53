"""The variables that fleet owns in .env."""

from typing import Any

from fleet.formats.env_file import LAUNCHER_KEY
from fleet.hermes.home import ENV
from fleet.hermes.target import ENV_NAMES, MACHINE_KEYS
from fleet.masking import MASK
from fleet.profiles.diff import shown
from fleet.profiles.draft import Draft, File
from fleet.profiles.merge import merge
from fleet.profiles.ownership import made_by_fleet_comment
from fleet.profiles.plan import Difference
from fleet.profiles.wanted import YOLO, Want, launcher_path
from fleet.trees import MISSING, KeyPath

_ALWAYS_TAKEN = frozenset((name,) for name in (*(ENV_NAMES[key] for key in MACHINE_KEYS), LAUNCHER_KEY))
_PLAIN = frozenset({*ENV_NAMES.values(), LAUNCHER_KEY, YOLO})


def plan(draft: Draft) -> None:
    wants, findings = draft.wanted.env(draft.host, draft.target, draft.config, draft.env)
    wants[LAUNCHER_KEY,] = Want(launcher_path(draft.folder), True)
    draft.findings += findings
    written = draft.last.env
    if draft.exists and draft.snapshot.record is None and draft.last.made:
        # With the record lost, a secret that differs may be an edit or a rotation: the user must say.
        written = {key: ("unknown",) for key, want in wants.items() if want.secret and key[0] in draft.env}
    merged = merge(draft.env, wants, written, draft.force, _ALWAYS_TAKEN)
    draft.env = merged.result
    draft.add_merge("env", ENV, merged)
    draft.differences += [_difference(key, *values) for key, values in merged.changes.items()]
    # Written without a BOM, which would hide the first variable from some versions of python-dotenv.
    heading = "" if draft.exists else made_by_fleet_comment(draft.host.name)
    draft.files[ENV] = File((heading + draft.snapshot.env.edited(draft.env)).encode())


def _difference(key: KeyPath, old: Any, new: Any) -> Difference:
    def text(value: Any) -> str | None:
        # Any variable but fleet's own may be a secret, whatever its name.
        return shown(value, key) if key[0] in _PLAIN or value is MISSING else MASK

    return Difference(ENV, key[0].strip("'"), text(old), text(new))
