"""Show how far long work is."""

import contextlib
import sys
import threading
import time
from collections.abc import Iterator


class ProgressLine:
    """One line on stderr that rewrites itself, for work that turns out long."""

    def __init__(self) -> None:
        self._next = time.monotonic() + 0.3
        self._length = 0
        self._drawing = threading.RLock()
        self._is_hidden = False

    def __enter__(self) -> "ProgressLine":
        return self

    def __exit__(self, *error: object) -> None:
        self.clear()

    def __call__(self, stage: str, done: int, total: int) -> None:
        with self._drawing:
            if self._is_hidden or (total and done == total):
                self.clear()
            elif sys.stderr.isatty() and (time.monotonic() >= self._next or done == 0):
                self._next = time.monotonic() + 0.1
                text = f"{stage}: {done:,} of {total:,}" if total else f"{stage}..."
                print("\r" + text.ljust(self._length), end="", file=sys.stderr, flush=True)
                self._length = len(text)

    def clear(self) -> None:
        with self._drawing:
            if self._length:
                print("\r" + " " * self._length + "\r", end="", file=sys.stderr, flush=True)
                self._length = 0

    @contextlib.contextmanager
    def hidden(self) -> Iterator[None]:
        """Leave the line to a prompt, while other threads work on."""
        self._is_hidden = True
        self.clear()
        try:
            yield
        finally:
            self._is_hidden = False
