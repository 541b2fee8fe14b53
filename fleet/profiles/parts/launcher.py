"""The launcher's files, which every sync generates afresh."""

import os

from fleet.launcher.destination import ROUTE_FILE, Destination
from fleet.launcher.scripts import script
from fleet.profiles.draft import Draft, File
from fleet.ssh.programs import LAUNCHER_FOLDER

ROUTE = f"{LAUNCHER_FOLDER}/{ROUTE_FILE}"
SSH = f"{LAUNCHER_FOLDER}/ssh"


def plan(draft: Draft) -> None:
    client, target, settings = draft.workspace.client, draft.target, draft.host.settings
    user, port, configured_port = target.login
    destination = Destination(
        host=target.host,
        user=user,
        port=port,
        unsaid_port=22 if port == 22 else configured_port,
        route=target.route,
        allow_remote_hermes=settings.allow_remote_hermes,
        read_only=settings.read_only,
        allow_commands=list(settings.allow_commands),
        hub_toolsets=settings.toolsets if draft.host.is_hub else None,
        root=str(draft.workspace.home.root),
        home=os.path.expanduser("~"),
        ssh_configs=[str(path) for path in client.config.paths],
        sockets=str(client.sockets.path),
    )
    draft.files[ROUTE] = File(destination.to_bytes())
    for program in ("scp", "ssh"):
        draft.add_program(f"{LAUNCHER_FOLDER}/{program}", File(script(program, client.sockets.path), 0o700))
    draft.files[f"{LAUNCHER_FOLDER}/config"] = File(None)  # fleet 0.1's launcher had one
