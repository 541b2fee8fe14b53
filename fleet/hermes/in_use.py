"""Whether a running Hermes uses a profile.

If the folder moved under it, it would make an empty one in its place.
"""

import contextlib
import fcntl
import os
from pathlib import Path

_held: set[Path] = set()


def hold(folder: Path) -> None:
    """For the plugin: mark the profile as in use until this process ends."""
    if folder not in _held:
        _held.add(folder)
        fcntl.flock(os.open(folder, os.O_RDONLY), fcntl.LOCK_SH)


def is_in_use(folder: Path) -> bool:
    with contextlib.ExitStack() as stack:
        try:
            descriptor = os.open(folder, os.O_RDONLY)
            stack.callback(os.close, descriptor)
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            # Without the plugin, as under --safe-mode, SQLite's own lock on the open session store shows it.
            fcntl.lockf(stack.enter_context(open(folder / "state.db", "r+b")), fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        except OSError:  # such as no store yet, or a file system without locks
            pass
    return False
