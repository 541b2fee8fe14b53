"""A read-only profile rests on the plugin.

So its launcher takes calls only from a process whose plugin is up.
"""

from __future__ import annotations

import os

READ_ONLY = "FLEET_READ_ONLY"  # `fleet ask` sets it, to make any profile read-only
_GUARDED = "FLEET_GUARDED"


def is_read_only(in_inventory: bool) -> bool:
    return in_inventory or bool(os.environ.get(READ_ONLY))


def vouch_for(profile: str) -> None:
    """Called by the plugin. With the process id, the word is worthless to a Hermes that this one starts."""
    word, words = f"{os.getpid()}:{profile}", os.environ.get(_GUARDED, "").split()
    if word not in words:
        os.environ[_GUARDED] = " ".join([*words, word])


def hand_down() -> None:
    """scp becomes this process, and starts the launcher again as its child."""
    for word in os.environ.get(_GUARDED, "").split():
        process, _, profile = word.partition(":")
        if process == str(os.getppid()):
            vouch_for(profile)


def objection(profile: str, read_only: bool) -> str | None:
    if not is_read_only(read_only):
        return None
    if f"{os.getppid()}:{profile}" in os.environ.get(_GUARDED, "").split():
        return None
    advice = "Start Hermes without --safe-mode, or run: fleet sync"
    return f"{profile} is read-only, which needs fleet's plugin. {advice}"
