"""The hosts that `fleet demo` shows."""

import subprocess

from fleet.demo.lab import Lab
from fleet.profiles.parts.launcher import SSH
from fleet.ssh.known_hosts import known_name
from fleet.workspace import Workspace, route_to

_INVENTORY = """\
[defaults]
user = "hermes"

[hosts.nas]
address = "127.0.0.1:{nas.port}"
notes = "Never restart smbd during a backup."

[hosts.bastion]
address = "127.0.0.1:{bastion.port}"
profile = false

[hosts."pi[1-2]"]
address = "192.0.2.[21-22]"
groups = ["k3s"]
jump = "bastion"

[hosts.oldbox]
address = "127.0.0.1:{oldbox.port}"

[hosts.web]
address = "127.0.0.1:{web.port}"
cwd = "~/site"
"""


def set_up(lab: Lab) -> Workspace:
    """Needs the lab's environment to be in force."""
    lab.start("nas")
    lab.start("web")
    lab.start("bastion", network={f"192.0.2.2{number}": lab.start(f"pi{number}") for number in (1, 2)})
    lab.start("oldbox", greeting="Welcome back! You have new mail.\n")
    lab.inventory.write_text(_INVENTORY.format(**lab.servers))
    workspace = Workspace.open(lab.inventory)
    for name, host in workspace.inventory.hosts.items():
        lab.trust(lab.servers[name], known_name(workspace.client.link(route_to(host))))
    return workspace


def read_from_oldbox(lab: Lab, workspace: Workspace, through_fleet: bool) -> str:
    """What Hermes would take for the content of a file there, with or without the profile's launcher."""
    server = lab.servers["oldbox"]
    (server.home / "app.conf").write_text("port = 8080\n")
    ssh = ["ssh", "-F", str(lab.ssh_config)]
    if through_fleet:
        ssh = [str(workspace.home.profile("oldbox") / SSH)]
    command = [*ssh, "-p", str(server.port), "hermes@127.0.0.1", "cat app.conf"]
    return subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False
    ).stdout
