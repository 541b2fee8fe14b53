"""End a command: its JSON or its notices, and its exit code."""

import dataclasses
import json
import sys
from typing import Any, NoReturn

import typer

from fleet.cli.explain import explain_findings, explain_notices, needing_attention, tally
from fleet.cli.pasting import ready_to_paste, with_inventory
from fleet.commands.capture import Capture
from fleet.findings import Finding
from fleet.results import WHEN_SET, HostResult, Outcome


def finish(
    outcome: Outcome[Any], as_json: bool, exit_code: int | None = None, quiet: bool = False
) -> NoReturn:
    """The full text for people, if that was wanted, is already printed."""
    if as_json:
        _print_json(outcome)
    elif not quiet or _print_what_needs_attention(outcome):
        explain_notices(outcome.notices)
    sys.stdout.flush()
    raise typer.Exit(exit_code or int(any(result.status == "fail" for result in outcome.hosts)))


def _print_what_needs_attention(outcome: Outcome[Any]) -> bool:
    """Whether there was anything."""
    troubled = needing_attention(outcome.hosts)
    if troubled:
        explain_findings(troubled)
        print(f"\n{tally(outcome.hosts)}")
    return bool(troubled)


def _print_json(outcome: Outcome[Any]) -> None:
    sys.stdout.write('{"hosts": [')
    for index, result in enumerate(outcome.hosts):
        sys.stdout.write(",\n" if index else "\n")
        _print_result(result)
    sys.stdout.write(f'\n], "notices": {json.dumps(list(map(with_inventory, outcome.notices)))}}}\n')


def _print_result(result: HostResult) -> None:
    findings = [_as_json(finding, result.name) for finding in result.findings]
    record: dict[str, Any] = {"name": result.name, "status": result.status, "findings": findings}
    captures = {}
    for field in dataclasses.fields(result):
        value = getattr(result, field.name)
        if isinstance(value, Capture):
            captures[field.name] = value
        elif value is not None or field.metadata != WHEN_SET:
            record.setdefault(field.name, value)
    sys.stdout.write(json.dumps(record, default=dataclasses.asdict).removesuffix("}"))
    for name, capture in captures.items():  # piece by piece: one can hold 64 MB
        sys.stdout.write(f', "{name}": "')
        sys.stdout.writelines(json.dumps(text)[1:-1] for text in capture.texts())
        sys.stdout.write('"')
    sys.stdout.write("}")


def _as_json(finding: Finding, host: str) -> dict[str, str | None]:
    fix = ready_to_paste(finding.fix)
    return {
        "cause": finding.cause,
        "severity": finding.severity,
        "detail": finding.detail,
        "fix": fix.text_for(host),
        "command": fix.command_for(host) or None,
    }
