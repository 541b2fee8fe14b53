"""What a ProxyCommand depends on."""

import getopt
import re

from fleet.importers.unusable import Unusable

# ssh as the program of a command, and not as a word in `cloudflared access ssh` or in a path.
_SSH = re.compile(
    r"""(?:^|[;&|("'`])\s*(?:(?:exec|env|\w+=\S*)\s+)*(?:\S*/)?(?:auto)?ssh["']?\s([^;&|)`]*)"""
)
_SSH_FLAGS = "46AaCfGgKkMNnqsTtVvXxYyB:b:c:D:E:e:F:I:i:J:L:l:m:O:o:P:p:Q:R:S:W:w:"


def refuse_password(command: str) -> None:
    if "sshpass" in command:
        raise Unusable("its ProxyCommand holds a password")


def looked_up(command: str) -> list[str]:
    """The words that name a program on PATH or a host, even if a file here has the same name."""
    programs = [word for word in command.removeprefix("exec ").split()[:1] if "/" not in word]
    return [*programs, *names_for_ssh(command)]


def names_for_ssh(command: str) -> list[str]:
    """The names that the command has ssh look up in the user's own config."""
    destinations = []
    for arguments in _SSH.findall(command):
        words = [word.strip("\"'") for word in re.findall(r""""[^"]*"|'[^']*'|\S+""", arguments)]
        if any(word.startswith("-F") for word in words):
            continue
        try:
            flags, rest = getopt.getopt(words, _SSH_FLAGS)
        except getopt.GetoptError:
            flags, rest = [], [",".join(words)]  # any word may be the destination
        destinations += rest[:1]
        for flag, value in flags:
            if jump := re.fullmatch(r"(?:-J|-o(?i:proxyjump)[ =]+)(.*)", flag + value):
                destinations.append(jump[1])
    hops = (hop.removeprefix("ssh://") for text in destinations for hop in text.split(","))
    return [hop.rpartition("@")[2].partition(":")[0] for hop in hops]
