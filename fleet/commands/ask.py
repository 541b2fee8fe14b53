"""`fleet ask`: one question to each host's own agent."""

import asyncio
import re
import tempfile
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import IO

from fleet.causes import Cause
from fleet.commands.check.hosts import check_hosts
from fleet.commands.check.profiles import Profiles
from fleet.errors import FleetError
from fleet.findings import Finding, Fix, Report, fleet_fix
from fleet.hermes import oneshot
from fleet.hermes.home import read_env
from fleet.hermes.models.provider_errors import refusal
from fleet.hermes.secrets import scrubbed
from fleet.inventory.model import Host
from fleet.processes import affordable, run_process, together
from fleet.ssh.connections import DEFAULT_TIMEOUT
from fleet.workspace import Workspace

PROMPT_LIMIT = 100_000
_OUTPUT_LIMIT = 1 << 20
_DOCTOR = fleet_fix("Find the cause", "doctor")


async def ask(
    workspace: Workspace,
    hosts: Sequence[Host],
    prompt: str,
    parallel: int,
    deadline: float,
    on_report: Callable[[Report], object],
) -> list[Report]:
    if not prompt.strip() or len(prompt.encode(errors="replace")) > PROMPT_LIMIT:
        raise FleetError(
            f"The question must have 1 to {PROMPT_LIMIT:,} bytes.",
            'For example: fleet ask nas "Which disks are over 80%?"',
        )
    oneshot.hermes_program()
    profiles = Profiles(workspace, hosts)
    checked = await check_hosts(workspace, hosts, profiles, DEFAULT_TIMEOUT, reuse=True)
    slots = asyncio.Semaphore(affordable(parallel))

    async def one(check: Report) -> Report:
        report = Report(check.name, check.findings, {"answer": None, "session": None})
        # Hermes exits 0 even when SSH does not work, so only a host that passed may be asked.
        if check.status != "fail" and check.facts["connection"] and check.facts["hostname"]:
            async with slots:
                await _ask_one(workspace, report, prompt, deadline)
        on_report(report)
        return report

    return await together(map(one, checked))


async def _ask_one(workspace: Workspace, report: Report, prompt: str, deadline: float) -> None:
    folder = workspace.home.profile(report.name)
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        try:
            async with asyncio.timeout(deadline):
                exit_code = await run_process(
                    oneshot.question_command(report.name, prompt), out, err, oneshot.question_environment()
                )
        except TimeoutError:
            detail = (
                f"The agent gave no answer in {deadline:g} s. A command that it started may still be running."
            )
            report.findings.append(Finding(Cause.TIMEOUT, detail, Fix("Allow more time with --timeout.")))
            return
        stdout, stderr = _ending(out), _ending(err)
    session = report.facts["session"] = oneshot.session_id(stderr)
    if exit_code == 0 and (answer := oneshot.final_answer(folder, session, stdout)):
        report.facts["answer"] = answer
        return
    said = re.sub(r"(?m)^session_id: .*|^ *⚠ tirith.*", "", f"{stdout}\n{stderr}")
    secrets = [
        value
        for name, value in read_env(folder).items()
        if len(value) >= 8 and not name.startswith("TERMINAL_")
    ]
    report.findings.append(_failure(" ".join(scrubbed(said, *secrets).split())))


def _ending(file: IO[bytes]) -> str:
    file.seek(max(0, file.seek(0, 2) - _OUTPUT_LIMIT))
    return file.read().decode(errors="replace")


def _failure(said: str) -> Finding:
    detail = f"Hermes failed: {textwrap.shorten(said, 300, placeholder=' ...') or 'it gave no answer.'}"
    if status := re.search(r"(?:HTTP|Error code:?|status(?: code)?:?) ?([45]\d\d)\b", said):
        return replace(refusal(int(status[1]), said, detail, _DOCTOR), severity="fail")
    for pattern, cause in (
        (r"isn't configured|No inference provider|no provider", Cause.NO_MODEL),
        (r"credentials|API key", Cause.SECRET_MISSING),
        (r"context (window|length)", Cause.CONTEXT_TOO_SMALL),
        (r"Connection error|timed out|unreachable", Cause.PROVIDER_UNREACHABLE),
    ):
        if re.search(pattern, said, re.IGNORECASE):
            return Finding(cause, detail, _DOCTOR)
    return Finding(Cause.HERMES_ERROR, detail, _DOCTOR)
