"""Move one file or folder to or from one host."""

import contextlib
import fnmatch
import io
import os
import posixpath
import re
import subprocess
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from typing_extensions import Buffer

from fleet import files
from fleet.causes import Cause
from fleet.commands.copy import archive, scripts
from fleet.commands.copy.meter import Meter
from fleet.commands.copy.scripts import Spot
from fleet.findings import Finding, Fix
from fleet.ssh.command import Command, Sudo
from fleet.ssh.remote import Remote, Sink

_HEADER_LIMIT = 64
_SMALL_FILE = 1 << 16  # bytes. Up to this, reading it whole takes fewer system calls than a stream
_SKIPPED_SOCKET = re.compile(r"(?m)^\w*: (?:\./)?(.*): (?:socket ignored|.* cannot archive sockets)")


class CopyFailed(Exception):
    """Ends one host's share of a copy."""

    def __init__(self, finding: Finding) -> None:
        super().__init__(finding.detail)
        self.finding = finding


def failed(detail: str, advice: str = "") -> CopyFailed:
    return CopyFailed(Finding(Cause.COPY_FAILED, detail, Fix(advice)))


@dataclass
class Transfer:
    """One host's side of a copy. Its methods raise CopyFailed, or OSError for this machine's files."""

    remote: Remote
    sudo: Sudo | None = None
    meter: Meter | None = None

    def __post_init__(self) -> None:
        self.size = 0  # bytes that went over the connection
        self.left_out: list[str] = []  # devices, pipes and sockets

    def send_bytes(self, content: bytes, path: str) -> str:
        """Gives the path that was written, as do the other ways to send."""
        return self._send_content(content, Spot(path, ""), 0o644)

    def _send_content(self, content: bytes, spot: Spot, mode: int) -> str:
        landed = self._run(scripts.receive_file(spot, len(content), mode), content)
        self._count(len(content))
        return landed

    def send(self, source: Path, spot: Spot) -> str:
        if source.is_dir():
            return self._send_folder(source, spot)
        with open(source, "rb") as file, contextlib.ExitStack() as stack:
            status = os.fstat(file.fileno())
            mode = status.st_mode & archive.NEW_MODE
            if status.st_size <= _SMALL_FILE:
                return self._send_content(file.read(), spot, mode)
            if self.meter:
                stack.enter_context(self.meter.watching(file.fileno()))
            landed = self._run(scripts.receive_file(spot, status.st_size, mode), file.fileno())
        self.size += status.st_size
        return landed

    def _send_folder(self, source: Path, spot: Spot) -> str:
        reader, writer = os.pipe()

        def pack() -> None:
            # If the host stops reading, it says why.
            with contextlib.suppress(BrokenPipeError), _CountedPipe(writer, self._count) as stream:
                self.left_out += archive.pack(source, stream)

        with ThreadPoolExecutor(1) as pool:
            packing = pool.submit(pack)
            try:
                return self._run(scripts.receive_folder(spot), reader)
            finally:
                os.close(reader)
                packing.result()  # an error here is the cause of the host's

    def matches(self, pattern: str) -> list[str]:
        """The paths on the host that a path with wildcards stands for."""
        if not scripts.has_wildcard(pattern):
            return [pattern]
        listing = self._gather(scripts.list_matches(pattern), f"The list of what matches {pattern}")
        if not listing:
            return [pattern]
        paths = os.fsdecode(listing).split("\0")[:-1]
        paths = [path for path in paths if name_of(path) != "." or name_of(pattern) == "."]
        for name in map(name_of, paths):
            if not _answers(name, name_of(pattern)):
                raise failed(f"The host offered {name[:200]!r}, which does not match {pattern}.")
        if not paths:
            raise failed(f"Nothing matches {pattern}.")
        return paths

    def read(self, path: str) -> bytes:
        """The content of a small file."""
        return self._gather(scripts.emit(path), path).partition(b"\n")[2]

    def _gather(self, script: str, what: str) -> bytes:
        output = bytearray()

        def keep(chunk: bytes) -> None:
            output.extend(chunk)
            if len(output) > files.SIZE_LIMIT:
                raise failed(f"{what} passes the limit of 10 MB.")

        self._run(script, stdout=keep)
        return bytes(output)

    def fetch(self, path: str, item: Path, umask: int) -> None:
        """Make `item`, which is new, a copy of the host's file or folder."""
        try:
            with contextlib.closing(_Download(item, umask, self._count)) as download:
                self._run(scripts.emit(path), stdout=download.write)
            self.left_out += download.finish()
        except archive.BadArchive as error:
            raise failed(f"{path} was not copied, because {error}.") from None

    def _count(self, size: int) -> None:
        self.size += size
        if self.meter:
            self.meter.add(size)

    def _run(self, script: str, stdin: bytes | int = b"", stdout: Sink | None = None) -> str:
        execution = self.remote.run(Command(script, shell="sh", stdin=stdin, sudo=self.sudo), stdout)
        if execution.failure:
            raise CopyFailed(execution.failure)
        if execution.exit_code:
            raise _explained(execution.stderr, may_use_sudo=self.sudo is None)
        self.left_out += _SKIPPED_SOCKET.findall(execution.stderr.decode(errors="replace"))
        return _tidy(execution.stdout)


