"""The settings that decide which machine Hermes runs commands on."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from fleet.ssh.client import Account
from fleet.ssh.route import Route
from fleet.trees import Tree, table

# Each key under `terminal` in config.yaml, and its twin in .env. Hermes 0.19 prefers .env and
# newer versions config.yaml, and either takes what is left out from the shell.
TWINS = {
    "backend": "TERMINAL_ENV",
    "ssh_host": "TERMINAL_SSH_HOST",
    "ssh_user": "TERMINAL_SSH_USER",
    "ssh_port": "TERMINAL_SSH_PORT",
    "ssh_key": "TERMINAL_SSH_KEY",
    "cwd": "TERMINAL_CWD",
    "timeout": "TERMINAL_TIMEOUT",
}
MACHINE_KEYS = ("backend", "ssh_host", "ssh_user", "ssh_port", "ssh_key")
UNRESOLVABLE = ".fleet.invalid"


@dataclass(frozen=True, slots=True)
class Target:
    route: Route
    account: Account

    @property
    def host(self) -> str:
        """What Hermes is told. Without the launcher this reaches the same machine, or none."""
        # Hermes gives ssh no port for 22, so a Port in the user's ssh config would win.
        misled = self.account.port == 22 and self.account.configured_port != 22
        return self.route.name + UNRESOLVABLE if self.route.indirect or misled else self.route.address

    def machine(self) -> Tree:
        values = ("ssh", self.host, self.account.user, self.account.port, self.route.key or "")
        return dict(zip(MACHINE_KEYS, values, strict=True))

    def is_stated_by(self, config: Tree, env: Mapping[str, str], any_key: bool = False) -> bool:
        """Whether a profile that someone else wrote points here, whichever file Hermes prefers."""
        found = stated(config, env)
        if "ssh" not in found["backend"] or not found["ssh_host"] or not found["ssh_user"]:
            return False
        # Hermes gives ssh no port for 22, which leaves it to the ssh config.
        ports = {
            str(self.account.configured_port) if port == "22" else port
            for port in found["ssh_port"] or ["22"]
        }
        hosts = {host.lower() for host in found["ssh_host"]}
        keys = {os.path.realpath(os.path.expanduser(key)) for key in found["ssh_key"]}
        return (
            hosts == {self.host.lower()}
            and found["ssh_user"] == [self.account.user]
            and [str(self.account.port)] in (list(ports), found["ssh_port"])
            and (any_key or keys <= {os.path.realpath(self.route.key or "")})
        )


def stated(config: Tree, env: Mapping[str, str]) -> dict[str, list[str]]:
    """For each terminal setting, the different values that the two files give it; .env's first."""
    terminal = table(config.get("terminal"))
    return {
        key: list(
            dict.fromkeys(
                str(value).strip() for value in (env.get(twin), terminal.get(key)) if _is_set(key, value)
            )
        )
        for key, twin in TWINS.items()
    }


def _is_set(key: str, value: Any) -> bool:
    return value not in (None, "") and not (key == "cwd" and value in (".", "auto", "cwd"))
