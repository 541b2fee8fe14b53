"""Tell apart machines that share a host key, as clones of one image do, by the hostname first seen."""

import contextlib
import re
from pathlib import Path
from typing import NamedTuple

from fleet import files
from fleet.causes import Cause
from fleet.findings import Finding, Fix, warning

_UNKNOWN = "?"


class Machine(NamedTuple):
    """What a host showed and said when it was first seen."""

    key: str  # the fingerprint
    hostname: str


class KnownMachines:
    """A text file with a line for each host: its name, key and hostname. A later line replaces an earlier."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def read(self) -> dict[str, Machine]:
        text = (files.read_bytes(self._path) or b"").decode(errors="replace")
        rows = (line.split() for line in text.splitlines())
        return {row[0]: Machine(row[1], row[2]) for row in rows if len(row) == 3}

    def remember(self, name: str, key: str, hostname: str | None) -> None:
        """Appended in one write, so that logins need not take turns. A failure must not stop the work."""
        with contextlib.suppress(OSError):
            self._path.parent.parent.mkdir(0o700, parents=True, exist_ok=True)
            self._path.parent.mkdir(0o700, exist_ok=True)
            files.append(self._path, f"{name} {key} {_plain(hostname)}\n".encode())

    def look_up(self, name: str, key: str) -> "Relatives":
        alike = {other: machine.hostname for other, machine in self.read().items() if machine.key == key}
        return Relatives(self, name, key, alike)

    def wrong_host(self, name: str, expected: str, found: str | None) -> Finding:
        detail = (
            f"The machine at this address calls itself {_plain(found)}, but {name} was first seen as "
            f"{expected}. Several machines share its host key, and may have swapped addresses. Nothing ran."
        )
        advice = (
            "Correct the address in the inventory. If the machine was only renamed, "
            f"delete the lines for {name} in {files.tilde(self._path)}."
        )
        return Finding(Cause.WRONG_HOST, detail, Fix(advice))

    def shared_keys(self, names: set[str]) -> dict[str, Finding]:
        """A warning for each of these hosts that has the key of another machine among them."""
        machines = {name: machine for name, machine in self.read().items() if name in names}
        hostnames: dict[str, set[str]] = {}
        for machine in machines.values():
            if machine.hostname != _UNKNOWN:
                hostnames.setdefault(machine.key, set()).add(machine.hostname)
        advice = "Give each a key of its own, and then confirm the change. As root on each host"
        fix = Fix(advice, "rm /etc/ssh/ssh_host_* && ssh-keygen -A && systemctl restart ssh")
        detail = "Different machines show one host key, {}. fleet tells them apart by their hostnames."
        return {
            name: warning(Cause.HOST_KEY_SHARED, detail.format(machine.key), fix)
            for name, machine in machines.items()
            if len(hostnames.get(machine.key, ())) > 1
        }


class Relatives:
    """The hosts that have shown the key that one login has just met."""

    def __init__(self, known: KnownMachines, name: str, key: str, hostnames: dict[str, str]) -> None:
        self._known, self._name, self._key = known, name, key
        self._own = hostnames.pop(name, None)
        self._others = {other: hostname for other, hostname in hostnames.items() if hostname != _UNKNOWN}

    @property
    def is_new(self) -> bool:
        return self._own is None

    @property
    def must_verify(self) -> bool:
        """Another machine has this key, so only the hostname can show which one this is."""
        return self._own not in (None, _UNKNOWN) and any(
            other != self._own for other in self._others.values()
        )

    @property
    def is_worth_asking(self) -> bool:
        """Hosts with one key and one hostname are aliases, or clones that may yet be renamed."""
        return self.is_new or (self._own != _UNKNOWN and bool(self._others))

    def judge(self, hostname: str | None) -> Finding | None:
        if _plain(hostname) == self._own:
            return None
        if self.must_verify:
            return self._known.wrong_host(self._name, self._own or "", hostname)
        if self._own is not None:
            # It was renamed. Whether its aliases were, their next logins will show.
            for other in self._others:
                self._known.remember(other, _UNKNOWN, None)
        self._known.remember(self._name, self._key, hostname)
        return None


def _plain(hostname: str | None) -> str:
    return re.sub(r"[^\w.-]", "_", hostname.lower())[:255] if hostname else _UNKNOWN
