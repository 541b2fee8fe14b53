"""Generate the `ssh` and `scp` that send another program's calls along a route."""

import os
import re
import shlex
from functools import cache
from pathlib import Path

from fleet.ssh.client import Client, UserAndPort
from fleet.ssh.login import tunnel_command
from fleet.ssh.route import PERSIST_SECONDS, Route
from fleet.ssh.sockets import stem as socket_stem

_SCP = b'#!/bin/sh\nexec "${0%/*}/ssh" --scp "$@"\n'


@cache
def _template() -> str:
    return Path(__file__).with_suffix(".sh").read_text()


def launcher_files(
    client: Client, route: Route, host: str, account: UserAndPort
) -> dict[str, tuple[bytes, int]]:
    """Each file's content and mode. Callers ask for that account on `host`."""
    values = {
        "host": host,
        "user": account.user,
        "port": str(account.port),
        "unsaid_port": str(22 if account.port == 22 else account.configured_port),
        "address": route.address,
        "home": os.path.expanduser("~"),
        "sockets": str(client.sockets.path),
        "scope": client.sockets.scope,
        "persist": str(PERSIST_SECONDS),
    }
    *jumps, last = (
        (socket_stem(hop), shlex.join(hop.arguments()), shlex.quote(hop.address)) for hop in route.hops
    )
    calls = [f"jump {stem} {options} -- {address}" for stem, options, address in jumps]
    # A master passes on only the variables that it was started to send, so each set needs its own.
    calls.append("hop {} {} $sent -- {}".format(*last))
    parts = {
        "settings": " ".join(f"{name}={shlex.quote(value)}" for name, value in values.items()),
        "route": "\n    ".join(calls),
        "tunnel": tunnel_command(["$ssh"], "$via"),
        "connect": f'connect -o "ControlPath=$socket" {last[1]} "$@"',
    }
    script = re.sub(r"#@(\w+)", lambda match: parts[match[1]], _template())
    return {
        "config": (os.fsencode(client.config.wrapper), 0o600),
        "scp": (_SCP, 0o700),
        "ssh": (os.fsencode(script), 0o700),
    }
