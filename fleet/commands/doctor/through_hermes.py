"""One short chat through the installed Hermes, for a provider or a credential that only Hermes can use."""

import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from fleet import files
from fleet.causes import Cause
from fleet.event import Event
from fleet.findings import Finding, Fix, warning
from fleet.formats import env_file
from fleet.formats.yaml_write import render
from fleet.hermes import oneshot
from fleet.hermes.home import CONFIG, ENV, managed_folder, read_config
from fleet.hermes.models.endpoints import Endpoint
from fleet.hermes.target import ENV_NAMES
from fleet.hermes.toolsets import DISABLED
from fleet.processes import run_process
from fleet.trees import Tree, merged, table, with_value

# The to-do list lives in the chat's memory, so its tool touches nothing.
_TOOLSET = "todo"
_PROMPT = "This is a test of tool calling. Call your todo tool once, with no arguments. Then answer: ready"
_MAIN_MODEL_ONLY = {"base_url": "", "api_key": "", "api_mode": "", "key_env": "", "context_length": None}


@dataclass(frozen=True, slots=True)
class Chat:
    """Chats with equal settings are held once for the whole fleet, in the first profile that has them."""

    settings: str = field(repr=False)
    folder: Path = field(compare=False)
    overrides: Tree = field(compare=False, repr=False)


def overrides_for(endpoint: Endpoint, config: Tree) -> Tree:
    """Settings under which Hermes talks to this one model, and to no fallback, MCP server or host."""
    overrides: Tree = {
        "fallback_providers": [],
        "fallback_model": [],
        "mcp_servers": {name: {"enabled": False} for name in table(config.get("mcp_servers"))},
        "terminal": {"backend": "ssh", "ssh_host": ""},
        "agent": {"api_max_retries": 1},
        "auxiliary": {"title_generation": {"enabled": False}},
        "tools": {"tool_search": {"enabled": "off"}},
    }
    if endpoint.role != "model":
        overrides["model"] = _MAIN_MODEL_ONLY | endpoint.choice | {"default": endpoint.model}
    return with_value(overrides, DISABLED, [])


def run_chat(chat: Chat, timeout: float, stop: Event) -> Finding | None:
    options = ("--toolsets", _TOOLSET, "--max-turns", "3", "--ignore-rules", "--source", "tool")
    command = [*oneshot.question_command(chat.folder.name, _PROMPT), *options]
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        _write_overrides(scratch, chat.overrides)
        environment = oneshot.question_environment() | {"HERMES_MANAGED_DIR": name}
        with open(scratch / "out", "wb") as out, open(scratch / "err", "wb") as err:
            exit_code = run_process(command, stop, timeout, out, err, environment)
        stdout, stderr = ((scratch / file).read_text(errors="replace") for file in ("out", "err"))
    if exit_code is None:
        fix = Fix("Check the provider's status page. For a slow model, raise --timeout.")
        return Finding(Cause.PROVIDER_UNREACHABLE, f"Hermes got no answer in {timeout:g} s.", fix)
    if exit_code != 0 or not stdout.strip():
        see_it = Fix("See all that Hermes says", f"hermes -p {chat.folder.name} chat")
        finding = oneshot.failure(chat.folder, stdout, stderr, see_it)
        return finding._replace(severity="warn") if finding.cause is Cause.PROVIDER_RATE_LIMITED else finding
    if oneshot.called_a_tool(chat.folder, oneshot.session_id(stderr)) is False:
        detail = "The model answered through Hermes, but in words when told to call a tool."
        return warning(Cause.NO_TOOL_CALLS, detail, Fix("Choose a model that can call tools."))
    return None


def _write_overrides(folder: Path, overrides: Tree) -> None:
    """As an administrator's settings, which outrank a profile's. A real administrator's stay in force."""
    real = managed_folder()
    files.create(folder / CONFIG, render(merged(read_config(real), overrides)).encode())
    no_target = (env_file.line(ENV_NAMES["backend"], "ssh"), env_file.line(ENV_NAMES["ssh_host"], ""))
    lines = (files.read_text(real / ENV) or "", *no_target, "")
    files.create(folder / ENV, "\n".join(lines).encode())
