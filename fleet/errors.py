"""Errors that end a run. A single host's failure is a Finding instead."""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from difflib import get_close_matches


class FleetError(Exception):
    """What is wrong and what to do. Exit code 2 promises that nothing was done."""

    def __init__(self, message: str, fix: str = "", exit_code: int = 2) -> None:
        super().__init__(message)
        self.message = message
        self.fix = fix
        self.exit_code = exit_code


@contextlib.contextmanager
def after_changes(has_changed: Callable[[], bool] = lambda: True) -> Iterator[None]:
    """An error in this block exits with 1, since 2 would promise that nothing was done."""
    try:
        yield
    except FleetError as error:
        if has_changed():
            error.exit_code = 1
        raise


def nearest(word: str, known: Iterable[str], cutoff: float = 0.6) -> str | None:
    return next(iter(get_close_matches(word, list(known), n=1, cutoff=cutoff)), None)


def suggest(word: str, known: Iterable[str], otherwise: str) -> str:
    match = nearest(word, known)
    return f"Did you mean {match}?" if match else otherwise
