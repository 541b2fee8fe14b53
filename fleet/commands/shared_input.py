"""Give one input to many hosts, each at its own pace."""

import contextlib
import os
import stat
import tempfile
import threading
from collections.abc import Iterable, Iterator
from typing import IO

from fleet.event import Event, wait_for

_CHUNK = 1 << 18
_SEGMENT = 64 * 1024 * 1024


class SharedInput:
    """Reads a descriptor as far as the fastest host wants it. What others still need waits on disk.

    If the input cannot be read or kept, it sets `stop`: no command may take a part for the whole.
    """

    def __init__(self, source: int, names: Iterable[str], stop: Event) -> None:
        self.error: OSError | None = None
        self._source = source
        self._stop = stop
        self._positions = dict.fromkeys(names, 0)  # of each host that has not finished
        self._has_one_reader = len(self._positions) == 1
        self._file_start = None  # a file can be read many times, and needs no copy
        if stat.S_ISREG(os.fstat(source).st_mode):
            self._file_start = os.lseek(source, 0, os.SEEK_CUR)
        self._changed = threading.Condition()
        self._segments: dict[int, IO[bytes]] = {}
        self._size = 0
        self._has_ended = False
        self._is_reading = False

    @contextlib.contextmanager
    def for_host(self, name: str) -> Iterator[int]:
        """A descriptor that gives the whole input."""
        if self._has_one_reader:
            yield self._source
            return
        reader, writer = os.pipe()
        finished = threading.Event()
        threading.Thread(target=self._feed, args=(name, writer, finished), daemon=True).start()
        try:
            yield reader
        finally:
            os.close(reader)
            finished.set()
            with self._changed:
                del self._positions[name]
                self._drop_used_segments()
                self._changed.notify_all()

    def _feed(self, name: str, writer: int, finished: threading.Event) -> None:
        position = 0
        try:
            while chunk := self._chunk_at(position, name, finished):
                position += os.write(writer, chunk)
        except BrokenPipeError:
            pass  # the command has ended
        except OSError as error:
            self.error = error
        if self.error and not finished.is_set():
            self._stop.set()
            finished.wait()
        os.close(writer)

    def _chunk_at(self, position: int, name: str, finished: threading.Event) -> bytes:
        if self._file_start is not None:
            return os.pread(self._source, _CHUNK, self._file_start + position)
        with self._changed:
            while position == self._size and not self._has_ended and not finished.is_set():
                if not self._is_reading:
                    self._is_reading = True
                    # Nothing waits for this thread, since the pipe may stay open and silent for ever.
                    threading.Thread(target=self._read_more, daemon=True).start()
                self._changed.wait()
            if position == self._size or finished.is_set():
                return b""
            self._positions[name] = position
            number, offset = divmod(position, _SEGMENT)
            return os.pread(self._segments[number].fileno(), _CHUNK, offset)

    def _read_more(self) -> None:
        chunk = b""
        try:
            wait_for([self._source], [], None)  # the descriptor may be one that does not block
            chunk = os.read(self._source, min(_CHUNK, _SEGMENT - self._size % _SEGMENT))
            with self._changed:
                self._store(chunk)
        except OSError as error:
            self.error, chunk = error, b""
        with self._changed:
            self._has_ended, self._is_reading = not chunk, False
            self._changed.notify_all()

    def _store(self, chunk: bytes) -> None:
        number = self._size // _SEGMENT
        if number not in self._segments:
            self._drop_used_segments()
            self._segments[number] = tempfile.TemporaryFile()  # noqa: SIM115
        self._segments[number].write(chunk)
        self._segments[number].flush()
        self._size += len(chunk)

    def _drop_used_segments(self) -> None:
        if len(self._segments) < 2:
            return
        needed = min(self._positions.values(), default=self._size) // _SEGMENT
        for number in [number for number in self._segments if number < needed]:
            self._segments.pop(number).close()
