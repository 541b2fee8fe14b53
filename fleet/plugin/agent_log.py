"""Log what a host's own agent does there. A hub's work is logged by fleet's process."""

import contextlib
import json
from pathlib import Path
from typing import Any

from fleet.hermes.toolset_kinds import PROCESS_TOOLS
from fleet.log import store
from fleet.plugin.profile import FleetProfile

_PATH_ACTIONS = {"read_file": "read", "search_files": "search", "write_file": "write", "patch": "patch"}
_answers: dict[str, store.Approval] = {}  # by command, from its prompt to its end


def note_answer(command: str = "", choice: str = "", **event: Any) -> None:
    agreed = choice in ("once", "session", "always", "smart_approve")
    _answers[command] = "approved" if agreed else "denied"


def describe(tool_name: str, args: dict[str, Any]) -> str | None:
    """None for a tool that does nothing on the host."""
    if tool_name == "terminal":
        return str(args.get("command", ""))
    if tool_name in _PATH_ACTIONS:
        headers = (line for line in str(args.get("patch", "")).splitlines() if line.startswith("*** "))
        paths = [line.partition("File: ")[2] for line in headers if "File: " in line]
        return f"{_PATH_ACTIONS[tool_name]} {' '.join(paths) or args.get('path', '.')}"
    if tool_name in PROCESS_TOOLS:
        return f"process {args.get('action', '')}"
    return "execute_code" if tool_name == "execute_code" else None


def log_call(
    profile: FleetProfile, tool_name: str, args: dict[str, Any], result: Any, status: str
) -> store.Entry | None:
    what = describe(tool_name, args)
    if what is None:
        return None
    said: Any = None
    with contextlib.suppress(ValueError, TypeError):
        said = json.JSONDecoder().raw_decode(result)[0]
    said = said if isinstance(said, dict) else {}
    approval = _answers.pop(what, "")
    if status == "blocked" or said.get("status") in ("blocked", "pending_approval", "approval_required"):
        ending, approval = "not run", approval or "refused"
    elif said.get("exit_code"):
        ending = f"exit {said['exit_code']}"
    else:
        ending = "failed" if said.get("error") else "ok"
    entry = store.Entry(f"agent {profile.name}", what, {ending: [profile.name]}, approval)
    store.write(Path(profile.destination.root), entry, [profile.folder])
    return entry
