"""Hermes reads AGENTS.md and its like from this machine, even for an agent that works on another."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

_LOADERS = ("_load_hermes_md", "_load_agents_md", "_load_claude_md", "_load_cursorrules")


def leave_out(is_remote: Callable[[], bool]) -> None:
    """Keep those files from the model while `is_remote` holds. Only the plugin can call this."""

    def silenced(read: Callable[..., Any]) -> Callable[..., Any]:
        return lambda *args, **options: "" if is_remote() else read(*args, **options)

    builder = import_module("agent.prompt_builder")
    for name in _LOADERS:
        setattr(builder, name, silenced(getattr(builder, name)))
    # This one adds them to a tool's result, for each folder that a command names.
    tracker = import_module("agent.subdirectory_hints").SubdirectoryHintTracker
    tracker.check_tool_call = silenced(tracker.check_tool_call)
