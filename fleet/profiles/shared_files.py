"""Files that links have made common to several profiles."""

import os
from collections import defaultdict
from pathlib import Path

from fleet.errors import FleetError
from fleet.hermes.home import CONFIG, ENV, Home


class SharedFiles:
    """Which profiles' files are one file. Writing such a file would point another profile at this host."""

    def __init__(self, home: Home) -> None:
        by_inode: dict[tuple[int, int], list[tuple[str, bool]]] = defaultdict(list)
        for name in ("", *home.profile_names()):
            folder = f"{home.profiles}/{name}" if name else str(home.root)
            for file in (CONFIG, ENV):
                try:
                    status = os.stat(f"{folder}/{file}")
                except OSError:
                    continue
                by_inode[status.st_dev, status.st_ino].append((f"{folder}/{file}", not name))
        self._shared = {path: users for users in by_inode.values() if len(users) > 1 for path, _ in users}

    def refuse(self, folder: Path) -> None:
        for file in (CONFIG, ENV):
            path = f"{folder}/{file}"
            users = self._shared.get(path, [])
            others = [other for other, _ in users if other != path]
            is_link = os.path.islink(path)
            if is_link and not os.path.exists(path):
                raise FleetError(
                    f"{path} is a link to {os.readlink(path)}, which does not exist.",
                    "Mend or remove the link.",
                )
            # The profile that really holds the file carries on, unless the default profile links to it.
            if others and (
                is_link
                or folder.is_symlink()
                or os.stat(path).st_nlink > 1
                or any(default for _, default in users)
            ):
                message = f"{path} is the same file as {others[0]}, which belongs to another profile."
                raise FleetError(
                    message, "Give each profile a file of its own: replace the link with a copy."
                )
