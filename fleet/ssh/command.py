"""A command for a host, as a value. The launcher loads this module, so it does without dataclasses."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Literal

    # login   the account's own login shell, as with ssh
    # bash    bash, whatever the login shell is
    # bash -l the same, after bash's profile files
    # bash or sh  bash where the host has it
    # sh      any POSIX shell, for hosts without bash
    # plain   the login shell with no frame, for questions that do no harm if they are asked twice
    Shell = Literal["login", "bash", "bash -l", "bash or sh", "sh", "plain"]


class Sudo:
    """Run as root. `password` is called only if the host asks for one, and may give None."""

    def __init__(self, password: Callable[[], str | None] = lambda: None) -> None:
        self.password = password


class Command:
    """What to run, with its input, its rights and the seconds that it may take."""

    def __init__(
        self,
        text: str,
        *,
        shell: Shell = "login",
        stdin: bytes | int = b"",
        sudo: Sudo | None = None,
        deadline: float | None = None,
        variables: dict[str, str] | None = None,
        only_reads: bool = False,
    ) -> None:
        self.text = text
        self.shell = shell
        self.stdin = stdin  # or a descriptor, which is read only once the command has started
        self.sudo = sudo
        self.deadline = deadline
        self.variables = variables or {}  # for bash. They appear in no process's arguments
        self.only_reads = only_reads  # so it may share a shell with other commands
