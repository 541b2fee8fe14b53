"""The settings that decide which machine Hermes runs commands on."""

import os
from collections.abc import Mapping
from typing import Any, NamedTuple

from fleet.ssh.client import UserAndPort
from fleet.ssh.route import Route
from fleet.trees import Tree, table

# Each key under `terminal` in config.yaml, and its variable in .env. Hermes 0.19 prefers .env and
# newer versions config.yaml, and either takes what is left out from the shell.
ENV_NAMES = {
    "backend": "TERMINAL_ENV",
    "ssh_host": "TERMINAL_SSH_HOST",
    "ssh_user": "TERMINAL_SSH_USER",
    "ssh_port": "TERMINAL_SSH_PORT",
    "ssh_key": "TERMINAL_SSH_KEY",
    "cwd": "TERMINAL_CWD",
    "timeout": "TERMINAL_TIMEOUT",
}
MACHINE_KEYS = ("backend", "ssh_host", "ssh_user", "ssh_port", "ssh_key")
COMMAND_TIMEOUT = 180  # seconds, where the inventory sets none
UNRESOLVABLE = ".fleet.invalid"


class Target(NamedTuple):
    """The machine and account that a profile tells Hermes to work on."""

    route: Route
    login: UserAndPort

    @property
    def host(self) -> str:
        """What Hermes is told. Without the launcher this reaches the same machine, or none."""
        # Hermes gives ssh no port for 22, so a Port in the user's ssh config would win.
        misled = self.login.port == 22 and self.login.configured_port != 22
        return self.route.name + UNRESOLVABLE if self.route.indirect or misled else self.route.address

    def machine(self) -> Tree:
        values = ("ssh", self.host, self.login.user, self.login.port, self.route.key or "")
        return dict(zip(MACHINE_KEYS, values, strict=True))

    def is_stated_by(self, config: Tree, env: Mapping[str, str], any_key: bool = False) -> bool:
        """Whether a profile that someone else wrote points here, whichever file Hermes prefers."""
        found = stated(config, env)
        if "ssh" not in found["backend"] or not found["ssh_host"] or not found["ssh_user"]:
            return False
        # Hermes gives ssh no port for 22, which leaves it to the ssh config.
        ports = {
            str(self.login.configured_port) if port == "22" else port for port in found["ssh_port"] or ["22"]
        }
        hosts = {host.lower() for host in found["ssh_host"]}
        keys = {os.path.realpath(os.path.expanduser(key)) for key in found["ssh_key"]}
        return (
            hosts == {self.host.lower()}
            and found["ssh_user"] == [self.login.user]
            and [str(self.login.port)] in (list(ports), found["ssh_port"])
            and (any_key or keys <= {os.path.realpath(self.route.key or "")})
        )


def nowhere(name: str) -> dict[str, str]:
    """The variables of a target that cannot be reached.

    With no target at all, Hermes works on this machine.
    """
    values = ("ssh", f"{name}.nowhere{UNRESOLVABLE}", "nobody", "22", "")
    return {ENV_NAMES[key]: value for key, value in zip(MACHINE_KEYS, values, strict=True)}


def stated(config: Tree, env: Mapping[str, str]) -> dict[str, list[str]]:
    """For each terminal setting, the different values that the two files give it; .env's first."""
    terminal = table(config.get("terminal"))
    return {
        key: list(
            dict.fromkeys(
                str(value).strip() for value in (env.get(variable), terminal.get(key)) if _is_set(key, value)
            )
        )
        for key, variable in ENV_NAMES.items()
    }


def _is_set(key: str, value: Any) -> bool:
    return value not in (None, "") and not (key == "cwd" and value in (".", "auto", "cwd"))
