"""Start Hermes on a profile, and read what a one-shot run came to."""

import contextlib
import os
import re
import shutil
import sqlite3
import textwrap
from pathlib import Path

from fleet.causes import Cause
from fleet.errors import FleetError
from fleet.findings import Finding, Fix, fleet_fix
from fleet.hermes.home import INSTALL, read_env
from fleet.hermes.models.provider_errors import refusal
from fleet.masking import scrubbed

_DOCTOR = fleet_fix("Find the cause", "doctor")


def hermes_program() -> str:
    program = shutil.which("hermes")
    if program is None:
        raise FleetError("hermes is not on PATH.", f"Install it: {INSTALL}")
    return program


def chat_command(profile: str, *arguments: str) -> list[str]:
    return [hermes_program(), "-p", profile, "chat", *arguments]


def question_command(profile: str, prompt: str) -> list[str]:
    """Never -z or --yolo, which skip approvals. Joined by '=', a prompt cannot pass for an option."""
    return chat_command(profile, "-Q", f"--query={prompt}")


def question_environment() -> dict[str, str]:
    # Without HERMES_EXEC_ASK, Hermes waits a minute for an approval that nobody can give.
    return {**os.environ, "HERMES_EXEC_ASK": "1", "HERMES_YOLO_MODE": "", "NO_COLOR": "1"}


def session_id(stderr: str) -> str | None:
    found = re.findall(r"^session_id: (\S+)$", stderr, re.MULTILINE)
    return found[-1] if found else None


def final_answer(folder: Path, session: str | None, stdout: str) -> str:
    """Hermes mixes notices into stdout, but its session store holds the answer alone."""
    query = (
        "SELECT content FROM messages WHERE session_id = ? AND role = 'assistant' ORDER BY id DESC LIMIT 1"
    )
    stored = _stored(folder, query, session)
    if isinstance(stored, str) and stored.strip() and stored.strip() in stdout:
        return stored.strip()
    return stdout.strip()


def called_a_tool(folder: Path, session: str | None) -> bool | None:
    """None if the session store does not say."""
    called = _stored(folder, "SELECT max(role = 'tool') FROM messages WHERE session_id = ?", session)
    return None if called is None else bool(called)


def _stored(folder: Path, query: str, session: str | None) -> object:
    with (
        contextlib.suppress(sqlite3.Error),
        contextlib.closing(sqlite3.connect(f"{(folder / 'state.db').as_uri()}?mode=ro", uri=True)) as store,
    ):
        row = store.execute(query, (session,)).fetchone()
        return row and row[0]
    return None


def failure(folder: Path, stdout: str, stderr: str, fix: Fix = _DOCTOR) -> Finding:
    """Why a run gave no answer, from what Hermes printed."""
    said = re.sub(r"(?m)^session_id: .*|^ *⚠ tirith.*", "", f"{stdout}\n{stderr}")
    env = read_env(folder)
    secrets = [value for name, value in env.items() if len(value) >= 8 and not name.startswith("TERMINAL_")]
    said = " ".join(scrubbed(said, *secrets).split())
    detail = f"Hermes failed: {textwrap.shorten(said, 300, placeholder=' ...') or 'it gave no answer.'}"
    if status := re.search(r"(?:HTTP|Error code:?|status(?: code)?:?) ?([45]\d\d)\b", said):
        return refusal(int(status[1]), said, detail, fix)._replace(severity="fail")
    for pattern, cause in (
        (r"isn't configured|No inference provider|no provider", Cause.NO_MODEL),
        (r"credentials|API key|not (logged|signed) in|hermes auth|re-?authenticate", Cause.SECRET_MISSING),
        (r"context (window|length)", Cause.CONTEXT_TOO_SMALL),
        (r"Connection error|timed out|unreachable", Cause.PROVIDER_UNREACHABLE),
    ):
        if re.search(pattern, said, re.IGNORECASE):
            return Finding(cause, detail, fix)
    return Finding(Cause.HERMES_ERROR, detail, fix)
