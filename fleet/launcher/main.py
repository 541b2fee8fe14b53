"""Take one call: by its shortcut if that holds, and the long way if not."""

from __future__ import annotations

import os

from fleet.event import Event
from fleet.launcher import shortcut, vouching
from fleet.launcher.call import Call
from fleet.launcher.streams import FAILED, PATIENCE, Output, command_of, complain
from fleet.ssh import mux
from fleet.ssh.session import Session, sent_variables

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import NoReturn


def main(arguments: list[str]) -> NoReturn:
    """The arguments are the launcher's folder, the sockets' folder, "ssh" or "scp", and the caller's own."""
    folder, sockets, program, *rest = arguments
    _fill_closed_streams()
    os._exit(_explained(lambda: _take(os.path.abspath(folder), sockets, program, rest)))


def _take(folder: str, sockets: str, program: str, arguments: list[str]) -> int:
    call = Call(arguments)
    key = shortcut.key_for(folder, call)
    if program == "ssh" and call.is_plain_command and (known := shortcut.find(sockets, key)):
        if objection := vouching.objection(known.profile, known.read_only):
            return complain(objection)
        return _watched(lambda gone: _by_shortcut(known, call, gone))
    from fleet.launcher import dispatch

    if program == "scp":
        vouching.hand_down()
        dispatch.become("scp", ["-S", f"{folder}/ssh", *arguments])
    destination = dispatch.destination_or_pass_on(folder, call)
    if call.closes_master:
        return 0  # other chats may be using the connection
    name = destination.route.name
    if destination.hub_toolsets is not None:
        return complain(f"{name} is a hub, which has no terminal. Its own tools need fleet's plugin.")
    if objection := vouching.objection(name, destination.read_only):
        return complain(objection)
    from fleet.launcher.connection import Connection

    connection = Connection(destination)
    if not call.is_plain_command:
        return connection.hand_to_ssh(call)
    connection.leave_shortcut(shortcut.path_for(sockets, key), key)
    return _watched(lambda gone: connection.run(call, gone))


def _by_shortcut(known: shortcut.Shortcut, call: Call, gone: Event) -> int:
    command = command_of(call, known.allow_remote_hermes, known.read_only)
    session, master = Session(command, Output(1, gone), Output(2, gone)), mux.identity(known.socket)
    kind = session.run(known.socket, gone, PATIENCE, sent_variables(known.sent_variables))
    if kind == "exited" and session.has_started and session.exit_code is not None:
        return session.exit_code
    from fleet.launcher.connection import Connection
    from fleet.launcher.destination import Destination

    connection = Connection(Destination.from_file(*known.route_file))
    if kind in ("absent", "silent", "refused"):
        return connection.run(call, gone, silent_master=master if kind == "silent" else None)
    return connection.conclude(command, session, kind, gone)


def _watched(work: Callable[[Event], int]) -> int:
    """Hermes ends a call with SIGKILL.

    So a child does the work, and outlives this process to end the command.
    """
    gone = Event()
    if child := os.fork():
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        return code if code >= 0 else FAILED
    gone.set_when_parent_ends()
    os.setsid()
    return work(gone)


def _explained(work: Callable[[], int]) -> int:
    try:
        return work()
    except (KeyboardInterrupt, BrokenPipeError):
        return FAILED
    except Exception as error:
        fix = getattr(error, "fix", "") or "Run `fleet sync && fleet check`."
        return complain(f"{str(error).rstrip('.') or type(error).__name__}. {fix}")


def _fill_closed_streams() -> None:
    """Otherwise the first pipe would get the number of one."""
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(descriptor, True)
    os.close(descriptor)
