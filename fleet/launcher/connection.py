"""The long way to a host, through the core: resolve the route, log in if need be, and explain a failure."""

import contextlib
import os
from pathlib import Path
from typing import TYPE_CHECKING

from fleet import files
from fleet.event import Event
from fleet.findings import Finding
from fleet.hermes.home import Home
from fleet.launcher.call import Call
from fleet.launcher.destination import Destination
from fleet.launcher.dispatch import become
from fleet.launcher.shortcut import Shortcut
from fleet.launcher.streams import FAILED, PATIENCE, Output, command_of, complain
from fleet.ssh.command import Command
from fleet.ssh.masters import Masters
from fleet.ssh.remote import Remote
from fleet.ssh.session import Session

if TYPE_CHECKING:
    from fleet.ssh.session import Kind


class Connection:
    """One call's way to its host."""

    def __init__(self, destination: Destination) -> None:
        os.environ["HOME"] = destination.home  # ssh looks for included files there
        self._destination = destination
        configs = [Path(path) for path in destination.ssh_configs]
        self._client = Home(Path(destination.root)).client(configs, Path(destination.sockets))
        self._link = self._client.link(destination.route)
        self._masters = Masters(self._client, patience=PATIENCE)

    def leave_shortcut(self, path: str, key: bytes) -> None:
        destination, link, states = self._destination, self._link, self._client.config.states
        questions = [
            ([*self._client.command, "-G", *hop.route.question()], hop.settings.checksum) for hop in link.hops
        ]
        shortcut = Shortcut(
            link.socket,
            destination.route.name,
            destination.read_only,
            destination.allow_remote_hermes,
            link.settings.sendenv,
            destination.source,
            destination.home,
            states or {},
            questions if states is None else [],
        )
        with contextlib.suppress(OSError):
            files.replace(Path(path), shortcut.to_bytes(key), durable=False)

    def run(self, call: Call, gone: Event, silent_master: object = None) -> int:
        """`silent_master` is the identity of a master that has already been waited for."""
        if silent_master:
            login = self._masters.renew(self._link, silent_master, gone)
            if login.failure:
                return self._fail(login.failure, gone)
        command = command_of(call, self._destination.allow_remote_hermes, self._destination.read_only)
        execution = Remote(self._masters, self._link, gone).run(command, Output(1, gone), Output(2, gone))
        if execution.exit_code is None:
            return self._fail(execution.failure, gone)
        return execution.exit_code

    def conclude(self, command: Command, session: Session, kind: "Kind", gone: Event) -> int:
        return self._fail(Remote(self._masters, self._link, gone).conclude(command, session, kind), gone)

    def hand_to_ssh(self, call: Call) -> int:
        """For a terminal, a forward or scp's subsystem. ssh gets the master, and no other way to the host."""
        with Event() as never:
            if failure := Remote(self._masters, self._link, never).connect().failure:
                return self._fail(failure, never)
        options = [
            "-F",
            os.devnull,
            "-o",
            "ProxyCommand=false",
            "-o",
            "LogLevel=ERROR",
            "-S",
            self._link.socket,
        ]
        return become("ssh", [*options, *call.special, "--", call.host, *call.words])

    def _fail(self, failure: Finding | None, gone: Event) -> int:
        if failure is None or gone.is_set():
            return FAILED
        name = self._destination.route.name
        fix = f" Fix: {failure.fix.text_for(name)}" if failure.fix else ""
        return complain(f"{name}: {failure.cause}: {failure.detail}{fix}")
