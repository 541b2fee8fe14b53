"""`fleet doctor`: judge each profile by its own files, and try each distinct endpoint once."""

import asyncio
import json
import os
import shlex
import shutil
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from fleet import files
from fleet.causes import Cause
from fleet.commands.doctor.trial import TRANSPORTS, Trial, Verdict, attempt
from fleet.errors import FleetError
from fleet.findings import Finding, Fix, fleet_fix, warning
from fleet.hermes.home import ENV, Home, managed_folder, read_config, read_env
from fleet.hermes.models.endpoints import REFERENCE, Endpoint, endpoints, expanded
from fleet.hermes.models.logins import has_login, has_mcp_login
from fleet.hermes.models.providers import MINIMUM_CONTEXT
from fleet.inventory.model import Host
from fleet.progress import OnProgress, Stage, no_progress
from fleet.results import HostResult, Outcome
from fleet.trees import Tree, merged, scalars, table

_AT_ONCE = 16


@dataclass(slots=True)
class DoctorResult(HostResult):
    """The model that a profile uses, and what is wrong with its models and MCP servers."""

    model: str | None = None


@dataclass(slots=True)
class _ProfileTrials:
    """One profile's result so far, and the requests that will complete it."""

    result: DoctorResult
    trials: list[tuple[Endpoint, Trial, str]] = field(default_factory=list)  # with the key's variable


def doctor(
    home: Home, hosts: Sequence[Host], timeout: float, on_progress: OnProgress = no_progress
) -> Outcome[DoctorResult]:
    managed = read_config(managed_folder()), read_env(managed_folder())
    shell = dict(os.environ)
    profiles = [_examine(home, host.name, shell, *managed) for host in hosts]
    asks_context: dict[Trial, bool] = {}
    for endpoint, trial, _ in (item for profile in profiles for item in profile.trials):
        unknown = endpoint.kind == "custom" and endpoint.context_length is None
        asks_context[trial] = asks_context.get(trial, False) or unknown
    verdicts = asyncio.run(_attempt_all(asks_context, timeout, on_progress))
    for profile in profiles:
        for endpoint, trial, variable in profile.trials:
            verdict = verdicts[trial]
            finding = verdict.finding or _small_context(endpoint.context_length or verdict.context_length)
            if finding and finding.cause is Cause.PROVIDER_AUTH and not finding.fix:
                finding = replace(finding, fix=_key_fix(home, variable))
            if finding:
                profile.result.findings.append(_about(endpoint, finding))
    return Outcome([profile.result for profile in profiles])


async def _attempt_all(
    asks_context: dict[Trial, bool], timeout: float, on_progress: OnProgress
) -> dict[Trial, Verdict]:
    slots = asyncio.Semaphore(_AT_ONCE)
    stage = Stage(on_progress, "Asking the models", len(asks_context))

    async def one(trial: Trial) -> tuple[Trial, Verdict]:
        async with slots:
            verdict = await attempt(trial, timeout, ask_context=asks_context[trial])
        stage.advance()
        return trial, verdict

    return dict(await asyncio.gather(*map(one, asks_context)))


def _examine(
    home: Home, name: str, shell: dict[str, str], managed_config: Tree, managed_env: dict[str, str]
) -> _ProfileTrials:
    folder, profile = home.profile(name), _ProfileTrials(DoctorResult(name))
    findings = profile.result.findings
    if not folder.is_dir():
        findings.append(
            Finding(
                Cause.PROFILE_MISSING, "There is no Hermes profile for this host yet.", fleet_fix("", "sync")
            )
        )
        return profile
    try:
        env = shell | read_env(folder) | managed_env
        config = expanded(merged(read_config(folder), managed_config), env)
    except FleetError as error:
        findings.append(Finding(Cause.PROFILE_DRIFT, error.message, Fix(error.fix)))
        return profile
    found = endpoints(config, env)
    if found and found[0].role == "model" and found[0].model:
        profile.result.model = f"{found[0].model} ({found[0].provider})"
    else:
        fix = Fix("Run `hermes model`, or set hermes.model in the inventory; then run", "fleet sync")
        findings.append(Finding(Cause.NO_MODEL, "The profile names no model, so chat will not start.", fix))
    for endpoint in (endpoint for endpoint in found if endpoint.model):
        variable = next((name for name in endpoint.key_names if env.get(name, "").strip()), "")
        key = (
            env[variable]
            if variable and not (endpoint.inline_key and endpoint.role != "model")
            else endpoint.inline_key
        )
        if obstacle := _obstacle(home, folder, endpoint, key.strip()) or _small_context(
            endpoint.context_length
        ):
            findings.append(_about(endpoint, obstacle))
        else:
            source = variable or next((name for name, value in env.items() if key and value == key), "")
            profile.trials.append((endpoint, _trial(endpoint, key.strip()), source))
    findings += _server_findings(folder, config, env)
    return profile


