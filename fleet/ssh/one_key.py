"""Make ssh offer one key and no other.

IdentityFile lines add up, and no option takes one away. So such a login gets a config of its own, which
says all that the user's says about the host, except for the other keys.
"""

import contextlib
import os
from pathlib import Path

from fleet import files
from fleet.ssh import keys
from fleet.ssh.client import Client
from fleet.ssh.link import Link
from fleet.ssh.resolver import Unresolvable, ask_ssh, settings_in
from fleet.ssh.user_config import quoted, quoted_path

# `ssh -G` prints these in a form that it cannot read back, and none has a say in a login.
_LEFT_OUT = ("host", "setenv", "localforward", "remoteforward", "dynamicforward", "controlpath", "logverbose")
# The printed host name is final, and the caller names the known_hosts files.
_SETTLED = ("identityfile", "canonicalizehostname", "userknownhostsfile")
_PATHS = ("identityagent", "pkcs11provider", "securitykeyprovider", "revokedhostkeys", "xauthlocation")


def options_for_one_key(client: Client, link: Link, config: Path) -> list[str]:
    """Options for a login with the route's key alone. They may need a new file, at `config`."""
    options = ["-o", "PreferredAuthentications=publickey", "-o", "IdentitiesOnly=yes"]
    settings = settings_in(ask_ssh(client.command, link.route.question()))
    # Every line counts, even if fleet finds no such file: ssh may, and an agent signs for a certificate.
    if sum(name in ("identityfile", "certificatefile") for name, _ in settings) == 1:
        return options
    # A default must stay unsaid: with HostKeyAlgorithms stated, ssh no longer prefers the key on record.
    defaults = set()
    with contextlib.suppress(Unresolvable):  # an option may rest on an IgnoreUnknown in the user's config
        defaults = set(settings_in(ask_ssh([client.command[0], "-F", os.devnull], link.route.question())))
    lines = [_line(*setting, link) for setting in settings if setting not in defaults]
    address = link.route.address
    text = "\n".join(
        [
            "IgnoreUnknown UseKeychain",
            f"Host {address}",
            "UseKeychain yes",  # Apple's own option, which `ssh -G` may not print
            *filter(None, lines),
            f"Host * !{address}",  # a jump that ssh follows by itself
            f"Include {client.command[-1]}",
        ]
    )
    files.create(config, os.fsencode(text + "\n"))
    return [*options, "-F", str(config)]  # ssh takes the last -F


def _line(name: str, value: str, link: Link) -> str | None:
    if name in _LEFT_OUT or name in _SETTLED or name == "forwardagent":
        return None
    if name == "certificatefile":
        certificate = keys.path_in_config(link, value)
        is_for_this_key = keys.fingerprint(certificate) == keys.fingerprint(keys.key_for(link))
        return f"{name} {quoted_path(certificate)}" if is_for_this_key else None
    if name in ("hostname", "identityagent"):
        return f"{name} {quoted_path(value)}"
    if name in _PATHS or name == "user":
        return f"{name} {quoted(value)}"
    return f"{name} {value}"
