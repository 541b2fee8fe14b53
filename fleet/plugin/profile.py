"""A fleet profile, as the plugin sees it."""

import contextlib
import os
import subprocess
import threading
from pathlib import Path

from fleet.launcher.call import SHARED_PATH
from fleet.launcher.destination import ROUTE_FILE, Destination
from fleet.launcher.vouching import is_read_only
from fleet.ssh.programs import LAUNCHER_FOLDER


class FleetProfile:
    """A profile that fleet wrote, with the host that it must work on."""

    def __init__(self, folder: Path, destination: Destination) -> None:
        self.folder = folder
        self.name = folder.name
        self.destination = destination

    @classmethod
    def at(cls, folder: Path) -> "FleetProfile | None":
        """None for any other profile, and for a copy that the user made with Hermes."""
        path = folder / LAUNCHER_FOLDER / ROUTE_FILE
        with contextlib.suppress(FileNotFoundError):
            destination = Destination.from_file(str(path), path.read_bytes())
            if not destination.is_clone:
                return cls(folder, destination)
        return None

    @property
    def is_hub(self) -> bool:
        return self.destination.hub_toolsets is not None

    @property
    def read_only(self) -> bool:
        return is_read_only(self.destination.read_only)

    def connect_ahead(self) -> None:
        """Log in while Hermes starts and the user types. Hermes's own first call reports any failure."""
        destination = self.destination
        # As Hermes spells it, so that its calls find this one's shortcut.
        port = [] if destination.port == 22 else ["-p", str(destination.port)]
        key = ["-i", destination.route.key] if destination.route.key else []
        launcher = str(self.folder / LAUNCHER_FOLDER / "ssh")
        command = [launcher, *port, *key, f"{destination.user}@{destination.host}", ":"]
        with contextlib.suppress(OSError):
            nowhere = subprocess.DEVNULL
            call = subprocess.Popen(command, stdin=nowhere, stdout=nowhere, stderr=nowhere)
            threading.Thread(target=call.wait, daemon=True).start()

    def put_launcher_on_path(self) -> bool:
        """A gateway that serves several profiles takes PATH from none of them.

        False if the launcher cannot run.
        """
        if not _launcher_comes_first():
            folder = str(self.folder / LAUNCHER_FOLDER)
            rest = [each for each in os.get_exec_path() if each != folder]
            os.environ[SHARED_PATH] = "1"
            os.environ["PATH"] = os.pathsep.join([folder, *rest])
        return _launcher_comes_first()


def _launcher_comes_first() -> bool:
    """Any profile's will do, since each serves the whole root."""
    for folder in os.get_exec_path():
        if os.access(f"{folder}/ssh", os.X_OK):
            return os.path.basename(folder) == LAUNCHER_FOLDER and os.path.exists(f"{folder}/{ROUTE_FILE}")
    return False
