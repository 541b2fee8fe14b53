"""A hub's tools. fleet's process does the work; only the user's yes is got here."""

import hashlib
from functools import partial
from typing import Any

from fleet.hermes.inside import approvals
from fleet.hermes.toolset_kinds import HUB_TOOLSET
from fleet.plugin import asking
from fleet.plugin.process import FleetProcess


def _schema(description: str, required: list[str], **properties: dict[str, Any]) -> dict[str, Any]:
    parameters = {"type": "object", "properties": properties, "required": required}
    return {"description": description, "parameters": parameters}


_TEXT = {"type": "string"}
_HOSTS = {
    "type": "array",
    "items": _TEXT,
    "description": 'Names, globs, "pi[1-4]", "@group", "!name"; "*" is all.',
}
_SUDO = {"type": "boolean", "description": "As root. Use this, and not sudo in a command."}

# The model gets these with every request, so they are short.
_SCHEMAS = {
    "fleet_hosts": _schema("List the hosts with their groups and notes.", []),
    "fleet_run": _schema(
        "Run a bash command on hosts at once, with no input. Equal results come back once. A command that "
        "only reads runs at once; for any other the user is asked, so make changes in a call of their own.",
        ["hosts", "command"],
        hosts=_HOSTS,
        command=_TEXT,
        sudo=_SUDO,
        timeout={"type": "number", "description": "Seconds."},
    ),
    "fleet_write": _schema(
        "Write a text file on hosts: all its content, or replace old, which must occur once, with new. "
        "The user is shown the diff and asked.",
        ["hosts", "path"],
        hosts=_HOSTS,
        path=_TEXT,
        content=_TEXT,
        old=_TEXT,
        new=_TEXT,
        sudo=_SUDO,
    ),
    "fleet_copy": _schema(
        'Copy a file or folder between hosts. Both sides are HOSTS:PATH, as in "@k3s:/etc/motd". '
        "The user is asked.",
        ["source", "destination"],
        source=_TEXT,
        destination=_TEXT,
        sudo=_SUDO,
    ),
    "fleet_ask": _schema(
        "Put a question to each host's own agent, which has its memory and can only read. Slow and costly.",
        ["hosts", "question"],
        hosts=_HOSTS,
        question=_TEXT,
    ),
}


def register(ctx: Any, process: FleetProcess) -> None:
    for name, schema in _SCHEMAS.items():
        ctx.register_tool(
            name=name,
            toolset=HUB_TOOLSET,
            schema={"name": name, **schema},
            handler=partial(_call, process, name),
        )


def _call(process: FleetProcess, tool: str, args: dict[str, Any], **context: Any) -> str:
    try:
        proposal = process.ask({"do": "propose", "tool": tool, "args": args})
        if "refused" in proposal:
            asking.note("refused", proposal["refused"])
        if "text" in proposal:
            return str(proposal["text"])
        approval, refusal = _decide(tool, proposal)
        reply = process.ask({"do": "conclude", "ticket": proposal["ticket"], "approval": approval})
        if refusal:
            asking.note("refused", proposal["what"])
        return f"Error: nothing ran. {refusal}" if refusal else str(reply["text"])
    except Exception as error:
        return f"Error: fleet's plugin failed ({error}). Tell the user to run `fleet sync && fleet check`."


def _decide(tool: str, proposal: dict[str, Any]) -> tuple[str, str | None]:
    """The approval for the log, and why the work may not be done."""
    for command in proposal["commands"]:
        if reason := approvals.why_forbidden(command):
            return "refused", f"{reason} Do not try another way; the user must do it."
    question = proposal["question"]
    if question is None:
        return "reads", None
    if reason := approvals.why_nobody_can_answer():
        advice = "Keep to reading, and tell the user what you would change. They can approve it in a chat."
        return "refused", f"{proposal['why']} That needs the user's yes, but {reason}. {advice}"
    if reason := approvals.why_not_shown(question):
        return "refused", reason
    agreed, message = approvals.ask(tool, question, hashlib.sha256(ascii(question).encode()).hexdigest()[:24])
    if agreed:
        return "approved", None
    # Hermes's own message repeats the whole question.
    said = message.partition("Reason given by the user:")[2].partition(" The user has NOT")[0]
    return "denied", f"The user did not agree.{said} Do not try another way."
