"""Ask a host for its name and its login shell, in words that do no harm anywhere."""

import re
from pathlib import Path
from typing import NamedTuple

from fleet import files
from fleet.ssh.command import Command
from fleet.ssh.sockets import SHELL

NO_SH = "none"


class Introduction(NamedTuple):
    """The answer. A host with no sh, such as a router, gives NO_SH and no hostname."""

    shell: str
    hostname: str | None


def question(deadline: float | None) -> Command:
    text = "sh -c 'echo fleet-introduction=$SHELL=$(hostname 2>/dev/null || uname -n)'"
    return Command(text, shell="plain", deadline=deadline)


def read_answer(output: bytes, socket: str) -> Introduction:
    """The shell is noted beside the master's socket, since it holds for as long as the master lives."""
    found = re.search(r"fleet-introduction=(?:\S*/)?([\w.-]*)=(.*)", output.decode(errors="replace"))
    answer = (
        Introduction(found[1] or "unknown", found[2].strip() or None) if found else Introduction(NO_SH, None)
    )
    files.replace(Path(socket + SHELL), answer.shell.encode(), durable=False)
    return answer


def known_shell(socket: str) -> str | None:
    return (files.read_bytes(socket + SHELL) or b"").decode(errors="replace") or None
