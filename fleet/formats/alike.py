"""Most values are the same in every profile. `repr` finds that out much faster than a walk through them."""

from collections.abc import Callable
from typing import Any

from fleet.trees import canonical

_KEPT = 1024


def same(first: Any, second: Any) -> bool:
    """Whether they are equal, whatever their key order. Unlike ==, it tells 1 from true."""
    if first is second:
        return True
    one, other = repr(first), repr(second)
    # Another order of keys leaves the length as it is.
    return one == other or (len(one) == len(other) and canonical(first) == canonical(second))


def once_for_each_value(function: Callable[[Any], str]) -> Callable[[Any], str]:
    """A cache that also takes lists and tables."""
    answers: dict[str, str] = {}

    def cached(value: Any) -> str:
        text = repr(value)
        if (answer := answers.get(text)) is None:
            if len(answers) >= _KEPT:
                answers.clear()
            answer = answers[text] = function(value)
        return answer

    return cached
