"""Copy between this machine and many hosts, or between hosts by way of this machine."""

import os
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from fleet.causes import Cause
from fleet.commands.access import Access, skipped
from fleet.commands.copy.meter import Meter
from fleet.commands.copy.scripts import Spot, has_wildcard
from fleet.commands.copy.transfer import CopyFailed, Transfer, failed, move_into_place, name_of
from fleet.errors import FleetError
from fleet.findings import warning
from fleet.inventory.model import Host, Inventory
from fleet.inventory.ranges import fold
from fleet.inventory.selectors import select
from fleet.results import HostResult, Outcome
from fleet.ssh.remote import Remote


class Location(NamedTuple):
    """A path on some hosts or, with no hosts, on this machine."""

    path: str
    hosts: Sequence[Host] = ()

    def __str__(self) -> str:
        return f"{fold(host.name for host in self.hosts)}:{self.path}" if self.hosts else self.path


@dataclass(slots=True)
class CopyResult(HostResult):
    """What went to or came from one host."""

    paths: list[str] = field(default_factory=list)  # what was written: there or, for a fetch, here
    bytes: int = 0


class _Item(NamedTuple):
    """A file or folder on this machine that is ready to go, and the name that it has in a folder."""

    path: Path
    name: str
    trusted: bool


def parse_location(text: str, inventory: Inventory) -> Location:
    """As with scp, a colon before any slash means hosts."""
    if not text:
        raise FleetError("A path is empty.", "Write . for this folder.")
    selector, colon, path = text.partition(":")
    if not colon or "/" in selector:
        return Location(text)
    try:
        return Location(path, select(inventory, [selector]))
    except FleetError as error:
        if os.path.lexists(text):
            error.fix = f"For the local file, write ./{text}"
        raise


def write_file(access: Access, hosts: Sequence[Host], path: str, content: bytes) -> Outcome[CopyResult]:
    """On each host, the file appears whole or not at all. One that is replaced keeps its owner and mode."""
    results = [CopyResult(host.name) for host in hosts]

    def write(transfer: Transfer, result: CopyResult) -> None:
        result.paths.append(transfer.send_bytes(content, path))

    _on_each(access, "Sent", results, write)
    return Outcome(results)


def copy(access: Access, sources: Sequence[Location], destination: Location) -> Outcome[CopyResult]:
    """From several hosts, each one's files land in a folder of its name."""
    _refuse_mistakes(sources, destination)
    job = _Copy(access, sources, destination)
    if destination.hosts:
        job.to_hosts()
    else:
        job.to_this_machine()
    access.log(describe_copy(sources, destination), job.results.values())
    return Outcome(list(job.results.values()))


def describe_copy(sources: Sequence[Location], destination: Location) -> str:
    return f"copy {' '.join(map(str, sources))} to {destination}"


def _refuse_mistakes(sources: Sequence[Location], destination: Location) -> None:
    for path in (source.path for source in sources if not source.hosts):
        if not destination.hosts:
            message = f"{path} and {destination.path} are both on this machine."
            raise FleetError(message, "Name the hosts before a colon, as in: fleet cp motd @k3s:/etc/motd")
        if not (os.path.isfile(path) or os.path.isdir(path)):
            raise FleetError(f"There is no file or folder {path}.", "For one on a host, write HOST:PATH.")
        if not os.access(path, os.R_OK):
            raise FleetError(f"You may not read {path}.", "--sudo gives root's rights only on the hosts.")


