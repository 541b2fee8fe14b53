"""Print findings and errors, the same way for every command."""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

from fleet.causes import NO_ANSWER, Cause
from fleet.cli.output import count, note, paint, safe, wrapped
from fleet.cli.pasting import ready_to_paste, with_inventory
from fleet.errors import FleetError
from fleet.findings import Finding, Fix
from fleet.inventory.model import InventoryError, Problem
from fleet.inventory.ranges import fold
from fleet.results import HostResult

T = TypeVar("T")

_VARIANTS_SHOWN = 6
_NAMES_SHOWN = 200  # characters
_PROBLEMS_SHOWN = 100


def named(names: Sequence[str]) -> str:
    """Folded, and cut short where that is still long."""
    folded = fold(names)
    return (
        folded
        if len(folded) <= _NAMES_SHOWN
        else f"{folded[:_NAMES_SHOWN].rpartition(',')[0]},... ({count(len(names), 'host')})"
    )


def needing_attention(results: Sequence[HostResult]) -> list[HostResult]:
    """The hosts with findings, less those of an optional host that is only asleep."""
    troubled = []
    for result in results:
        findings = [f for f in result.findings if f.severity == "fail" or f.cause not in NO_ANSWER]
        if findings:
            troubled.append(HostResult(result.name, findings))
    return troubled


def explain_findings(results: Sequence[HostResult], in_full: Sequence[Cause] = ()) -> None:
    """One explanation for each cause, whatever the number of hosts. Causes `in_full` list every variant."""
    groups: dict[tuple[str, Cause], list[tuple[str, Finding]]] = {}
    for result in results:
        for finding in result.findings:
            groups.setdefault((finding.severity, finding.cause), []).append((result.name, finding))
    for (severity, cause), members in sorted(groups.items(), key=lambda item: item[0][0]):
        names = list(dict.fromkeys(name for name, _ in members))
        print(f"\n{paint(cause, severity)}  {paint(safe(named(names)), 'bold')}")
        details = ((finding.detail, name) for name, finding in members)
        for detail, hosts in _variants(details, cause in in_full):
            print(wrapped(detail if hosts == names else f"{named(hosts)}: {detail}", "  "))
        fixes = ((ready_to_paste(finding.fix), name) for name, finding in members if finding.fix)
        for fix, hosts in _variants(fixes, cause in in_full):
            _print_fix("Fix:" if hosts == names else f"Fix for {named(hosts)}:", fix, fold(hosts))


def _print_fix(label: str, fix: Fix, selector: str) -> None:
    """The command gets a line to itself when wrapping would break it."""
    text = wrapped(f"{label} {fix.text_for(selector)}", "  ")
    if "\n" in text and fix.command:
        heading = f"{label} {fix.advice}:" if fix.advice else label
        text = wrapped(heading, "  ") + "\n    " + safe(fix.command_for(selector))
    print(text)


def _variants(pairs: Iterable[tuple[T, str]], in_full: bool) -> Iterator[tuple[T, list[str]]]:
    """Each distinct value with its hosts. Where there are many, a last line stands for the rest."""
    variants: dict[T, dict[str, None]] = {}
    for value, name in pairs:
        variants.setdefault(value, {})[name] = None
    shown = len(variants) if in_full or len(variants) <= _VARIANTS_SHOWN else _VARIANTS_SHOWN - 1
    for value in list(variants)[:shown]:
        yield value, list(variants[value])
    if shown < len(variants):
        print(f"  ... and {len(variants) - shown} more; --json has them all.")


def tally(results: Sequence[HostResult], hubs: int = 0) -> str:
    counts: Counter[str] = Counter(result.status for result in results)
    words = {"ok": "ok", "warn": "with warnings", "fail": "failed"}
    parts = [count(number, noun) for number, noun in ((len(results) - hubs, "host"), (hubs, "hub")) if number]
    return f"{' and '.join(parts) or '0 hosts'}: " + ", ".join(
        f"{counts[key]:,} {word}" for key, word in words.items() if counts[key]
    )


def explain_notices(notices: Iterable[str]) -> None:
    for notice in notices:
        note(f"Note: {with_inventory(notice)}")


def explain_problems(path: Path, problems: Sequence[Problem]) -> None:
    for problem in problems[:_PROBLEMS_SHOWN]:
        note(f"{path}: {problem.where}: {'' if problem.fatal else 'warning: '}{problem.what}.")
        print(wrapped(problem.fix, "  ", sys.stderr), file=sys.stderr)
    if len(problems) > _PROBLEMS_SHOWN:
        note(f"... and {len(problems) - _PROBLEMS_SHOWN:,} more.")


def explain_error(error: FleetError) -> None:
    if isinstance(error, InventoryError):
        explain_problems(error.path, error.problems)
    text = wrapped(f"error: {error.message}", stream=sys.stderr)
    print(paint("error:", "fail", sys.stderr) + text.removeprefix("error:"), file=sys.stderr)
    if error.fix:
        print(wrapped(with_inventory(error.fix), "  ", sys.stderr), file=sys.stderr)