def move_into_place(item: Path, spot: Spot) -> str:
    """On this machine, by the same script that a host runs."""
    script = scripts.move_into_place(spot, item)
    done = subprocess.run(
        ["/bin/sh", "-c", script], stdin=subprocess.DEVNULL, capture_output=True, check=False
    )
    if done.returncode:
        raise _explained(b"On this machine: " + done.stderr, may_use_sudo=False)
    return _tidy(done.stdout)


def name_of(path: str) -> str:
    """The name that a copy of `path` gets in a folder. It is "." where only the contents are meant."""
    name = posixpath.basename(path.rstrip("/"))
    is_home = path.startswith("~") and name == path.rstrip("/")
    return "." if is_home or name in ("", "..") else name


def _answers(name: str, pattern: str) -> bool:
    """Whether an honest shell could give this name for the pattern."""
    if name.startswith(".") and not pattern.startswith("."):
        return False
    return name == pattern or fnmatch.fnmatchcase(name, pattern)


def _tidy(path: bytes) -> str:
    return posixpath.normpath(path.decode(errors="replace"))


def _explained(stderr: bytes, may_use_sudo: bool) -> CopyFailed:
    lines = stderr.decode(errors="replace").strip().splitlines()
    said = "; ".join(lines[:3])[:500] or "The copy failed without a word"
    said = re.sub(r"\.fleet-[0-9a-f]{12}", ".fleet-TEMP", said)  # so that hosts with one fault fold
    if may_use_sudo and re.search("Permission denied|not permitted", said):
        advice = "Copy as root, with --sudo."
    elif said.startswith("There is no folder"):
        advice = "Check the path. A destination that ends in / is made as a folder."
    elif re.search("tar.*not found", said):
        advice = "Install tar there, or copy single files."
    else:
        advice = "Check the path, its owner and the free space."
    return failed(said.rstrip(".") + ".", advice)


class _CountedPipe(io.BufferedWriter):
    """The writing end of a pipe, which tells how much went in."""

    def __init__(self, descriptor: int, count: Callable[[int], object]) -> None:
        super().__init__(io.FileIO(descriptor, "w"))
        self._count = count

    def write(self, chunk: Buffer, /) -> int:
        size = super().write(chunk)
        self._count(size)
        return size


class _Download:
    """Takes what `scripts.emit` prints, and makes the file or the folder."""

    def __init__(self, item: Path, umask: int, count: Callable[[int], object]) -> None:
        self._item = item
        self._umask = umask
        self._count = count
        self._header = b""
        self._output: IO[bytes] | None = None
        self._pool = ThreadPoolExecutor(1)
        self._unpacking: Future[list[str]] | None = None

    def write(self, chunk: bytes) -> None:
        if self._output is None:
            self._header, newline, chunk = (self._header + chunk).partition(b"\n")
            if len(self._header) > _HEADER_LIMIT:
                raise archive.BadArchive("the host sent no file")
            if not newline:
                return
            self._output = self._open()
        self._count(len(chunk))
        try:
            self._output.write(chunk)
        except BrokenPipeError:
            self.finish()  # raises what ended the unpacking
            raise

    def _open(self) -> IO[bytes]:
        if self._header == b"d":
            reader, writer = os.pipe()
            self._unpacking = self._pool.submit(self._unpack, reader)
            return open(writer, "wb")
        mode = files.mode_from_ls(self._header[1:].decode(errors="replace"))
        return archive.new_file(self._item, mode & archive.NEW_MODE & ~self._umask)

    def _unpack(self, reader: int) -> list[str]:
        with open(reader, "rb") as stream:
            left_out = archive.unpack(stream, self._item, self._umask)
            while stream.read(65536):  # tar pads its output
                pass
        return left_out

    def close(self) -> None:
        try:
            with contextlib.suppress(BrokenPipeError):
                if self._output:
                    self._output.close()
        finally:
            self._pool.shutdown()

    def finish(self) -> list[str]:
        """The names that were left out."""
        if self._output is None:
            raise archive.BadArchive("the host sent no file")
        return self._unpacking.result() if self._unpacking else []
