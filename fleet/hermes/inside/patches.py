"""Functions of Hermes's that the plugin replaces."""

import contextlib
from collections.abc import Callable
from importlib import import_module
from pathlib import Path, PurePosixPath
from typing import Any

from fleet.hermes.inside.running import has_one_target, launch_folder, session_folder

_CONTEXT_LOADERS = ("_load_hermes_md", "_load_agents_md", "_load_claude_md", "_load_cursorrules")


def keep_launch_target(is_fleets: Callable[[Path], bool]) -> None:
    """Hermes 0.19 would copy a session's target into the environment, where later sessions find it."""
    terminal, loader = import_module("tools.terminal_tool"), import_module("hermes_cli.env_loader")
    bridge, load = terminal._ensure_terminal_env_bridged, loader.load_hermes_dotenv

    def is_guest() -> bool:
        return session_folder() != launch_folder() and is_fleets(session_folder())

    def bridge_launch_target() -> None:
        if not is_guest():
            bridge()

    def load_launch_env(**options: Any) -> Any:
        if is_guest():
            options["hermes_home"] = launch_folder()
        return load(**options)

    vars(terminal)["_ensure_terminal_env_bridged"] = bridge_launch_target
    vars(loader)["load_hermes_dotenv"] = load_launch_env


def resolve_paths_with(resolve: Callable[[str, str], PurePosixPath]) -> None:
    """`resolve` is given the path and the task."""

    def resolve_for_task(filepath: str, task_id: str = "default") -> PurePosixPath:
        return resolve(filepath, task_id)

    tools = import_module("tools.file_tools")
    if not hasattr(tools, "_resolve_path_for_task"):
        raise LookupError("Hermes's file tools have changed")
    vars(tools)["_resolve_path_for_task"] = resolve_for_task


def never_ask_for_sudo_password() -> None:
    """In a single query, Hermes 0.19 would wait 45 s for one."""
    if has_one_target():
        vars(import_module("tools.terminal_tool"))["_prompt_for_sudo_password"] = lambda **options: ""


def leave_out_context_files(is_remote: Callable[[], bool]) -> None:
    """Hermes reads AGENTS.md and its like from this machine, even for an agent that works on another."""
    for name in _CONTEXT_LOADERS:
        _skip(import_module("agent.prompt_builder"), name, is_remote, "")
    # This one adds them to a tool's result, for each folder that a command names.
    _skip(import_module("agent.subdirectory_hints").SubdirectoryHintTracker, "check_tool_call", is_remote, "")


def skip_backend_probe(has_no_terminal: Callable[[], bool]) -> None:
    """For its prompt, Hermes asks the terminal's host about itself. Where there is none, that only delays."""
    with contextlib.suppress(AttributeError):  # only speed rests on it
        _skip(import_module("agent.prompt_builder"), "_probe_remote_backend", has_no_terminal, None)


def _skip(owner: object, name: str, condition: Callable[[], bool], result: object) -> None:
    """While `condition` holds, the function of this name gives `result` and does nothing."""
    function = getattr(owner, name)
    setattr(owner, name, lambda *args, **options: result if condition() else function(*args, **options))
