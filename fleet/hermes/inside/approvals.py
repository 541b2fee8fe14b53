"""Hermes's approval prompt and its rules, for the plugin. They are private, but both versions have them."""

import contextvars
import os
import re
import sys
from importlib import import_module
from typing import Any

from fleet.hermes.inside.running import has_one_target

# The terminal's prompt cuts a longer text short.
_PROMPT_ROOM = 180

# These chats cut the prompt's reason short, some after 300 characters. Its command has about this much room.
_REASON_ROOM = 300
_COMMAND_ROOM = {"discord": 1200, "slack": 2000, "telegram": 2000, "whatsapp_cloud": 700}


def _approval() -> Any:
    return import_module("tools.approval")


def honour_yolo_option() -> None:
    """A profile's .env cancels an exported HERMES_YOLO_MODE.

    Hermes reads it again, which would cancel --yolo too.
    """
    if "--yolo" in sys.argv:
        vars(_approval())["_YOLO_MODE_FROZEN"] = True


def why_forbidden(command: str) -> str | None:
    """No answer can allow these."""
    if pattern := _approval()._match_user_deny_rule(command):
        return f"The user's deny rule {pattern!r} forbids it."
    is_forbidden, description = _approval().detect_hardline_command(command)
    return f"Hermes never lets an agent do this ({description})." if is_forbidden else None


def why_nobody_can_answer() -> str | None:
    if _approval().is_approval_bypass_active():
        return "approvals are switched off here (--yolo or approvals.mode), so the user cannot be asked"
    if _has_gateway_prompt() or _has_terminal_prompt():
        return None
    return "nobody is here to ask (-q, -z or a cron job)"


def why_not_shown(question: str) -> str | None:
    """A yes must not cover what a gateway's prompt would leave out."""
    if not _has_gateway_prompt():
        return None
    room = _command_room()
    if room and len(question) > room:
        return f"This chat can show the user only {room:,} characters. Do it in smaller steps."
    if _shell_marks(_masked(question)) != _shell_marks(question):
        return (
            "Hermes would mask a part of this as a secret, and with it some of what it does. "
            "Put a space after the secret, or have the user approve it in `fleet chat`."
        )
    return None


def ask(tool_name: str, question: str, key: str) -> tuple[bool, str]:
    """Whether the user agreed, and Hermes's words if not.

    "Always" holds only for another question with this key.
    """
    if not _has_gateway_prompt():
        question = _for_the_terminal(question)
    label = tool_name  # Hermes shows it as the command
    if _command_room() and len(question) > _REASON_ROOM:
        label = f"{tool_name}\n{question}\n"

    def request() -> Any:
        if has_one_target():  # after any cron job, 0.19 takes the whole gateway for unattended
            _approval().set_hermes_interactive_context(True)
        return _approval().request_tool_approval(label, question, rule_key=f"{tool_name}:{key}")

    answer = contextvars.copy_context().run(request)
    return answer.get("approved") is True, str(answer.get("message") or "")


def _has_gateway_prompt() -> bool:
    return _approval().get_current_session_key() in _approval()._gateway_notify_cbs


def _command_room() -> int | None:
    return _COMMAND_ROOM.get(_approval()._get_session_platform())


def _has_terminal_prompt() -> bool:
    application = import_module("prompt_toolkit.application.current").get_app_or_none()
    return bool(application and application.is_running and not os.environ.get("HERMES_EXEC_ASK"))


def _for_the_terminal(question: str) -> str:
    """The prompt's box takes one short line. Anything more is printed above it."""
    heading, _, details = question.partition("\n")
    if len(question) <= _PROMPT_ROOM and "\n" not in details and _masked(question) == question:
        return f"{heading} {details}"
    import_module("prompt_toolkit").print_formatted_text(f"\n{question}\n")
    return f"Printed in full above. {heading.removesuffix(':')}."


def _masked(question: str) -> str:
    """As the prompt shows it. Of `TOKEN=x;reboot`, that is `TOKEN=***`."""
    return str(import_module("agent.redact").redact_sensitive_text(question))


def _shell_marks(text: str) -> list[str]:
    return re.findall(r"[\s;&|<>`()'\"]", text)
