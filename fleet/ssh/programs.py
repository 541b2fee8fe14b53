"""Find the real ssh and scp."""

import os

LAUNCHER_FOLDER = "fleet-ssh"  # in each profile. It holds programs of the same names


def find_program(name: str) -> str | None:
    for folder in os.get_exec_path():
        path = os.path.join(folder, name)
        is_launcher = os.path.basename(os.path.normpath(folder)) == LAUNCHER_FOLDER
        if not is_launcher and os.path.isfile(path) and os.access(path, os.X_OK):
            return os.path.abspath(path)
    return None
