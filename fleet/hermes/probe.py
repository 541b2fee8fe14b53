"""One remote command that meets the account as Hermes will, and what its output means."""

import os
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass

from fleet.causes import Cause
from fleet.findings import Finding, Fix, fleet_fix, warning

_START, _END = "<fleet-probe>", "</fleet-probe>"
_EXIT_CODE = 42
_TRICKY = "it's a\\\\b $HOME !x"
_NOISE_FIX = Fix(
    "Silence it for commands; in bash, start ~/.bashrc with", "case $- in *i*) ;; *) return ;; esac"
)
_LOCALE_FIX = Fix(
    "Install that locale on the host, or put this in the inventory", 'ssh.SetEnv = "LC_ALL=C.UTF-8"'
)

# Plain words, which any login shell runs, even one that mangles Hermes's quoting.
PLAIN_PROBE = (
    f"echo '{_START}'; hostname || uname -n; uptime; echo '{_END}'; echo $SHELL; bash -c 'echo bash=yes'"
)


@dataclass(frozen=True, slots=True)
class Reply:
    """What a probe printed."""

    exit_code: int | None
    stdout: str
    stderr: str

    @property
    def body(self) -> list[str]:
        return self.stdout.partition(_START + "\n")[2].partition(_END)[0].splitlines()

    @property
    def noise(self) -> str:
        before, _, rest = self.stdout.partition(_START + "\n")
        return before + rest.partition(_END + "\n")[2] + self.stderr


def hermes_probe(directories: Sequence[str]) -> str:
    """Quoted as Hermes quotes: several lines that hold '\\'' and a doubled backslash. It writes nothing."""
    checks = [
        f"(builtin cd -- {_for_cd(path)}) 2>/dev/null || echo no_cwd={n}"
        for n, path in enumerate(directories)
    ]
    inner = f"printf '%s\\n' {shlex.quote(_TRICKY)}".replace("'", "'\\''")
    script = [
        f"echo '{_START}'",
        f"eval '{inner}'",
        'hostname 2>/dev/null || echo "$HOSTNAME"',
        "uptime 2>/dev/null || echo",
        '[ -d "$HOME" ] || echo "no_home=$HOME"',
        'if [ -e "$HOME/.hermes" ]; then d=$HOME/.hermes; else d=$HOME; fi',
        '[ -w "$d" ] || echo "readonly=$d"',
        'for f in config.yaml .env state.db; do [ -e "$HOME/.hermes/$f" ] && echo "hermes=$f"; done',
        "tar --no-overwrite-dir --version >/dev/null 2>&1 || echo tar=no",
        *checks,
        f"echo '{_END}'",
        f"exit {_EXIT_CODE}",
    ]
    return "bash -c " + shlex.quote("\n".join(script))


def survived(reply: Reply) -> bool:
    """Whether the script reached bash as it was sent, and its exit code came back."""
    return reply.exit_code == _EXIT_CODE and reply.body[:1] == [_TRICKY] and len(reply.body) >= 3


def identity(reply: Reply) -> tuple[str | None, str | None]:
    lines = reply.body[1:] if survived(reply) else reply.body
    hostname, uptime = [*lines, "", ""][:2]
    return hostname.strip() or None, uptime.strip() or None


def account_findings(
    reply: Reply, user: str, directories: Sequence[str], allow_remote_hermes: bool
) -> list[Finding]:
    facts = dict(line.partition("=")[::2] for line in reply.body[3:])
    if "no_home" in facts:
        fix = Fix("As root on the host", f"install -d -o {shlex.quote(user)} {shlex.quote(facts['no_home'])}")
        return [Finding(Cause.CWD_MISSING, f"The account's home, {facts['no_home']}, does not exist.", fix)]
    findings = []
    if "no_cwd" in facts and facts["no_cwd"].isdecimal():
        path = directories[int(facts["no_cwd"]) % len(directories)]
        fix = fleet_fix(
            "Correct cwd in the inventory, or", "run", "-- " + shlex.quote(f"mkdir -p {_for_cd(path)}")
        )
        findings.append(
            Finding(Cause.CWD_MISSING, f"The account cannot enter {path}, so every command would fail.", fix)
        )
    if reply.noise:
        detail = (
            f"The shell prints {reply.noise.strip()[:120]!r} with each command. "
            "Hermes would write that into files that it patches."
        )
        fix = _LOCALE_FIX if "setlocale" in reply.noise else _NOISE_FIX
        findings.append(Finding(Cause.NOISY_SHELL, detail, fix))
    if "hermes" in facts and not allow_remote_hermes:
        findings.append(
            Finding(
                Cause.REMOTE_HERMES,
                f"The account has its own Hermes (~/.hermes/{facts['hermes']}), "
                "whose skills would be overwritten.",
                Fix("Use another account, or accept that with", "allow_remote_hermes = true"),
            )
        )
    if "readonly" in facts:
        detail = f"{facts['readonly']} is not writable. Commands work, but skills never arrive."
        findings.append(
            warning(
                Cause.HOME_READONLY,
                detail,
                Fix(
                    "As root on the host",
                    f"chown {shlex.quote(user)} {shlex.quote(facts['readonly'])} && "
                    f"chmod u+w {shlex.quote(facts['readonly'])}",
                ),
            )
        )
    if "tar" in facts:
        detail = "tar is missing or lacks --no-overwrite-dir. Commands work, but skills never arrive."
        findings.append(
            warning(
                Cause.TAR_INCOMPATIBLE,
                detail,
                Fix("Put GNU tar first on the account's PATH; on Alpine: apk add tar"),
            )
        )
    return findings


def shell_finding(hermes: Reply, plain: Reply, user: str) -> Finding:
    """Why the probe did not survive, given the reply to PLAIN_PROBE."""
    said = (hermes.stderr.strip() or hermes.stdout.strip() or "nothing").splitlines()[0][:120]
    if re.search(r"(?i)password (has expired|change required)", plain.stderr + plain.stdout):
        fix = Fix(
            "Log in with ssh and set a new one, or as root on the host",
            f"chage -d $(date +%F) {shlex.quote(user)}",
        )
        return Finding(Cause.AUTH_DENIED, "The account's password has expired, so it runs no commands.", fix)
    if _START not in plain.stdout:
        detail = f"The account runs no commands; it answers {said!r}."
        return Finding(
            Cause.NO_BASH,
            detail,
            Fix("Set profile = false, or as root on the host", f"chsh -s /bin/bash {shlex.quote(user)}"),
        )
    if "bash=yes" not in plain.stdout:
        fix = Fix("Install bash (apk add bash, opkg install bash, pkg install bash), or set profile = false.")
        return Finding(
            Cause.NO_BASH, "bash is not on the account's PATH, and Hermes runs every command with it.", fix
        )
    shell = next(iter(plain.stdout.partition(_END + "\n")[2].splitlines()), "")
    detail = (
        f"The login shell {shell} changes quoted commands. Hermes would fail, "
        "or report writes that never happened."
    )
    return Finding(
        Cause.SHELL_QUOTING,
        detail,
        Fix("On the host, make bash the account's login shell: chsh -s /bin/bash"),
    )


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


def _for_cd(path: str) -> str:
    return (
        '"$HOME"' + (shlex.quote(path[1:]) if path[1:] else "")
        if path == "~" or path.startswith("~/")
        else shlex.quote(path)
    )
