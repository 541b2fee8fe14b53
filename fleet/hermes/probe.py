"""One remote command that meets the account as Hermes will, and what its output means."""

import os
import shlex
from collections.abc import Sequence

from fleet.causes import Cause
from fleet.findings import Finding, Fix, fleet_fix, warning
from fleet.hermes.calls import HAS_OWN_HERMES, command_for
from fleet.ssh.command import Command

_START = "<fleet-probe>"


class Reply:
    """What a probe printed: the host's name, its uptime, and a `name=value` line for each fault."""

    def __init__(self, output: bytes) -> None:
        lines = [
            line.strip() for line in output.decode(errors="replace").partition(_START)[2].splitlines()[1:]
        ]
        hostname, uptime = [*lines, "", ""][:2]
        self.hostname = hostname or None
        self.uptime = uptime or None
        self.faults = dict(line.partition("=")[::2] for line in lines[2:])


def plain_probe(deadline: float) -> Command:
    """Plain words that any login shell runs, for a host that need not have bash."""
    return Command(f"echo '{_START}'; hostname || uname -n; uptime", shell="plain", deadline=deadline)


def hermes_probe(directories: Sequence[str], deadline: float, login: bool) -> Command:
    """A call as Hermes makes it, treated as the launcher treats it. It writes nothing."""
    script = [
        f"echo '{_START}'",
        'hostname 2>/dev/null || echo "$HOSTNAME"',
        "uptime 2>/dev/null || echo",
        '[ -d "$HOME" ] || echo "no_home=$HOME"',
        'if [ -e "$HOME/.hermes" ]; then d=$HOME/.hermes; else d=$HOME; fi',
        '[ -w "$d" ] || echo "readonly=$d"',
        f"if {HAS_OWN_HERMES}; then echo own_hermes; fi",
        "command -v tar >/dev/null || echo no_tar",
    ]
    for number, path in enumerate(directories):
        # A subshell would cost a fork. The way back is for the next path, which may be a relative one.
        enter = f"builtin cd -- {_as_hermes_quotes(path)} >/dev/null 2>&1"
        script.append(f"if {enter}; then builtin cd - >/dev/null 2>&1; else echo no_cwd={number}; fi")
    command = command_for(["bash", *(["-l"] if login else []), "-c", shlex.quote("\n".join(script))])
    command.deadline = deadline
    return command


def account_findings(
    reply: Reply, user: str, directories: Sequence[str], allow_remote_hermes: bool
) -> list[Finding]:
    faults, account = reply.faults, shlex.quote(user)
    if "no_home" in faults:
        fix = Fix("As root on the host", f"install -d -o {account} {shlex.quote(faults['no_home'])}")
        return [Finding(Cause.CWD_MISSING, f"The account's home, {faults['no_home']}, does not exist.", fix)]
    findings = []
    if faults.get("no_cwd", "").isdecimal():
        path = directories[int(faults["no_cwd"]) % len(directories)]
        mkdir = shlex.quote(f"mkdir -p {_as_hermes_quotes(path).replace('$HOME', '~', 1)}")
        fix = fleet_fix("Correct cwd in the inventory, or", "run", f"-- {mkdir}")
        detail = f"The account cannot enter {path}, so every command would fail."
        findings.append(Finding(Cause.CWD_MISSING, detail, fix))
    if "own_hermes" in faults and not allow_remote_hermes:
        detail = "The account has its own Hermes, so fleet keeps the profile's skills out of its ~/.hermes."
        advice = "To have their scripts on the host, use another account, or let them overwrite its own with"
        findings.append(warning(Cause.REMOTE_HERMES, detail, Fix(advice, "allow_remote_hermes = true")))
    elif "readonly" in faults:
        folder = shlex.quote(faults["readonly"])
        detail = f"{faults['readonly']} is not writable. Commands work, but skills never arrive."
        fix = Fix("As root on the host", f"chown {account} {folder} && chmod u+w {folder}")
        findings.append(warning(Cause.HOME_READONLY, detail, fix))
    elif "no_tar" in faults:
        detail = "The host has no tar. Commands work, but skills never arrive."
        findings.append(warning(Cause.NO_TAR, detail, Fix("Install any tar there.")))
    return findings


def local_findings(directories: Sequence[str]) -> list[Finding]:
    return [
        Finding(
            Cause.CWD_MISSING,
            f"{path} also exists on this machine, where you may not enter it. Hermes crashes on that.",
            Fix('Choose another cwd in the inventory, such as "~".'),
        )
        for path in directories
        if os.path.isabs(path) and os.path.isdir(path) and not os.access(path, os.R_OK | os.X_OK)
    ]


def _as_hermes_quotes(path: str) -> str:
    """Hermes leaves $HOME without quotes, so a home with a space in it fails here as it does there."""
    if path == "~":
        return path
    if path.startswith("~/"):
        return "$HOME/" + shlex.quote(path[2:]) if path[2:] else "$HOME"
    return shlex.quote(path)
