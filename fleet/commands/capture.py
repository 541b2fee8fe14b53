"""Keep a command's output until it is printed."""

import codecs
import hashlib
import os
from collections.abc import Iterator

_IN_MEMORY = 8192


class Capture:
    """One stream of one host. Past a few kilobytes it moves to a file, so floods cost no memory."""

    def __init__(self, spool: str) -> None:
        self._spool = spool
        self.size = 0
        self._tail = b""
        self._hash = hashlib.sha256()

    def write(self, chunk: bytes) -> None:
        self.size += len(chunk)
        self._hash.update(chunk)
        self._tail += chunk
        if len(self._tail) > _IN_MEMORY:
            tail, self._tail = self._tail, b""
            with open(self._spool, "ab") as file:
                file.write(tail)

    @property
    def fingerprint(self) -> bytes:
        return self._hash.digest()

    @property
    def only_line(self) -> str | None:
        """The text, if it is short and has one line at most."""
        line = self._tail.removesuffix(b"\n").removesuffix(b"\r")
        if self.size > _IN_MEMORY or b"\n" in line:
            return None
        return line.decode(errors="replace")

    def texts(self) -> Iterator[str]:
        decoder = codecs.getincrementaldecoder("utf-8")("replace")
        if self.size > _IN_MEMORY and os.path.exists(self._spool):
            with open(self._spool, "rb") as file:
                while chunk := file.read(1 << 20):
                    yield decoder.decode(chunk)
        yield decoder.decode(self._tail, final=True)
