"""Print findings, errors and JSON, the same way for every command."""

import json
import shlex
import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NoReturn

import typer

from fleet.cli.output import count, note, paint, safe, wrapped
from fleet.errors import FleetError
from fleet.findings import HOSTS, Finding, Report
from fleet.inventory.model import InventoryError, Problem
from fleet.inventory.ranges import fold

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


def explain_findings(reports: Sequence[Report], in_full: Sequence[str] = ()) -> None:
    """One explanation for each cause, whatever the number of hosts. Causes `in_full` list every fix."""
    groups: dict[tuple[str, str], list[tuple[str, Finding]]] = {}
    for report in reports:
        for finding in report.findings:
            groups.setdefault((finding.severity, finding.cause), []).append((report.name, finding))
    for (severity, cause), members in sorted(groups.items(), key=lambda item: item[0][0]):
        names = list(dict.fromkeys(name for name, _ in members))
        print(f"\n{paint(cause, severity)}  {paint(safe(named(names)), 'bold')}")
        for detail, hosts in _variants((finding.detail, name) for name, finding in members):
            print(wrapped(detail if len(hosts) in (0, len(names)) else f"{named(hosts)}: {detail}", "  "))
        for fix, hosts in _variants(((f.fix, name) for name, f in members if f.fix), cause in in_full):
            whose = "" if len(hosts) in (0, len(names)) else f" for {named(hosts)}"
            _print_fix(f"Fix{whose}: " if hosts else "", fix.replace(HOSTS, shlex.quote(fold(hosts))))


def _print_fix(label: str, fix: str) -> None:
    """The command after the last colon keeps a line to itself when wrapping would break it."""
    advice, colon, command = fix.rpartition(": ")
    text = wrapped(label + fix, "  ")
    if "\n" in text and not fix.endswith("."):
        text = wrapped(label + advice + colon.strip(), "  ").rstrip() + "\n    " + safe(command)
    print(text)


def _variants(pairs: Iterable[tuple[str, str]], in_full: bool = False) -> list[tuple[str, list[str]]]:
    variants: dict[str, dict[str, None]] = {}
    for text, name in pairs:
        variants.setdefault(text, {})[name] = None
    listed = [(text, list(names)) for text, names in variants.items()]
    if len(listed) > _VARIANTS_SHOWN and not in_full:
        listed[_VARIANTS_SHOWN - 1 :] = [
            (f"... and {len(listed) - _VARIANTS_SHOWN + 1} more; --json has them all.", [])
        ]
    return listed


def tally(reports: Sequence[Report]) -> str:
    counts: Counter[str] = Counter(report.status for report in reports)
    words = {"ok": "ok", "warn": "with warnings", "fail": "failed"}
    return f"{count(len(reports), 'host')}: " + ", ".join(
        f"{counts[key]:,} {word}" for key, word in words.items() if counts[key]
    )


def print_json(reports: Sequence[Report], notices: Sequence[str] = ()) -> None:
    write = sys.stdout.write
    write('{"hosts": [')
    for index, report in enumerate(reports):
        findings = [
            {
                "cause": f.cause,
                "severity": f.severity,
                "detail": f.detail,
                "fix": f.fix.replace(HOSTS, report.name),
            }
            for f in report.findings
        ]
        captures = {key: value for key, value in report.facts.items() if hasattr(value, "texts")}
        record: dict[str, Any] = {"name": report.name, "status": report.status, "findings": findings}
        record |= {key: value for key, value in report.facts.items() if key not in captures}
        write(("," if index else "") + "\n" + json.dumps(record)[:-1])
        for key, capture in captures.items():  # piece by piece: one can hold 64 MB
            write(f', "{key}": "')
            sys.stdout.writelines(json.dumps(text)[1:-1] for text in capture.texts())
            write('"')
        write("}")
    write(f'\n], "notices": {json.dumps(list(notices))}}}\n')


def finish(
    reports: Sequence[Report], as_json: bool, notices: Sequence[str] = (), failed: bool = False
) -> NoReturn:
    """End a command whose text, if that was wanted, is already printed."""
    if as_json:
        print_json(reports, notices)
    else:
        for notice in notices:
            note(f"Note: {notice}")
    sys.stdout.flush()
    raise typer.Exit(int(failed or any(report.status == "fail" for report in reports)))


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
        print(wrapped(error.fix, "  ", sys.stderr), file=sys.stderr)
