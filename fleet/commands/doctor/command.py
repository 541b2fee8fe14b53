"""`fleet doctor`: judge each profile by its own files, and try each distinct endpoint once."""

import asyncio
import os
from collections.abc import Sequence
from dataclasses import dataclass

from fleet.causes import Cause
from fleet.commands.doctor.profile import Attempt, Profile, small_context
from fleet.commands.doctor.stale import stale_findings
from fleet.commands.doctor.through_hermes import Chat, run_chat
from fleet.commands.doctor.trial import Trial, Verdict, attempt
from fleet.errors import FleetError
from fleet.event import Event
from fleet.findings import Finding, Fix, from_error
from fleet.hermes.home import Home, managed_folder, read_config, read_env
from fleet.hermes.models.endpoints import Endpoint
from fleet.inventory.model import Host
from fleet.parallel import in_parallel
from fleet.profiles.plan import NOT_SYNCED
from fleet.profiles.wanted import Wanted
from fleet.progress import OnProgress, Stage, no_progress
from fleet.results import HostResult, Outcome

_TRIALS_AT_ONCE = 16
_CHATS_AT_ONCE = 4
_HOSTED_SECONDS = 60
# A server of one's own may have to load the model first, and Ollama gives up when the client does.
_SLOW_START_SECONDS = 300


@dataclass(slots=True)
class DoctorResult(HostResult):
    """The model that a profile uses, and what is wrong with its models and MCP servers."""

    model: str | None = None


def doctor(
    home: Home, hosts: Sequence[Host], timeout: float | None, on_progress: OnProgress = no_progress
) -> Outcome[DoctorResult]:
    managed = read_config(managed_folder()), read_env(managed_folder())
    shell, wanted = dict(os.environ), Wanted(home)
    results = [DoctorResult(host.name) for host in hosts]
    pending: list[tuple[DoctorResult, Attempt]] = []
    for host, result in zip(hosts, results, strict=True):
        wanted.shared(host.settings)  # a broken default profile ends the run; it is not this host's failure
        if not home.profile(host.name).is_dir():
            result.findings.append(NOT_SYNCED)
            continue
        try:
            pending += [(result, item) for item in _examine(Profile(home, host.name, shell, managed), result)]
            result.findings += stale_findings(wanted, host.settings, home.profile(host.name))
        except FleetError as error:
            result.findings.append(from_error(Cause.PROFILE_DRIFT, error))
    verdicts = _try_all([item for _, item in pending], timeout, on_progress)
    for result, item in pending:
        if finding := _finding(item, verdicts[item.way]):
            result.findings.append(_about(item.endpoint, finding))
    return Outcome(results)


def _examine(profile: Profile, result: DoctorResult) -> list[Attempt]:
    """Add what the files alone show to `result`, and give what is left to try."""
    found = [endpoint for endpoint in profile.endpoints if endpoint.model]
    if found and found[0].role == "model":
        result.model = f"{found[0].model} ({found[0].provider})"
    else:
        fix = Fix("Run `hermes model`, or set hermes.model in the inventory; then run", "fleet sync")
        result.findings.append(
            Finding(Cause.NO_MODEL, "The profile names no model, so chat will not start.", fix)
        )
    attempts = []
    for endpoint in found:
        outcome = profile.attempt(endpoint)
        if isinstance(outcome, Attempt):
            attempts.append(outcome)
        else:
            result.findings.append(_about(endpoint, outcome))
    result.findings += profile.server_findings()
    return attempts


def _try_all(
    attempts: list[Attempt], timeout: float | None, on_progress: OnProgress
) -> dict[Trial | Chat, Verdict]:
    ways = list(dict.fromkeys(item.way for item in attempts))
    own_servers = [
        item for item in attempts if item.endpoint.kind == "custom" or item.endpoint.provider == "lmstudio"
    ]
    may_load_a_model = {item.way for item in own_servers}
    unknown_context = {item.way for item in own_servers if item.endpoint.context_length is None}
    stage = Stage(on_progress, "Asking the models", len(ways))
    verdicts: dict[Trial | Chat, Verdict] = {}

    async def make_trial(trial: Trial, slots: asyncio.Semaphore) -> None:
        seconds = timeout or (_SLOW_START_SECONDS if trial in may_load_a_model else _HOSTED_SECONDS)
        async with slots:
            verdicts[trial] = await attempt(trial, seconds, ask_context=trial in unknown_context)
        stage.advance()

    async def make_trials() -> None:
        slots = asyncio.Semaphore(_TRIALS_AT_ONCE)
        await asyncio.gather(*(make_trial(way, slots) for way in ways if isinstance(way, Trial)))

    def hold_chat(chat: Chat) -> None:
        verdicts[chat] = Verdict(run_chat(chat, timeout or _SLOW_START_SECONDS, stop))
        stage.advance()

    asyncio.run(make_trials())
    with Event() as stop:
        in_parallel(hold_chat, [way for way in ways if isinstance(way, Chat)], _CHATS_AT_ONCE, stop)
    return verdicts


def _finding(item: Attempt, verdict: Verdict) -> Finding | None:
    finding = verdict.finding
    if finding is None:
        return small_context(item.endpoint.context_length or verdict.context_length)
    if finding.cause not in (Cause.PROVIDER_AUTH, Cause.SECRET_MISSING):
        return finding
    if isinstance(item.if_refused, Finding):
        return item.if_refused._replace(detail=finding.detail)
    if finding.fix and isinstance(item.way, Trial):
        return finding  # the provider said what is wrong, and it is not the key
    return finding._replace(fix=item.if_refused)


def _about(endpoint: Endpoint, finding: Finding) -> Finding:
    return finding._replace(
        detail=f"{endpoint.role.capitalize()} {endpoint.model} at {endpoint.provider}: {finding.detail}",
    )
