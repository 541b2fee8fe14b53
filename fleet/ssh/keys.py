"""The user's key pairs."""

import contextlib
import os
import pwd
import re
import subprocess
from pathlib import Path

from fleet import files
from fleet.errors import FleetError
from fleet.ssh.link import Link, as_ssh_sees


def key_for(link: Link) -> Path:
    """The key that ssh will offer this host: the first that exists, else where a new one belongs."""
    if link.route.key:
        return Path(link.route.key)
    keys = [path_in_config(link, name) for name in link.settings.identityfile]
    return next(filter(is_present, keys), next((key for key in keys if key.name == "id_ed25519"), keys[0]))


def other_keys(link: Link) -> list[Path]:
    """The keys that the ssh config makes ssh offer as well."""
    keys = (path_in_config(link, name) for name in link.settings.identityfile)
    return [key for key in keys if key != key_for(link) and is_present(key)]


def is_present(key: Path) -> bool:
    """A .pub alone serves an agent."""
    return os.path.exists(key) or os.path.exists(f"{key}.pub")


def path_in_config(link: Link, name: str) -> Path:
    return as_ssh_sees(filled_in(link, name))


def filled_in(link: Link, name: str) -> str:
    """A key's name without its % tokens and ${VARIABLES}, which `ssh -G` leaves. Unknown ones stay."""
    machine = os.uname().nodename
    tokens = {
        "%i": str(os.getuid()),
        "%k": link.settings.hostkeyalias or link.route.address,
        "%L": machine.partition(".")[0],
        "%l": machine,
        "%u": pwd.getpwuid(os.getuid()).pw_name,
    }
    return with_variables(link.expand(re.sub("%.", lambda match: tokens.get(match[0], match[0]), name)))


def with_variables(name: str) -> str:
    """ssh knows ${NAME}, and not $NAME."""
    return re.sub(r"\$\{\w+\}", lambda match: os.path.expandvars(match[0]), name)


def fingerprint(key: Path) -> str | None:
    """A certificate has the fingerprint of its key."""
    for path in (f"{key}.pub", str(key)):
        with contextlib.suppress(FleetError):
            return _keygen("-l", "-f", path).split()[1]
    return None


def same_key(first: str | None, second: str) -> bool:
    """Whether two lines of public keys differ in their comments at most."""
    return first is not None and first.split()[:2] == second.split()[:2]


def public_key(key: Path) -> str | None:
    """None if there is no such key."""
    if text := (files.read_text(key if key.suffix == ".pub" else f"{key}.pub") or "").strip():
        return text.splitlines()[0]
    return _keygen("-y", "-f", str(key)) if key.exists() else None


def make_key(key: Path) -> None:
    key.parent.mkdir(0o700, parents=True, exist_ok=True)
    _keygen("-q", "-t", "ed25519", "-N", "", "-C", "hermes-fleet", "-f", str(key))


def _keygen(*arguments: str) -> str:
    result = subprocess.run(["ssh-keygen", *arguments], capture_output=True, text=True, check=False)
    if result.returncode:
        raise FleetError(
            f"ssh-keygen failed on {arguments[-1]}: {result.stderr.strip()}", "Check that key file.", 1
        )
    return result.stdout.strip()
