"""What the plugin registers with Hermes."""

import contextlib
from typing import Any

from fleet.hermes import in_use, running
from fleet.plugin import guard, paths
from fleet.plugin.profile import FleetProfile

_mended: set[str] = set()  # Hermes may load the plugin more than once


def register(ctx: Any) -> None:
    launch = running.launch_folder()
    if running.has_one_target() and not guard.is_fleets(launch) and "target" not in _mended:
        running.keep_launch_target(guard.is_fleets)
        _mended.add("target")
    if running.resolves_paths_here() and FleetProfile.at(launch) and "paths" not in _mended:
        running.resolve_paths_with(paths.on_host)
        _mended.add("paths")
    _prepare_session()
    ctx.register_hook("on_session_start", _prepare_session)
    ctx.register_hook("pre_tool_call", _before_tool)


def _prepare_session(**event: Any) -> None:
    """What fails here fails again before the first tool, where it counts."""
    with contextlib.suppress(Exception):
        folder = running.session_folder()
        if profile := FleetProfile.at(folder):
            in_use.hold(folder)
            if not running.has_one_target():
                profile.put_launcher_on_path()


def _before_tool(
    tool_name: str = "", args: Any = None, task_id: str = "", **call: Any
) -> dict[str, str] | None:
    try:
        objection = _objection(tool_name, args if isinstance(args, dict) else {}, task_id or "default")
    except Exception as error:  # Hermes 0.19 would run the tool if this raised
        fault = f"{type(error).__name__}: {error}"
        objection = f"fleet's plugin failed ({fault}). Tell the user to run `fleet sync && fleet check`."
    return {"action": "block", "message": f"Nothing ran. {objection}"} if objection else None


def _objection(tool_name: str, args: dict[str, Any], task_id: str) -> str | None:
    if objection := guard.shared_process_objection(tool_name):
        return objection
    profile = FleetProfile.at(running.session_folder())
    if profile is None or running.toolset_of(tool_name) in guard.WITHOUT_BACKEND:
        return None
    if objection := guard.target_objection(profile, task_id):
        return objection
    return paths.objection(tool_name, args, task_id) if running.resolves_paths_here() else None
