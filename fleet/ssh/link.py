"""A route with every hop's settings resolved."""

import os
import pwd
import re
from pathlib import Path
from typing import NamedTuple

from fleet.ssh.resolver import Resolved, paths_in
from fleet.ssh.route import Route


class Link(NamedTuple):
    """What ssh makes of a route: one login, and one master's socket."""

    route: Route
    settings: Resolved
    checksum: int  # of the settings of every hop up to this one
    socket: str
    via: "Link | None"

    @property
    def endpoint(self) -> str:
        host = self.settings.hostname
        return f"[{host}]:{self.settings.port}" if ":" in host else f"{host}:{self.settings.port}"

    @property
    def label(self) -> str:
        """The link as messages name it: user@host:port."""
        return f"{self.settings.user}@{self.endpoint}"

    @property
    def hops(self) -> list["Link"]:
        return [*(self.via.hops if self.via else []), self]

    @property
    def account(self) -> tuple[tuple[str, str], ...]:
        """Equal for two links that lead to one account on one machine, however they are spelled."""
        return tuple((hop.label, hop.expand(hop.settings.proxycommand)) for hop in self.hops)

    @property
    def machine(self) -> list[tuple[str, str]]:
        """Equal for two links that lead to one machine, whatever the accounts and keys on the way."""
        return [(hop.endpoint, hop.expand(hop.settings.proxycommand)) for hop in self.hops]

    @property
    def server(self) -> tuple[str, str, str]:
        """Equal for two links that lead to one sshd."""
        return self.via.socket if self.via else "", self.endpoint, self.expand(self.settings.proxycommand)

    @property
    def known_hosts_files(self) -> list[Path]:
        """ssh records new keys in the first."""
        names = paths_in(self.settings.userknownhostsfile)
        return [as_ssh_sees(name) for name in names if name not in ("", "none")]

    def expand(self, text: str) -> str:
        """Fill in the % tokens that `ssh -G` leaves."""
        settings = self.settings
        tokens = {"h": settings.hostname, "p": str(settings.port), "r": settings.user, "%": "%"}
        tokens |= {"n": self.route.address.removeprefix("ssh://"), "d": "~"}
        return re.sub("%(.)", lambda match: tokens.get(match[1], match[0]), text)


def as_ssh_sees(name: str) -> Path:
    """OpenSSH takes ~ from the account database, not from $HOME."""
    return Path(pwd.getpwuid(os.getuid()).pw_dir, name[2:]) if name.startswith("~/") else Path(name)
