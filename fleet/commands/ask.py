"""`fleet ask`: one question to each host's own agent."""

import os
import tempfile
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from fleet.causes import Cause
from fleet.commands.check.command import check
from fleet.errors import FleetError
from fleet.event import Event
from fleet.findings import Finding, Fix, fleet_fix, warning
from fleet.hermes import oneshot
from fleet.inventory.model import Host
from fleet.launcher.vouching import READ_ONLY
from fleet.log.scrub import without_secrets
from fleet.parallel import in_parallel
from fleet.plugin.asking import NOTES, Notes
from fleet.plugin.profile import FleetProfile
from fleet.processes import run_process
from fleet.progress import OnProgress, Stage, no_progress
from fleet.results import HostResult, Outcome
from fleet.ssh.login import DEFAULT_TIMEOUT
from fleet.workspace import Workspace

PROMPT_LIMIT = 100_000
AGENTS_AT_ONCE = 4
AGENT_SECONDS = 300
_OUTPUT_LIMIT = 1 << 20
_UNGUARDED = Finding(
    Cause.PROFILE_DRIFT,
    "Keeping the agent to reading takes fleet's plugin, which this profile did not load. Nothing ran.",
    fleet_fix("", "sync"),
)


@dataclass(slots=True)
class AskResult(HostResult):
    """One agent's answer, and the conversation that it belongs to."""

    answer: str | None = None
    session: str | None = None


@dataclass(frozen=True, slots=True)
class Question:
    """What to ask, and what each agent is allowed."""

    prompt: str
    deadline: float
    allow_changes: bool = False


def ask(
    workspace: Workspace,
    hosts: Sequence[Host],
    question: Question,
    stop: Event,
    *,
    parallel: int,
    on_progress: OnProgress = no_progress,
    on_result: Callable[[AskResult], object] = lambda result: None,
) -> Outcome[AskResult]:
    if not question.prompt.strip() or len(os.fsencode(question.prompt)) > PROMPT_LIMIT:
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
        _ask_agent(workspace.home.profile(result.name), result, question, stop)
        on_result(result)
        asking.advance()

    in_parallel(ask_one, ready, parallel, stop)
    return Outcome(list(results.values()))


def _ask_agent(folder: Path, result: AskResult, question: Question, stop: Event) -> None:
    environment = oneshot.question_environment()
    if not question.allow_changes:
        if FleetProfile.at(folder) is None:
            result.findings.append(_UNGUARDED)
            return
        environment[READ_ONLY] = "1"
    command = oneshot.question_command(result.name, question.prompt)
    with (
        tempfile.TemporaryFile() as out,
        tempfile.TemporaryFile() as err,
        tempfile.NamedTemporaryFile() as noted,
    ):
        environment[NOTES] = noted.name
        exit_code = run_process(command, stop, question.deadline, out, err, environment)
        stdout, stderr, notes = _end_of(out), _end_of(err), Notes.from_bytes(noted.read())
    result.session = oneshot.session_id(stderr) or notes.session or None
    if notes.refused:
        result.findings.append(_refusal(folder, notes.refused, question))
    if exit_code is None:
        detail = f"The agent gave no answer in {question.deadline:g} s."
        result.findings.append(Finding(Cause.TIMEOUT, detail, Fix("Allow more time with --timeout.")))
    elif exit_code or not (answer := oneshot.final_answer(folder, result.session, stdout)):
        result.findings.append(oneshot.failure(folder, stdout, stderr))
    elif notes.has_loaded or question.allow_changes:
        result.answer = answer
    else:
        result.findings.append(_UNGUARDED)


def _refusal(folder: Path, refused: list[str], question: Question) -> Finding:
    what = without_secrets("; ".join(dict.fromkeys(refused)), [folder])
    profile = FleetProfile.at(folder)
    if profile and profile.destination.read_only:
        fix = Fix("The inventory has read_only here. To let a command through, add it to allow_commands.")
    elif question.allow_changes or (profile and profile.is_hub):
        fix = fleet_fix("Approve it yourself", "chat")
    else:
        fix = Fix("Ask again with --allow-changes, or approve it yourself in `fleet chat`.")
    return warning(
        Cause.CHANGE_REFUSED, f"The agent was not allowed to run: {textwrap.shorten(what, 300)}", fix
    )


def _end_of(file: IO[bytes]) -> str:
    file.seek(max(0, file.seek(0, os.SEEK_END) - _OUTPUT_LIMIT))
    return file.read().decode(errors="replace")
