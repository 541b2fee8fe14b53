"""What the plugin registers with Hermes."""

import contextlib
import os
from functools import partial
from typing import Any

from fleet.hermes import in_use
from fleet.hermes.inside import approvals, patches, running, waiting
from fleet.launcher import vouching
from fleet.plugin import agent_log, asking, guard, hub_tools, limits, paths
from fleet.plugin.process import process_for
from fleet.plugin.profile import FleetProfile

_mended: set[str] = set()  # Hermes may load the plugin more than once


def register(ctx: Any, fleet: list[str]) -> None:
    """`fleet` is the command that starts fleet."""
    launch = running.launch_folder()
    if running.has_one_target() and not guard.is_fleets(launch) and "target" not in _mended:
        patches.keep_launch_target(guard.is_fleets)
        _mended.add("target")
    if running.resolves_paths_here() and FleetProfile.at(launch) and "paths" not in _mended:
        patches.resolve_paths_with(paths.on_host)
        _mended.add("paths")
    ctx.register_hook("pre_tool_call", partial(_before_tool, fleet))
    ctx.register_hook("on_session_start", _prepare_session)
    ctx.register_hook("post_approval_response", agent_log.note_answer)
    ctx.register_hook("post_tool_call", _after_tool)
    if os.environ.get(asking.NOTES):
        patches.never_ask_for_sudo_password()
    profile = FleetProfile.at(running.session_folder())
    if profile:
        approvals.honour_yolo_option()
    if profile and "context" not in _mended:
        patches.leave_out_context_files(lambda: guard.is_fleets(running.session_folder()))
        _mended.add("context")
    if profile and profile.is_hub:
        hub_tools.register(ctx, process_for(fleet, profile))
    if profile and profile.is_hub and f"probe {profile.name}" not in _mended:
        patches.skip_backend_probe(lambda: running.session_folder() == profile.folder)
        _mended.add(f"probe {profile.name}")
    if profile and (profile.is_hub or profile.read_only) and running.is_for_conversations():
        process_for(fleet, profile).start()  # while the user types
    _prepare_session()
    if profile and profile.folder == launch and _will_work_on_its_host(profile):
        profile.connect_ahead()
    if profile and not profile.is_hub and running.is_for_conversations():
        with contextlib.suppress(ImportError, AttributeError):  # only speed rests on it
            waiting.wake_when_commands_end()


def _will_work_on_its_host(profile: FleetProfile) -> bool:
    """An administrator's settings can take the host away, as `fleet doctor` does for its trial."""
    is_target = not profile.is_hub and running.launch_host() == profile.destination.host
    return is_target and running.is_for_conversations()


def _prepare_session(session_id: str = "", **event: Any) -> None:
    """What fails here fails again before the first tool, where it counts."""
    with contextlib.suppress(Exception):
        folder = running.session_folder()
        if profile := FleetProfile.at(folder):
            vouching.vouch_for(profile.name)
            asking.note("session", session_id)
            in_use.hold(folder)
            if not running.has_one_target():
                profile.put_launcher_on_path()


def _before_tool(
    fleet: list[str], tool_name: str = "", args: Any = None, task_id: str = "", **call: Any
) -> dict[str, str] | None:
    try:
        objection = _objection(fleet, tool_name, args if isinstance(args, dict) else {}, task_id or "default")
    except Exception as error:  # Hermes 0.19 would run the tool if this raised
        fault = f"{type(error).__name__}: {error}"
        objection = f"fleet's plugin failed ({fault}). Tell the user to run `fleet sync && fleet check`."
    return {"action": "block", "message": f"Nothing ran. {objection}"} if objection else None


def _objection(fleet: list[str], tool_name: str, args: dict[str, Any], task_id: str) -> str | None:
    if objection := guard.shared_process_objection(tool_name):
        return objection
    profile = FleetProfile.at(running.session_folder())
    if profile is None or running.toolset_of(tool_name) in guard.WITHOUT_BACKEND:
        return None
    if profile.is_hub:
        return limits.hub_objection(profile, tool_name)
    if objection := guard.target_objection(profile, task_id):
        return objection
    process = process_for(fleet, profile)
    if profile.read_only and (objection := limits.read_only_objection(profile, process, tool_name, args)):
        return objection
    vouching.vouch_for(profile.name)
    return paths.objection(tool_name, args, task_id) if running.resolves_paths_here() else None


def _after_tool(
    tool_name: str = "", args: Any = None, result: Any = None, status: str = "", **call: Any
) -> None:
    with contextlib.suppress(Exception):
        profile = FleetProfile.at(running.session_folder())
        if profile and not profile.is_hub:
            entry = agent_log.log_call(profile, tool_name, args, result, status)
            if entry and entry.approval in ("refused", "denied"):
                asking.note("refused", entry.what)
