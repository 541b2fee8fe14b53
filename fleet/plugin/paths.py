"""Make the file tools of Hermes 0.19 take paths as the host does."""

import posixpath
from pathlib import PurePosixPath
from typing import Any

from fleet.hermes.inside import running


def on_host(path: str, task_id: str) -> PurePosixPath:
    """Symlinks are left for the host to follow, and `~user` for Hermes to ask it about."""
    if not path.startswith(("/", "~")):
        path = posixpath.join(running.remote_cwd(task_id), path)
    if not path.startswith(("/", "~")):
        path = f"~/{path}"
    if path.partition("/")[0] == "~":
        path = running.remote_home(task_id) + path[1:]
    return PurePosixPath(posixpath.normpath(path) if path.startswith("/") else path)


def objection(tool_name: str, args: dict[str, Any], task_id: str) -> str | None:
    if tool_name in ("write_file", "patch") and ".." in str(args.get("path", "")).split("/"):
        return "After a symlink, this Hermes would take `..` for the wrong folder. Give the path without it."
    if tool_name == "read_file" and running.is_read_here(str(on_host(str(args.get("path", "")), task_id))):
        return (
            "The user's own machine has a document at that path too, and this Hermes would read that one. "
            "Read the host's with the terminal tool."
        )
    return None
