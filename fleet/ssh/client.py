"""The local OpenSSH client: where it is, and what it makes of a route."""

import getpass
import os
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from fleet import files
from fleet.progress import OnProgress, no_progress
from fleet.ssh.clones import KnownMachines
from fleet.ssh.link import Link
from fleet.ssh.programs import find_program
from fleet.ssh.resolver import Resolved, Resolver, Unresolvable
from fleet.ssh.route import ANY_HOST, Route, short_hash
from fleet.ssh.sockets import SocketFolder
from fleet.ssh.user_config import UserConfig

JUMP_DEPTH = 10


class UserAndPort(NamedTuple):
    """A route's user and port, with what the route leaves out taken from the ssh config."""

    user: str
    port: int
    configured_port: int  # where ssh goes if it is given no port


class Client:
    """The user's ssh program with the user's config. It turns routes into links."""

    def __init__(
        self, sockets: SocketFolder, config: UserConfig | None = None, machines: KnownMachines | None = None
    ) -> None:
        self.machines = machines or KnownMachines(Path(os.devnull))
        self.sockets = sockets
        self.config = config or UserConfig.of_user()
        self.program = find_program("ssh")
        self.on_progress: OnProgress = no_progress
        self._links: dict[Route, Link] = {}

    @cached_property
    def command(self) -> list[str]:
        """How to start ssh. Call `prepare` before starting it."""
        if self.program is None:
            fix = "Install the OpenSSH client: sudo apt install openssh-client"
            raise Unresolvable("ssh is not on PATH.", fix)
        return [self.program, "-F", str(self._wrapper)]

    def prepare(self) -> None:
        """Put the generated config in place. With a damaged one, ssh would ignore the user's."""
        self.sockets.make()
        content = os.fsencode(self.config.wrapper)
        if files.read_bytes(self._wrapper) != content:
            files.replace(self._wrapper, content, durable=False)

    @cached_property
    def _wrapper(self) -> Path:
        return self.sockets.path / f"config-{short_hash(self.config.wrapper, 12)}"

    @cached_property
    def _resolver(self) -> Resolver:
        command = self.command
        self.prepare()
        cache = self.sockets.path / f"settings-{self.sockets.scope}.json"
        return Resolver(command, self.config, cache, self.prepare, self.on_progress)

    def users_and_ports(self, routes: list[Route]) -> list[UserAndPort]:
        if self.program is None:
            return [UserAndPort(route.user or getpass.getuser(), route.port or 22, 22) for route in routes]
        questions = [self._shared_question(route) for route in routes]
        self._resolver.prefetch(questions)
        found = []
        for route, question in zip(routes, questions, strict=True):
            try:
                settings = self._resolver.get(question)
            except Unresolvable as error:
                raise Unresolvable(f"For {route.name}, {error.message}", error.fix) from None
            found.append(UserAndPort(route.user or settings.user, route.port or settings.port, settings.port))
        return found

    def _shared_question(self, route: Route) -> list[str]:
        """Addresses that the config never mentions all resolve alike, so one question covers them."""
        address = route.address if self.config.singles_out(route.address) else ANY_HOST.address
        user = route.user if self.config.conditional else None
        return Route(route.name, address, user, options=route.options).question()

    def prefetch(self, routes: Iterable[Route]) -> None:
        """Resolve many routes at once, which is quicker than one by one."""
        if self.program:
            self._resolver.prefetch(
                hop.question() for route in routes if route not in self._links for hop in route.hops
            )

    def settings(self, route: Route) -> Resolved:
        return self._resolver.get(route.question())

    def own_keys(self, settings: Resolved) -> list[str]:
        """The keys that the config names for this host, as against for every host."""
        common = self.settings(ANY_HOST).identityfile
        return [key for key in settings.identityfile if key not in common]

    def link(self, route: Route) -> Link:
        """Resolve every hop, those from a ProxyJump in the user's config too."""
        if route not in self._links:
            self._links[route] = self._link(route, None, 0)
        return self._links[route]

    def _link(self, route: Route, via: Link | None, depth: int) -> Link:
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
                via = self._link(Route(name, f"ssh://{name}", options=options), via, depth + 1)
        checksum = ((via.checksum if via else 0) * 31 + settings.checksum) % 2**32
        return Link(route, settings, checksum, self.sockets.socket(route, checksum), via)
