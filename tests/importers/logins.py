"""Where a login would go, by `ssh -G` alone. Nothing here connects."""

import os
import re
import subprocess

from fleet.workspace import Workspace, route_to

LISTS = ("identityfile", "certificatefile")


def resolved(arguments):
    output = subprocess.run(["ssh", "-G", *arguments], capture_output=True, text=True, check=True, input="")
    settings = {name: [] for name in LISTS}
    for line in output.stdout.splitlines():
        name, _, value = line.partition(" ")
        settings[name] = [*settings[name], value] if name in LISTS else value
    return settings


def expanded(text, settings):
    tokens = {"h": "hostname", "p": "port", "r": "user", "n": "host"}
    return re.sub("%(.)", lambda match: settings.get(tokens.get(match[1]), match[0]), text)


def hops_of_ssh(config, arguments):
    """The settings of each hop. ssh starts itself for the last jump, and hands it the others with -J."""
    settings = resolved(["-F", str(config), *arguments])
    if "proxyjump" not in settings:
        return [settings]
    others, _, last = expanded(settings["proxyjump"], settings).rpartition(",")
    jump = [*(["-J", others] if others else []), "ssh://" + re.sub(r"\[([\d.]+)\]", r"\1", last)]
    return [*hops_of_ssh(config, jump), settings]


def hops_of_fleet():
    """For each host of the inventory, the settings of each hop."""
    workspace = Workspace.open(None)
    client = workspace.client
    return {
        name: [
            resolved([*client.command[1:], *hop.route.question()]) for hop in client.link(route_to(host)).hops
        ]
        for name, host in workspace.inventory.hosts.items()
    }


def way(hops):
    return [
        (hop["user"], hop["hostname"], hop["port"], expanded(hop.get("proxycommand", ""), hop))
        for hop in hops
    ]


def keys(settings, folder="."):
    paths = (os.path.expanduser(expanded(key, settings)) for key in settings["identityfile"])
    return [os.path.abspath(os.path.join(folder, path)) for path in paths]
