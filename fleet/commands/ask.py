"""`fleet ask`: one question to each host's own agent."""

import os
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from typing import IO

from fleet.causes import Cause
from fleet.commands.check.command import check
from fleet.errors import FleetError
from fleet.event import Event
from fleet.findings import Finding, Fix
from fleet.hermes import oneshot
from fleet.inventory.model import Host
from fleet.parallel import in_parallel
from fleet.processes import run_process
from fleet.progress import OnProgress, Stage, no_progress
from fleet.results import HostResult, Outcome
from fleet.ssh.masters import DEFAULT_TIMEOUT
from fleet.workspace import Workspace

PROMPT_LIMIT = 100_000
_OUTPUT_LIMIT = 1 << 20


@dataclass(slots=True)
class AskResult(HostResult):
    """One agent's answer, and the conversation that it belongs to."""

    answer: str | None = None
    session: str | None = None


def ask(
    workspace: Workspace,
    hosts: Sequence[Host],
    prompt: str,
    *,
    parallel: int,
    deadline: float,
    on_progress: OnProgress = no_progress,
) -> Outcome[AskResult]:
    if not prompt.strip() or len(os.fsencode(prompt)) > PROMPT_LIMIT:
        fix = 'For example: fleet ask nas "Which disks are over 80%?"'
        raise FleetError(f"The question must have 1 to {PROMPT_LIMIT:,} bytes.", fix)
    oneshot.hermes_program()
    checking = Stage(on_progress, "Checking", len(hosts))
    checked = check(
        workspace, hosts, DEFAULT_TIMEOUT, reuse=True, on_result=lambda _: checking.advance()
    ).hosts
    results = {host.name: AskResult(host.name, host.findings) for host in checked}
    ready = [results[host.name] for host in checked if host.hermes_may_start]
    asking = Stage(on_progress, "Asking", len(ready))

    def ask_one(result: AskResult) -> None:
        _ask_agent(workspace, result, prompt, deadline, stop)
        asking.advance()

    with Event() as stop:
        in_parallel(ask_one, ready, parallel, stop)
    return Outcome(list(results.values()))


def _ask_agent(workspace: Workspace, result: AskResult, prompt: str, deadline: float, stop: Event) -> None:
    folder = workspace.home.profile(result.name)
    command = oneshot.question_command(result.name, prompt)
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        exit_code = run_process(command, stop, deadline, out, err, oneshot.question_environment())
        stdout, stderr = _end_of(out), _end_of(err)
    if exit_code is None:
        detail = f"The agent gave no answer in {deadline:g} s."
        result.findings.append(Finding(Cause.TIMEOUT, detail, Fix("Allow more time with --timeout.")))
        return
    result.session = oneshot.session_id(stderr)
    if exit_code == 0 and (answer := oneshot.final_answer(folder, result.session, stdout)):
        result.answer = answer
    else:
        result.findings.append(oneshot.failure(folder, stdout, stderr))


def _end_of(file: IO[bytes]) -> str:
    file.seek(max(0, file.seek(0, os.SEEK_END) - _OUTPUT_LIMIT))
    return file.read().decode(errors="replace")
