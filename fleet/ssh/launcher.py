"""Generate the `ssh` and `scp` that send another program's calls along a route."""

import os
import shlex
from functools import cache
from pathlib import Path

from fleet.ssh.client import Account, Client, tunnel_command
from fleet.ssh.route import PERSIST_SECONDS, Route

_SCP = b'#!/bin/sh\nexec "${0%/*}/ssh" --scp "$@"\n'
# LogLevel ERROR also keeps a login banner out of a command's output.
_SHARED = f"-o ControlMaster=auto -o ControlPersist={PERSIST_SECONDS} -o LogLevel=ERROR"


@cache
def _template() -> str:
    return Path(__file__).with_suffix(".sh").read_text()


def launcher_files(client: Client, route: Route, host: str, account: Account) -> dict[str, tuple[bytes, int]]:
    """Each file's content and mode. Callers ask for that account on `host`."""
    values = {
        "host": host,
        "user": account.user,
        "port": str(account.port),
        "unsaid_port": str(22 if account.port == 22 else account.configured_port),
        "address": route.address,
        "home": os.path.expanduser("~"),
        "sockets": str(client.sockets),
    }
    settings = " ".join(f"{name}={shlex.quote(value)}" for name, value in values.items())
    head, _, rest = _template().partition("#@settings")
    script = head + settings + rest.replace("#@route", _route_lines(client, route))
    return {
        "config": (os.fsencode(client.config.wrapper), 0o600),
        "scp": (_SCP, 0o700),
        "ssh": (os.fsencode(script), 0o700),
    }


def _route_lines(client: Client, route: Route) -> str:
    lines: list[str] = []
    logins: list[str] = []
    for index, hop in enumerate(route.hops):
        options, address = shlex.join(hop.arguments()), shlex.quote(hop.address)
        # A master passes on only the variables that it was started to send, so each set needs its own.
        lines.append(f"resolve {options}{' $sent' if hop is route else ''} -- {address}")
        lines.append(f"socket{index}=$sockets/{client.socket_stem(hop)}$sum policy{index}=$policy")
        tunnel = tunnel_command("'$ssh'", f"$socket{index - 1}")
        proxy = f' -o "ProxyCommand={tunnel}"' if index else ""
        login = (
            f'"$ssh" -F "$here/config" -o "ControlPath=$socket{index}" {_SHARED} \\\n'
            f'    -o "StrictHostKeyChecking=$policy{index}"{proxy} {options}'
        )
        if hop is route:
            if logins:
                lines += [f'if ! alive "$socket{index}"; then', *logins, "fi"]
            lines.append(f'exec {login} "$@"')
        else:
            # Not -N: if another call became the master meanwhile, this one would stay for ever.
            logins.append(
                f'alive "$socket{index}" || said=$({login} -- {address} : 2>&1 </dev/null >/dev/null) ||\n'
                f'    alive "$socket{index}" || fail "jump host {index + 1} failed: $said"'
            )
    return "\n".join(lines)
