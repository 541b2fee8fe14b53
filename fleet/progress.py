"""How long work tells its caller how far it is."""

import threading
from collections.abc import Callable

# Told the stage's name, how many items are done, and how many there are.
OnProgress = Callable[[str, int, int], object]


def no_progress(stage: str, done: int, total: int) -> None:
    pass


class Stage:
    """Counts the finished items of one stage of work, from any thread."""

    def __init__(self, on_progress: OnProgress, name: str, total: int) -> None:
        self._on_progress = on_progress
        self._name = name
        self._total = total
        self._done = 0
        self._lock = threading.Lock()
        if total:
            on_progress(name, 0, total)

    def advance(self) -> None:
        with self._lock:
            self._done += 1
            self._on_progress(self._name, self._done, self._total)
