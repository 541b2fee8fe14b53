"""The launcher's files, which every sync generates afresh."""

from fleet.profiles.draft import Draft, File
from fleet.ssh.client import LAUNCHER_FOLDER
from fleet.ssh.launcher import launcher_files


def plan(draft: Draft) -> None:
    target = draft.target
    for name, file in launcher_files(draft.workspace.client, target.route, target.host, target.login).items():
        draft.files[f"{LAUNCHER_FOLDER}/{name}"] = File(*file)
