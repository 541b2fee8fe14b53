"""The file in which ssh records hosts' keys."""

import os
import re
import shlex
from pathlib import Path

from fleet import files
from fleet.causes import Cause
from fleet.findings import Finding, Fix
from fleet.ssh.link import Link
from fleet.ssh.user_config import quoted_path


def known_name(link: Link) -> str:
    """The host's name in known_hosts."""
    settings = link.settings
    plain = settings.hostname if settings.port == 22 else f"[{settings.hostname}]:{settings.port}"
    return settings.hostkeyalias or plain


def trial_options(link: Link, scratch: Path) -> list[str]:
    """Options under which a new host key lands in `scratch`, while a changed one is still refused."""
    known = " ".join(map(quoted_path, (scratch, *link.known_hosts_files)))
    return [
        "-o",
        f"UserKnownHostsFile={known}",
        "-o",
        "StrictHostKeyChecking=accept-new",
        "-o",
        "UpdateHostKeys=no",
    ]


def remember_host_key(link: Link, lines: str) -> Finding | None:
    """Gives the failure, if the file cannot be written."""
    for path in link.known_hosts_files[:1]:
        try:
            _add_lines(path, lines)
        except OSError as error:
            detail = f"fleet cannot record the host's key in {files.tilde(path)}: {error.strerror}."
            return _not_writable(path, detail)
    return None


def _add_lines(path: Path, lines: str) -> None:
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    present = path.read_text(errors="replace") if path.is_file() else ""
    if not set(lines.splitlines()) <= set(present.splitlines()):
        with open(path, "a", opener=lambda name, flags: os.open(name, flags, files.PRIVATE)) as file:
            file.write(("\n" if present and not present.endswith("\n") else "") + lines)


def key_not_recorded(link: Link, log: str, size_before: int) -> Finding | None:
    """ssh goes on after this, and would accept any key at every login. On a full disk it claims success."""
    path = next(iter(link.known_hosts_files), None)
    if path is None or str(path) == os.devnull:
        return None
    failed = re.search(r"Failed to add the .* to the list of known hosts", log)
    if not failed and not ("Permanently added" in log and files.size(path) == size_before):
        return None
    detail = f"ssh cannot record the host's key in {files.tilde(path)}, so it could never see a change."
    return _not_writable(path, detail)


def _not_writable(path: Path, detail: str) -> Finding:
    advice = "Make that file and its folder exist and be writable, and check the free space"
    return Finding(Cause.KNOWN_HOSTS_READONLY, detail, Fix(advice, f"ls -ld {shlex.quote(str(path))}"))
