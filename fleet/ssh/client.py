"""The local OpenSSH client: where it is, where its sockets go, and what it makes of a route."""

import getpass
import os
import re
import shlex
import shutil
import stat
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from fleet import files
from fleet.errors import FleetError
from fleet.findings import Progress, no_progress
from fleet.ssh.resolver import Resolved, Resolver, Unresolvable, cksum
from fleet.ssh.route import Route, digest
from fleet.ssh.user_config import UserConfig

LAUNCHER_FOLDER = "fleet-ssh"
JUMP_DEPTH = 10
_SOCKET_FOLDER_LIMIT = (
    40  # macOS allows 104 bytes for a socket's path; the name and ssh's suffix take the rest
)
# A master leaves the terminal by itself, but its tunnel would die with it. macOS has no setsid(1).
_OFF_TERMINAL = (sys.executable, "-c", "import os, sys; os.setsid(); os.execv(sys.argv[1], sys.argv[1:])")
_SHORT_ALIAS = re.compile(r"[A-Za-z0-9._-]{1,26}")
_UNMENTIONED = "unmentioned.fleet.invalid"


class Account(NamedTuple):
    user: str
    port: int
    configured_port: int  # where ssh goes if it is given no port


@dataclass(frozen=True, slots=True)
class Link:
    """A route with its settings resolved: one login, and one master's socket."""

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
    def target(self) -> str:
        return f"{self.settings.user}@{self.endpoint}"

    @property
    def hops(self) -> list["Link"]:
        return [*(self.via.hops if self.via else []), self]

    @property
    def account(self) -> tuple[tuple[str, str], ...]:
        """Equal for two links that lead to one account on one machine, however they are spelled."""
        return tuple((hop.target, hop.expand(hop.settings.proxycommand)) for hop in self.hops)

    def expand(self, text: str) -> str:
        """Fill in the % tokens that `ssh -G` leaves."""
        settings = self.settings
        tokens = {"h": settings.hostname, "p": str(settings.port), "r": settings.user, "%": "%"}
        tokens |= {"n": self.route.address.removeprefix("ssh://"), "d": "~"}
        return re.sub("%(.)", lambda match: tokens.get(match[1], match[0]), text)


def find_program(name: str) -> str | None:
    folders = [folder for folder in os.get_exec_path() if os.path.basename(folder) != LAUNCHER_FOLDER]
    return shutil.which(name, path=os.pathsep.join(folders))


