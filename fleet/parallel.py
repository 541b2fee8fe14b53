"""Do one job for many items at once, in threads."""

import contextlib
import resource
import threading
from collections.abc import Callable, Sequence
from typing import TypeVar

from fleet.event import Event

T = TypeVar("T")

_FILES_PER_JOB = 10
_FILES_KEPT_FREE = 40


def in_parallel(job: Callable[[T], object], items: Sequence[T], width: int, stop: Event) -> None:
    """Start the jobs in order, `width` at a time, until all are done or `stop` is set.

    An exception or Ctrl-C sets `stop`, and is raised here once the jobs under way have ended.
    """
    waiting = iter(items)
    errors: list[BaseException] = []
    workers = threading.Semaphore(0)

    def work() -> None:
        try:
            for item in waiting:
                if stop.is_set():
                    break
                job(item)
        except BaseException as error:
            errors.append(error)
            stop.set()
        finally:
            workers.release()

    running = 0
    try:
        for _ in range(min(len(items), _jobs_that_fit(width))):
            threading.Thread(target=work, daemon=True).start()
            running += 1
        while running:
            # With a timeout, since a signal that another thread receives would not wake this one.
            running -= workers.acquire(timeout=0.2)
    except KeyboardInterrupt:
        stop.set()
        for _ in range(running):
            workers.acquire()
        raise
    if errors:
        raise errors[0]


def _jobs_that_fit(wanted: int) -> int:
    """How many of `wanted` jobs the limit on open files allows, once it is raised as far as it goes."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    higher = 10240 if hard == resource.RLIM_INFINITY else min(hard, 10240)  # macOS refuses more
    if 0 <= soft < higher:
        with contextlib.suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (higher, hard))
            soft = higher
    if soft == resource.RLIM_INFINITY:
        return wanted
    return max(1, min(wanted, (soft - _FILES_KEPT_FREE) // _FILES_PER_JOB))
