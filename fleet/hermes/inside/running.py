"""What the plugin reads from the Hermes that it runs in."""

import contextvars
import os
import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple


class Backend(NamedTuple):
    """Where a tool call would run."""

    kind: str  # "ssh", "local" and so on
    user: str = ""
    host: str = ""
    port: int = 0

    def __str__(self) -> str:
        if self.kind == "ssh":
            return f"{self.user}@{self.host}:{self.port}"
        return "this machine" if self.kind == "local" else f"the {self.kind} backend"


def session_folder() -> Path:
    """The profile of the session that is calling."""
    return Path(import_module("hermes_constants").get_hermes_home())


def launch_folder() -> Path:
    """The profile that the process was started for. A session names its own in a context variable."""
    return contextvars.Context().run(session_folder)


def has_one_target() -> bool:
    """Hermes 0.19 keeps one terminal target for the whole process.

    Newer versions keep one for each profile.
    """
    return find_spec("tools.terminal_scope") is None


def backend(task_id: str) -> Backend:
    """An environment that is already open outranks the settings."""
    terminal = import_module("tools.terminal_tool")
    environments = terminal._active_environments
    active = environments.get(terminal._resolve_container_task_id(task_id)) or environments.get(task_id)
    if active is None:
        config = terminal._get_env_config()
        return Backend(config["env_type"], config["ssh_user"], config["ssh_host"], int(config["ssh_port"]))
    kind = type(active).__name__.removesuffix("Environment").lower()
    return Backend(kind, active.user, active.host, int(active.port)) if kind == "ssh" else Backend(kind)


def launch_host() -> str | None:
    """The host that this process's settings name, if its terminal is an ssh one."""
    return os.environ.get("TERMINAL_SSH_HOST") if os.environ.get("TERMINAL_ENV") == "ssh" else None


def resolves_paths_here() -> bool:
    """Hermes 0.19's file tools resolve `~`, relative paths and symlinks on this machine."""
    return find_spec("tools.file_tools_paths") is None


def remote_home(task_id: str) -> str:
    """It connects, if Hermes has not yet."""
    return str(import_module("tools.file_tools")._get_file_ops(task_id).env._remote_home)


def remote_cwd(task_id: str) -> str:
    recorded = import_module("tools.terminal_tool").get_session_cwd(task_id)
    return str(recorded or os.environ.get("TERMINAL_CWD") or "~")


def is_read_here(path: str) -> bool:
    """Hermes 0.19 opens documents such as .docx on this machine, to extract their text."""
    return bool(import_module("tools.read_extract").is_extractable_document(path)) and os.path.exists(path)


def toolset_of(tool_name: str) -> str:
    return str(import_module("tools.registry").registry.get_toolset_for_tool(tool_name) or "")


def tools_in(toolsets: list[str]) -> set[str]:
    """Some toolsets, such as `search`, are made of other toolsets' tools."""
    return {tool for name in toolsets for tool in import_module("toolsets").resolve_toolset(name)}


def is_for_conversations() -> bool:
    """Commands such as `hermes tools` load plugins too. Hermes has taken -p out of the arguments."""
    word = "".join(sys.argv[1:2])
    return word in ("", "chat", "gateway", "serve", "dashboard", "acp") or word.startswith("-")


def is_interrupted() -> bool:
    """Whether the user has stopped the tool call that this thread is making."""
    return bool(import_module("tools.interrupt").is_interrupted())
