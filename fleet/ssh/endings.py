"""Explain a session that gave no exit code of the command's own."""

import re
import shlex
from typing import TYPE_CHECKING

from fleet.causes import Cause
from fleet.findings import Finding, Fix, fleet_fix
from fleet.ssh.command import Command
from fleet.ssh.framing import INPUT_TAKEN
from fleet.ssh.link import Link
from fleet.ssh.session import Session

if TYPE_CHECKING:
    from fleet.ssh.session import Kind

STOPPED = Finding(Cause.SKIPPED, "Nothing ran, because the work was stopped first.", severity="warn")
LOOK = fleet_fix("Look before you repeat it", "run", "-- ps x")


def not_started(link: Link, command: Command, session: Session) -> Finding | None:
    """Why the shell ended before the command began. None if that is for the shell's own words to say."""
    user = shlex.quote(link.settings.user)
    said = b"\n".join(session.noise).decode(errors="replace").strip()
    last = said.splitlines()[-1].strip()[:200] if said else "nothing"
    if re.search(r"(?i)password (has expired|change required)", said):
        fix = Fix("Log in with ssh and set a new one, or as root on the host", f"chage -d $(date +%F) {user}")
        return Finding(Cause.AUTH_DENIED, "The account's password has expired, so it runs no commands.", fix)
    if session.exit_code == INPUT_TAKEN:
        fix = Fix("Give the program that does so `</dev/null`, or run it only in interactive shells.")
        return Finding(Cause.SSH_ERROR, "A start-up file of the account reads all input. Nothing ran.", fix)
    if session.exit_code == 0 and (command.sudo or command.shell in ("sh", "bash or sh")):
        detail = f"The account's shell ended before it got the command. It said {last!r}. Nothing ran."
        fix = Fix("Look for a forced command on the key, or for a start-up file that reads all input.")
        return Finding(Cause.SSH_ERROR, detail, fix)
    if command.sudo:
        if session.password_prompts > 1:
            return Finding(
                Cause.SUDO_FAILED, "sudo refused the password. It was tried once.", Fix("Check it.")
            )
        fix = Fix("Give the account's password, or let the account use sudo, or doas without a password.")
        return Finding(Cause.SUDO_FAILED, f"Nothing ran, because sudo says: {last}", fix)
    if command.shell == "login" and session.exit_code:
        return None
    if command.shell == "login":  # fish exits 0 after a syntax error
        return Finding(
            Cause.COMMAND_FAILED, "The login shell did not run the command.", Fix("Check its syntax.")
        )
    if re.search(r"(?i)bash.*not found|not found.*bash|unknown command.*bash", said):
        fix = Fix("Install bash (apk add bash, opkg install bash, pkg install bash), or set profile = false.")
        return Finding(Cause.NO_BASH, "bash is not on the account's PATH.", fix)
    fix = Fix("Set profile = false, or as root on the host", f"chsh -s /bin/bash {user}")
    return Finding(Cause.NO_BASH, f"The account runs no commands; it answers {last!r}.", fix)


def unfinished(link: Link, command: Command, session: Session, kind: "Kind") -> Finding:
    if session.may_still_run:
        fate, fix = "It may still be running.", LOOK
    else:
        fate, fix = "fleet has ended it.", Fix()
    match kind:
        case "withheld":
            return STOPPED
        case "stopped":
            return Finding(Cause.INTERRUPTED, f"The command was interrupted. {fate}", fix)
        case "late" if not session.has_started:
            detail = f"The account's shell did not start in {command.deadline:g} s. Nothing ran."
            return Finding(Cause.TIMEOUT, detail, Fix("Look for a start-up file that hangs or is slow."))
        case "late":
            detail = f"The command did not end in {command.deadline:g} s. {fate}"
            return Finding(Cause.TIMEOUT, detail, fix or Fix("Allow more time with --timeout."))
        case "stalled":
            detail = "The host is silent. The command may still start if it comes back soon."
            return Finding(Cause.TIMEOUT, detail, LOOK)
        case "lost":
            detail = "The connection was lost. The command may have run, or still be running."
            return Finding(Cause.SSH_ERROR, detail, LOOK)
        case "killed":
            detail = "The command was ended by a signal."
            return Finding(Cause.COMMAND_FAILED, detail, Fix("See the host's log for why."))
        case "refused":
            fix = Fix("Wait for other commands there to end, or raise MaxSessions in its sshd_config.")
            return Finding(Cause.SSH_ERROR, f"{link.label} refused to open a session. Nothing ran.", fix)
    fix = fleet_fix("Repeat it by hand, with the command that this prints", "check -v")
    return Finding(Cause.SSH_ERROR, f"{link.label} fell silent or hung up after the login. Nothing ran.", fix)
