"""Refuse a tool call that would run on another machine than its profile's."""

from pathlib import Path

from fleet.hermes.inside import running
from fleet.plugin.profile import FleetProfile
from fleet.ssh.programs import LAUNCHER_FOLDER

# The tools that work through the terminal backend. In a fleet profile all tools are guarded, known or not.
_BACKEND_TOOLS = ("terminal", "process", "read_file", "write_file", "patch", "search_files", "execute_code")
WITHOUT_BACKEND = ("todo", "memory", "clarify")  # toolsets


def is_fleets(folder: Path) -> bool:
    """Also a profile from an earlier fleet, or one whose files are damaged."""
    return (folder / LAUNCHER_FOLDER / "record.json").exists()


def shared_process_objection(tool_name: str) -> str | None:
    """Hermes 0.19 runs every session on the target of the profile that it was started for."""
    session, launch = running.session_folder(), running.launch_folder()
    if not running.has_one_target() or session.resolve() == launch.resolve():
        return None
    if not (is_fleets(session) or (is_fleets(launch) and tool_name in _BACKEND_TOOLS)):
        return None
    name = session.name if session.parent.name == "profiles" else "default"
    return (
        f"This Hermes was started for another profile, and would run {name}'s commands on its machine. "
        f"Tell the user to upgrade Hermes, or to give {name} a process of its own, such as "
        f"`hermes -p {name} chat`, `hermes -p {name} serve --isolated` or `hermes -p {name} gateway run`."
    )


def target_objection(profile: FleetProfile, task_id: str) -> str | None:
    destination = profile.destination
    wanted = running.Backend("ssh", destination.user, destination.host, destination.port)
    found = running.backend(task_id)
    advice = f"Tell the user to run `fleet check {profile.name}`, and then to start Hermes again."
    if found != wanted:
        return f"This would run on {found}, but the profile {profile.name} is for {wanted}. {advice}"
    if not profile.put_launcher_on_path():
        return f"The profile's ssh launcher cannot be run. {advice}"
    return None
