"""cwd and timeout, which both config.yaml and .env state, and which the user may set in either."""

from fleet.causes import Cause
from fleet.findings import Fix, warning
from fleet.hermes.target import ENV_NAMES, stated
from fleet.profiles.draft import Draft
from fleet.profiles.wanted import terminal_wants
from fleet.trees import MISSING, lookup, with_value

_KEYS = ("cwd", "timeout")


def copy_across(draft: Draft) -> None:
    """Copy the user's own value to the file that lacks it, so that fleet's default does not outrank it."""
    for key in _KEYS:
        path, variable = ("terminal", key), ENV_NAMES[key]
        if path in draft.last.config or (variable,) in draft.last.env:
            continue
        want = terminal_wants(draft.host, draft.target)[key]
        in_config, in_env = stated(draft.config, {})[key], stated({}, draft.env)[key]
        text = str(want.value if want.explicit else next(iter(in_env or in_config), want.value))
        if not in_config and (in_env or lookup(draft.config, path) is not MISSING):
            value = int(text) if key == "timeout" and text.isdecimal() else text
            draft.config = with_value(draft.config, path, value)
        if not in_env and (in_config or variable in draft.env):
            draft.env = draft.env | {variable: text}


def report_disagreement(draft: Draft) -> None:
    found = stated(draft.config, draft.env)
    for key in _KEYS:
        if len(found[key]) > 1 and not draft.has_conflict:
            detail = (
                f"terminal.{key} and {ENV_NAMES[key]} differ. Hermes 0.19 takes .env's value, "
                "newer ones the other."
            )
            fix = Fix(f"Make them agree, or set {key} in the inventory.")
            draft.findings.append(warning(Cause.EDIT_KEPT, detail, fix))
