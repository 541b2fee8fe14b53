"""Decide each key from three values: wanted, last written and on disk."""

from dataclasses import dataclass, field
from typing import Any

from fleet.profiles.record import Written, digest
from fleet.profiles.wanted import Want, Wants
from fleet.trees import MISSING, KeyPath, Tree, lookup, with_value


@dataclass(slots=True)
class Merge:
    """The merged values, and what was decided for each key."""

    result: Tree
    written: Written = field(default_factory=dict)
    replaced: Written = field(default_factory=dict)  # the digests of what the changes overwrite
    changes: dict[KeyPath, tuple[Any, Any]] = field(default_factory=dict)
    kept: list[KeyPath] = field(default_factory=list)
    conflicts: list[KeyPath] = field(default_factory=list)

    def change(self, key: KeyPath, old: Any, new: Any) -> None:
        self.result = with_value(self.result, key, new)
        self.changes[key] = (old, new)
        if old is not MISSING:
            self.replaced[key] = (digest(old),)


def merge(actual: Tree, wants: Wants, written: Written, force: bool, taken: frozenset[KeyPath]) -> Merge:
    """The keys in `taken` get the wanted value whatever they hold."""
    outcome = Merge(actual)
    for key, last in written.items():
        if key not in wants and (value := lookup(actual, key)) is not MISSING and digest(value) in last:
            outcome.change(key, value, MISSING)
    for key, want in wants.items():
        merge_key(outcome, key, want, written.get(key, ()), force, key in taken)
    return outcome


def merge_key(
    outcome: Merge, key: KeyPath, want: Want, last: tuple[str, ...], force: bool, taken: bool
) -> None:
    if last:
        outcome.written[key] = last
    if want.value is MISSING:
        return
    value, blocked = _on_disk(outcome.result, key)
    wanted, found = digest(want.value), "" if value is MISSING else digest(value)
    if not blocked and (found == wanted or (want.value == {} and isinstance(value, dict))):
        outcome.written[key] = (wanted,)
        return
    # Hermes's own templates hold "" for what is not set.
    unset = value is MISSING or value is None or (value == "" and not last)
    if not (unset or taken or (found in last and not blocked)):
        if not (last or want.explicit):
            return  # the user's own value beats a default
        unchanged = wanted in last or want.yields
        if not force or (unchanged and not want.explicit):
            (outcome.kept if unchanged else outcome.conflicts).append(key)
            return
    outcome.change(key, value, want.value)
    outcome.written[key] = (wanted,)


def _on_disk(tree: Any, key: KeyPath) -> tuple[Any, bool]:
    """The key's value, or the value that stands where a table above it should be, and whether it is that."""
    for part in key:
        if not isinstance(tree, dict):
            return tree, True
        if part not in tree:
            return MISSING, False
        tree = tree[part]
    return tree, False