class _Copy:
    """One copy, with a result for every host on either side."""

    def __init__(self, access: Access, sources: Sequence[Location], destination: Location) -> None:
        self._access = access
        self._destination = destination
        self._local = [source.path for source in sources if not source.hosts]
        self._remote: dict[str, list[str]] = {}  # each host's paths
        for source in sources:
            for host in source.hosts:
                self._remote.setdefault(host.name, []).append(source.path)
        names = [*self._remote, *(host.name for host in destination.hosts)]
        self.results = {name: CopyResult(name) for name in names}
        self._into_folder = len(sources) > 1 or len(self._remote) > 1 or destination.path.endswith("/")
        _refuse_equal_names(list(map(name_of, self._local)))

    def to_hosts(self) -> None:
        items = [_Item(Path(path), name_of(os.path.join(".", path)), True) for path in self._local]
        receivers = [self.results[host.name] for host in self._destination.hosts]
        with tempfile.TemporaryDirectory(prefix="fleet-cp-") as spool:

            def fetch(transfer: Transfer, result: CopyResult) -> None:
                items.extend(self._fetch(transfer, result.name, Path(tempfile.mkdtemp(dir=spool)), 0))

            def send(transfer: Transfer, result: CopyResult) -> None:
                for item in items:
                    result.paths.append(transfer.send(item.path, self._spot(item, self._destination.path)))

            if self._remote:
                _on_each(self._access, "Fetched", [self.results[name] for name in self._remote], fetch)
            if items:
                _on_each(self._access, "Sent", receivers, send)
                return
        for result in receivers:
            if not result.findings:
                result.findings.append(skipped("no source could be read"))

    def to_this_machine(self) -> None:
        dest = self._destination.path
        if dest.startswith("~"):
            dest = f"./{dest}"  # the user's shell has had its chance to expand it
        if self._into_folder:
            os.makedirs(dest, exist_ok=True)
        elif any(has_wildcard(path) for paths in self._remote.values() for path in paths):
            os.makedirs(os.path.dirname(dest) or ".", exist_ok=True)
        folder = dest if os.path.isdir(dest) else os.path.dirname(dest) or "."
        if not os.path.isdir(folder):
            raise FleetError(f"There is no folder {folder}.", "A destination that ends in / is made.")
        umask = os.umask(0o077)
        os.umask(umask)

        def fetch(transfer: Transfer, result: CopyResult) -> None:
            # Beside the destination, so that a rename finishes the copy.
            with tempfile.TemporaryDirectory(prefix=".fleet-", dir=folder) as stage:
                for item in self._fetch(transfer, result.name, Path(stage), umask):
                    result.paths.append(move_into_place(item.path, self._spot(item, dest)))

        _on_each(self._access, "Fetched", list(self.results.values()), fetch)

    def _fetch(self, transfer: Transfer, host: str, stage: Path, umask: int) -> list[_Item]:
        """All of one host's sources, or none."""
        paths = [path for pattern in self._remote[host] for path in transfer.matches(pattern)]
        # Only the host knows whether report[1].txt is a pattern or a file's name.
        self._into_folder |= paths != self._remote[host]
        try:
            _refuse_equal_names([*map(name_of, paths), *map(name_of, self._local)])
        except FleetError as error:
            raise failed(error.message, error.fix) from None
        items = [_Item(stage / str(number), name_of(path), False) for number, path in enumerate(paths)]
        for path, item in zip(paths, items, strict=True):
            transfer.fetch(path, item.path, umask)
        if len(self._remote) == 1:
            return items
        own_folder = stage / "host"
        own_folder.mkdir()
        for item in items:
            move_into_place(item.path, self._spot(item, str(own_folder)))
        return [items[0]._replace(path=own_folder, name=host)]

    def _spot(self, item: _Item, dest: str) -> Spot:
        return Spot(dest, item.name, self._into_folder, item.trusted)


def _refuse_equal_names(names: list[str]) -> None:
    seen = set()
    for name in names:
        if name in seen and name != ".":
            message = f"Two sources are called {name}, so one would replace the other."
            raise FleetError(message, "Copy them to different places.")
        seen.add(name)


def _on_each(
    access: Access, verb: str, results: list[CopyResult], job: Callable[[Transfer, CopyResult], object]
) -> None:
    def visit(remote: Remote, result: CopyResult) -> None:
        transfer = Transfer(remote, access.sudo(result.name), meter)
        try:
            job(transfer, result)
        except CopyFailed as error:
            result.findings.append(error.finding)
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            advice = "Check the path, its owner and the free space."
            result.findings.append(
                failed(f"On this machine: {place}{error.strerror or error}.", advice).finding
            )
        result.bytes += transfer.size
        if transfer.left_out:
            detail = f"Devices, pipes and sockets are not copied: {', '.join(transfer.left_out[:5])}."
            result.findings.append(warning(Cause.LEFT_OUT, detail))

    with Meter(access.on_progress, verb, len(results)) as meter:
        access.visit(results, visit, lambda _: meter.host_done())