def _obstacle(home: Home, folder: Path, endpoint: Endpoint, key: str) -> Finding | None:
    """Why no request can be made."""
    logged_in = has_login(folder, endpoint.provider) or has_login(folder, f"custom:{endpoint.provider}")
    login = Fix(command=f"hermes -p {folder.name} auth add {shlex.quote(endpoint.provider)}")
    by_chat = fleet_fix("Try it in a chat", "ask", "hello")
    if endpoint.entry.get("enabled") is False:
        return Finding(
            Cause.NO_MODEL, "The provider has enabled: false.", Fix("Enable it, or choose another.")
        )
    if endpoint.kind == "unknown":
        return warning(
            Cause.NOT_TESTED,
            "fleet does not know this provider, and the profile does not define it.",
            by_chat,
        )
    if endpoint.kind == "oauth" and not logged_in:
        shared = (
            " Some versions of Hermes use the default profile's."
            if has_login(home.root, endpoint.provider)
            else ""
        )
        return warning(Cause.LOGIN_NEEDED, f"The profile has no login of its own.{shared}", login)
    if endpoint.kind == "oauth" or (not key and (logged_in or endpoint.entry.get("key_cmd"))):
        return warning(
            Cause.NOT_TESTED,
            "Hermes holds or fetches this credential itself, and fleet leaves it alone.",
            by_chat,
        )
    unset = REFERENCE.findall(
        " ".join(map(str, (key, endpoint.url, *table(endpoint.entry.get("extra_headers")).values())))
    )
    if unset or (endpoint.needs_key and not key):
        if not unset and has_login(home.root, endpoint.provider):
            return warning(
                Cause.LOGIN_NEEDED,
                "The profile has no key or login of its own; the default profile has a login.",
                login,
            )
        return _unset(home, unset[0] if unset else endpoint.key_names[0])
    if not endpoint.url or endpoint.transport not in TRANSPORTS:
        return warning(Cause.NOT_TESTED, "fleet cannot call this kind of provider.", by_chat)
    return None


def _unset(home: Home, variable: str) -> Finding:
    fix = Fix(f"Add {variable}=... to {files.tilde(home.root / ENV)}, then run", "fleet sync")
    return Finding(Cause.SECRET_MISSING, f"{variable} is not set in the profile.", fix)


def _key_fix(home: Home, variable: str) -> Fix:
    if variable and not variable.startswith("FLEET_"):
        return Fix(f"Put a valid key in {variable} in {files.tilde(home.root / ENV)}, then run", "fleet sync")
    return Fix(
        "Give the provider a valid key (key_env, or api_key in the default profile), then run", "fleet sync"
    )


def _small_context(length: int | None) -> Finding | None:
    if length is None or length >= MINIMUM_CONTEXT:
        return None
    detail = f"The context is {length:,} tokens, and Hermes refuses less than {MINIMUM_CONTEXT:,}."
    return Finding(
        Cause.CONTEXT_TOO_SMALL,
        detail,
        Fix("Raise context_length, in the server too, or choose another model."),
    )


def _about(endpoint: Endpoint, finding: Finding) -> Finding:
    return replace(
        finding,
        detail=f"{endpoint.role.capitalize()} {endpoint.model} at {endpoint.provider}: {finding.detail}",
    )


def _trial(endpoint: Endpoint, key: str) -> Trial:
    entry = endpoint.entry
    headers = tuple(
        sorted((str(name), str(value)) for name, value in table(entry.get("extra_headers")).items())
    )
    verify = entry.get("ssl_verify") is not False and (str(entry.get("ssl_ca_cert") or "") or True)
    body = json.dumps(table(entry.get("extra_body")), default=str)
    return Trial(endpoint.url, endpoint.transport, endpoint.model, key, headers, body, verify)


def _server_findings(folder: Path, config: Tree, env: Mapping[str, str]) -> Iterator[Finding]:
    for name, server in table(config.get("mcp_servers")).items():
        if not table(server) or server.get("enabled") is False:
            continue
        about = f"MCP server {name}:"
        command = str(server.get("command") or "")
        if unset := [ref for _, value in scalars(server) for ref in REFERENCE.findall(str(value))]:
            finding = _unset(Home(folder.parent.parent), unset[0])
            yield replace(finding, detail=f"{about} {finding.detail}")
        elif server.get("auth") == "oauth" and not has_mcp_login(folder, str(name)):
            yield warning(
                Cause.LOGIN_NEEDED,
                f"{about} the profile has not logged in yet.",
                Fix(command=f"hermes -p {folder.name} mcp login {shlex.quote(str(name))}"),
            )
        elif command and not shutil.which(
            os.path.expanduser(command), path=table(server.get("env")).get("PATH", env.get("PATH"))
        ):
            yield warning(
                Cause.NOT_TESTED,
                f"{about} {command} is not on this machine's PATH, where it must run.",
                Fix("Install it, or give its full path."),
            )
        else:
            yield warning(
                Cause.NOT_TESTED,
                f"{about} its settings are whole, but fleet does not call it.",
                Fix(command=f"hermes -p {folder.name} mcp test {shlex.quote(str(name))}"),
            )
