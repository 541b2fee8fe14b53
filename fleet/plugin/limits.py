"""Which tools a hub and a read-only agent may use."""

from typing import Any

from fleet.hermes.inside import running
from fleet.hermes.toolset_kinds import LOCAL_TOOLSETS, PROCESS_TOOLS
from fleet.plugin.process import FleetProcess
from fleet.plugin.profile import FleetProfile

_READING_TOOLS = ("read_file", "search_files")
_OPERANDS = ("pattern", "path")  # Hermes hands them to rg and find, whose options can run and delete
_READING_ACTIONS = ("list", "poll", "log", "wait", "kill")  # of the process tool, which ends only its own


def hub_objection(profile: FleetProfile, tool_name: str) -> str | None:
    """`-t` can hand the agent any tool, so this goes by the inventory's list."""
    toolset = running.toolset_of(tool_name)
    listed = profile.destination.hub_toolsets or []
    is_listed = toolset in listed or toolset.startswith("mcp-") or tool_name in running.tools_in(listed)
    if is_listed and toolset not in LOCAL_TOOLSETS:
        return None
    return f"A hub has no {tool_name} tool, and runs nothing on the user's own machine. Use the fleet_ tools."


def read_only_objection(
    profile: FleetProfile, process: FleetProcess, tool_name: str, args: dict[str, Any]
) -> str | None:
    if tool_name == "terminal":
        command, allowed = str(args.get("command", "")), profile.destination.allow_commands
        reason = process.ask({"do": "judge", "command": command, "allowed": allowed})["reason"]
    elif tool_name in _READING_TOOLS and any(str(args.get(name)).startswith("-") for name in _OPERANDS):
        reason = "A pattern or path that starts with a dash would be taken for an option; write [-] or ./-."
    elif tool_name in _READING_TOOLS or (
        tool_name in PROCESS_TOOLS and args.get("action") in _READING_ACTIONS
    ):
        reason = None
    elif tool_name == "skill_manage":
        reason = "Hermes would later copy the skill to the host."
    elif running.toolset_of(tool_name) in LOCAL_TOOLSETS:
        reason = f"{tool_name} can change things."
    else:
        reason = None
    if reason is None:
        return None
    return (
        f"You may only read here. {reason} Use a plainer way to look, or tell the user what you would change."
    )
