"""Whether a command only reads, on hosts that may each allow more."""

from collections.abc import Sequence
from functools import cache, partial

from fleet.inventory.model import Host
from fleet.reading.judge import why_not_reading


def why_not_read_only(
    command: str, hosts: Sequence[Host], also_allowed: Sequence[str] = ()
) -> dict[str, str]:
    """The reason for each host on which the command does not count as reading.

    `also_allowed` is a hub's list, which does not open a read-only host.
    """
    judge = cache(partial(why_not_reading, command))
    reasons = {}
    for host in hosts:
        allowed = host.settings.allow_commands
        if reason := judge(allowed if host.settings.read_only else (*allowed, *also_allowed)):
            reasons[host.name] = reason
    return reasons