class Client:
    def __init__(self, scope: str, config: UserConfig | None = None, sockets: Path | None = None) -> None:
        """Connections are shared among all clients of one `scope`."""
        self.config = config or UserConfig.of_user()
        # Not under $TMPDIR or $XDG_RUNTIME_DIR, which differ between a terminal and cron.
        self.sockets = Path(
            sockets or os.environ.get("FLEET_SOCKET_DIR") or f"/tmp/fleet-{os.getuid()}"
        ).absolute()
        self.program = find_program("ssh")
        self.progress: Progress = no_progress
        self.scope = digest(scope, 6)

    @cached_property
    def command(self) -> list[str]:
        if self.program is None:
            raise Unresolvable(
                "ssh is not on PATH.", "Install the OpenSSH client: sudo apt install openssh-client"
            )
        self._make_socket_folder()
        wrapper = self.sockets / f"config-{digest(self.config.wrapper, 12)}"
        if not wrapper.exists():
            files.replace(wrapper, os.fsencode(self.config.wrapper), durable=False)
        return [self.program, "-F", str(wrapper)]

    @cached_property
    def _resolver(self) -> Resolver:
        return Resolver(
            self.command, self.config, self.sockets / f"settings-{self.scope}.json", self.progress
        )

    def _make_socket_folder(self) -> None:
        fix = "Set FLEET_SOCKET_DIR to a short, plain path of your own, then run `fleet sync`."
        text = str(self.sockets)
        if len(text) > _SOCKET_FOLDER_LIMIT or shlex.quote(text) != text or "%" in text:
            raise FleetError(f"{text} is too long or too unusual a path to hold ssh's sockets.", fix)
        self.sockets.mkdir(0o700, parents=True, exist_ok=True)
        status = self.sockets.lstat()
        if not stat.S_ISDIR(status.st_mode) or status.st_uid != os.getuid():
            raise FleetError(f"{text}, the folder for ssh's sockets, is a link or is not yours.", fix)
        if status.st_mode & 0o077:
            self.sockets.chmod(0o700)

    def accounts(self, routes: list[Route]) -> list[Account]:
        """The user and port of each route, with what it leaves out taken from the user's config."""
        if self.program is None:
            return [Account(route.user or getpass.getuser(), route.port or 22, 22) for route in routes]
        # Addresses that the config never mentions all resolve alike, so one question covers them.
        questions = [
            _question(
                Route(
                    route.name,
                    route.address if self.config.singles_out(route.address) else _UNMENTIONED,
                    route.user if self.config.conditional else None,
                    options=route.options,
                )
            )
            for route in routes
        ]
        self._resolver.prefetch(questions)
        accounts = []
        for route, question in zip(routes, questions, strict=True):
            try:
                settings = self._resolver.get(question)
            except Unresolvable as error:
                raise Unresolvable(f"For {route.name}, {error.message}", error.fix) from None
            accounts.append(Account(route.user or settings.user, route.port or settings.port, settings.port))
        return accounts

    def prefetch(self, routes: Iterable[Route]) -> None:
        if self.program:
            self._resolver.prefetch(_question(hop) for route in routes for hop in route.hops)

    def settings(self, route: Route) -> Resolved:
        return self._resolver.get(_question(route))

    def own_keys(self, settings: Resolved) -> list[str]:
        """The keys that the config names for this host, as against for every host."""
        common = self.settings(Route("", _UNMENTIONED)).identityfile
        return [key for key in settings.identityfile if key not in common]

    def link(self, route: Route, via: Link | None = None, depth: int = 0) -> Link:
        """Resolve every hop, those from a ProxyJump in the user's config too. The launcher does the same."""
        settings = self.settings(route)
        if route.via:
            via = self.link(route.via)
        elif settings.proxyjump and "%" not in settings.proxyjump:
            if depth >= JUMP_DEPTH:
                raise Unresolvable(
                    "The ProxyJump lines in your ssh config form a loop.", "Remove one of them."
                )
            for hop in settings.proxyjump.split(","):
                name = hop.removeprefix("ssh://")
                options = (("proxyjump", "none"),) if via else ()
                via = self.link(Route(name, f"ssh://{name}", options=options), via, depth + 1)
        checksum = ((via.checksum if via else 0) * 31 + settings.checksum) % 2**32
        socket = f"{self.sockets}/{self.scope}+{self.socket_stem(route)}+{checksum}"
        return Link(route, settings, checksum, socket, via)

    @staticmethod
    def socket_stem(route: Route) -> str:
        """A bare alias has one socket, whether it is a host of its own or in a ProxyJump line."""
        alias = route.address.removeprefix("ssh://")
        from_config = alias != route.address
        if _SHORT_ALIAS.fullmatch(alias) and (from_config or not route.arguments()):
            return alias
        if from_config:
            return str(cksum(os.fsencode(alias)))
        return _name_stem(route.name) + digest([_question(hop) for hop in route.hops], 10)

    def open_sockets(self, routes: Iterable[Route]) -> dict[str, list[str]]:
        """Every socket of this scope, with the names of the routes that it serves or once served."""
        owners: dict[str, list[str]] = {}
        for route in routes:
            for stem in {_name_stem(route.name), self.socket_stem(route)}:
                owners.setdefault(stem, []).append(route.name)
        stems = {str(path): path.name.split("+")[1] for path in self.sockets.glob(f"{self.scope}+*+*[0-9]")}
        return {path: owners.get(stem[:11] if stem[0] == "=" else stem, []) for path, stem in stems.items()}

    def login_command(self, link: Link, log: Path, first: list[str], on_terminal: bool) -> list[str]:
        """An ssh command up to its destination. Options in `first` outrank all others."""
        if link.settings.stricthostkeychecking == "false":  # "no" would accept a changed key
            first = [*first, "-o", "StrictHostKeyChecking=accept-new"]
        if link.via:
            program = shlex.join([*(_OFF_TERMINAL if on_terminal else ()), self.command[0], "-E", str(log)])
            tunnel = tunnel_command(program, link.via.socket)
            first = [*first, "-o", f"ProxyCommand={tunnel}"]
        return [*self.command, "-E", str(log), *first, *link.route.arguments()]

    def by_hand(self, link: Link) -> str:
        """A command that repeats this login with no master involved."""
        proxy = []
        if link.via and link.route.via:
            hop = self.by_hand(link.via).replace(" -v ", " ", 1).replace("%", "%%")
            proxy = ["-o", f"ProxyCommand={hop} -W '[%h]:%p'"]
        return shlex.join(
            [*self.command, "-v", "-S", "none", *proxy, *link.route.arguments(), link.route.address]
        )


def tunnel_command(program: str, socket: str) -> str:
    """A ProxyCommand over a jump host's master. Without that master it fails."""
    return f"{program} -F /dev/null -o ProxyCommand=false -S {socket} -W '[%h]:%p' jump"


def _name_stem(name: str) -> str:
    return f"={digest(name, 10)}"


def _question(route: Route) -> list[str]:
    return [*route.arguments(), "--", route.address]
