"""Tell apart machines that share a host key, as clones of one image do, by the hostname first seen."""

import contextlib
import re
import threading
from pathlib import Path
from typing import NamedTuple

from fleet import files
from fleet.causes import Cause
from fleet.findings import Finding, Fix, warning
from fleet.ssh.link import Link
from fleet.ssh.route import short_hash

_UNKNOWN = "?"


class Machine(NamedTuple):
    """What a host showed and said when it was first seen."""

    key: str  # the fingerprint
    hostname: str
    server: str  # a hash of the address and the way there

    def is_other_than(self, other: "Machine") -> bool:
        """Two accounts at one address are one machine, whatever it was called when each was first seen."""
        both_named = _UNKNOWN not in (self.hostname, other.hostname)
        return both_named and self.hostname != other.hostname and self.server != other.server


class KnownMachines:
    """A text file with a line for each host: its name and its Machine. A later line replaces an earlier."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock = threading.Lock()
        self._parsed = b""
        self._machines: dict[str, Machine] = {}
        self._by_key: dict[str, dict[str, Machine]] = {}

    def read(self) -> dict[str, Machine]:
        with self._lock:
            self._catch_up()
            return dict(self._machines)

    def _catch_up(self) -> None:
        """Every login looks here, so only the lines that were added since are parsed."""
        content = files.read_bytes(self._path) or b""
        if not (self._parsed.endswith(b"\n") and content.startswith(self._parsed)):
            self._parsed, self._machines, self._by_key = b"", {}, {}
        for line in content[len(self._parsed) :].decode(errors="replace").splitlines():
            if len(row := line.split()) == 4:
                name, machine = row[0], Machine(*row[1:])
                if earlier := self._machines.get(name):
                    del self._by_key[earlier.key][name]
                self._machines[name] = self._by_key.setdefault(machine.key, {})[name] = machine
        self._parsed = content

    def remember(self, name: str, machine: Machine) -> None:
        """Appended in one write, so that logins need not take turns. A failure must not stop the work."""
        with contextlib.suppress(OSError):
            self._path.parent.parent.mkdir(0o700, parents=True, exist_ok=True)
            self._path.parent.mkdir(0o700, exist_ok=True)
            files.append(self._path, f"{name} {' '.join(machine)}\n".encode())

    def follow_renames(self, new_names: dict[str, str]) -> None:
        machines = self.read()
        for old in new_names.keys() & machines.keys():
            self.remember(new_names[old], machines[old])

    def look_up(self, link: Link, key: str) -> "Relatives":
        with self._lock:
            self._catch_up()
            alike = dict(self._by_key.get(key, {}))
        server = short_hash(link.machine, 8)
        return Relatives(self, link.route.name, Machine(key, _UNKNOWN, server), alike)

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
        by_key: dict[str, list[Machine]] = {}
        for machine in machines.values():
            by_key.setdefault(machine.key, []).append(machine)
        advice = "Give each a key of its own, and then confirm the change. As root on each host"
        fix = Fix(advice, "rm /etc/ssh/ssh_host_* && ssh-keygen -A && systemctl restart ssh")
        detail = "Different machines show one host key, {}. fleet tells them apart by their hostnames."
        return {
            name: warning(Cause.HOST_KEY_SHARED, detail.format(machine.key), fix)
            for name, machine in machines.items()
            if any(map(machine.is_other_than, by_key[machine.key]))
        }


class Relatives:
    """The hosts that have shown the key that one login has just met."""

    def __init__(self, known: KnownMachines, name: str, met: Machine, alike: dict[str, Machine]) -> None:
        self._known, self._name, self._met = known, name, met
        self._own = alike.pop(name, None)
        self._others = alike

    @property
    def must_verify(self) -> bool:
        """Another machine has this key, so only the hostname can show which one this is."""
        return self._own is not None and any(map(self._own.is_other_than, self._others.values()))

    @property
    def is_worth_asking(self) -> bool:
        """Hosts with one key and one hostname are aliases, or clones that may yet be renamed."""
        return self._own is None or any(other.server != self._own.server for other in self._others.values())

    def judge(self, hostname: str | None) -> Finding | None:
        if self._own and _plain(hostname) == self._own.hostname:
            return None
        if self._own and self.must_verify:
            return self._known.wrong_host(self._name, self._own.hostname, hostname)
        # It is new, or was renamed. Whether its aliases were renamed too, their next logins will show.
        for name, other in self._others.items():
            if self._own and other.hostname == self._own.hostname != _UNKNOWN:
                self._known.remember(name, other._replace(hostname=_UNKNOWN))
        self._known.remember(self._name, self._met._replace(hostname=_plain(hostname)))
        return None


def _plain(hostname: str | None) -> str:
    return re.sub(r"[^\w.-]", "_", hostname.lower())[:255] if hostname else _UNKNOWN
