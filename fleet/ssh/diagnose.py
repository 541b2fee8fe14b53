"""Name the cause of a failed login from ssh's own log."""

import os
import re
import shlex
from pathlib import Path
from typing import NamedTuple

from fleet import files
from fleet.causes import Cause
from fleet.findings import Finding, Fix, fleet_fix
from fleet.ssh import keys
from fleet.ssh.known_hosts import known_name
from fleet.ssh.link import Link

# Of ssh's debugging, only the greeting, the host's key, the user's keys, and a jump's forwards.
_LOGGED = (
    "kex_exchange_identification",
    "verify_host_key",
    "userauth_pubkey",
    "input_userauth_pk_ok",
    "mux_master_process_stdio_fwd",
)
LOG_OPTIONS = ("-o", "LogLevel=INFO", "-o", "LogVerbose=" + ",".join(f"*:{name}():*" for name in _LOGGED))

_NETWORK = (
    (
        Cause.DNS,
        r"Could not resolve hostname|open failed: .*(?i:name|nodename|no address)",
        fleet_fix(
            "Correct the address in the inventory, or start the VPN that resolves it, then run", "check"
        ),
    ),
    (
        Cause.REFUSED,
        r"Connection refused",
        Fix(
            "Correct the port in the inventory, or start sshd on the host", "sudo systemctl enable --now ssh"
        ),
    ),
    (
        Cause.UNREACHABLE,
        r"No route to host|Network is unreachable|Host is (down|unreachable)",
        fleet_fix("Switch the host on, join its network or give it a jump, then run", "check"),
    ),
    (
        Cause.TIMEOUT,
        r"timed out",
        fleet_fix("Check that the host is on and no firewall drops ssh, then run", "check", "--timeout 30"),
    ),
)

_INSTALL_KEY = fleet_fix("Check user and key in the inventory, or install your key", "enroll")
_MAKE_KEY = fleet_fix("Make one", "enroll")
_NAME_KEY = Fix("Set key in the inventory, so that ssh offers that key alone.")
_NAME_PRIVATE_KEY = Fix("Name the private key, without .pub, or load it into your agent.")


def timed_out(link: Link, seconds: float) -> Finding:
    return Finding(Cause.TIMEOUT, f"{link.label} gave no answer in {seconds:g} s.", _NETWORK[-1][2])


def host_key(log: str) -> tuple[str, str] | None:
    """The type and fingerprint of the key that the host showed."""
    match = re.search(r"Server host (?:key|certificate): (\S+) (\S+:[^\s,]+)", log)
    return (match[1], match[2]) if match else None


class LoggedKey(NamedTuple):
    """One of the user's keys, as ssh's log names it."""

    path: str  # or the comment of a key that only an agent holds
    fingerprint: str
    is_in_agent: bool


def offered_keys(log: str) -> list[LoggedKey]:
    return _keys_after("Offering public key", log)


def accepted_keys(log: str) -> list[LoggedKey]:
    """Those that the host would take. ssh may yet fail to sign with one."""
    return _keys_after("Server accepts key", log)


def _keys_after(words: str, log: str) -> list[LoggedKey]:
    found = re.findall(rf"{words}: (.*?) \S+ (SHA256:\S*)(.*)", log)
    return [
        LoggedKey(_unescaped(path), fingerprint, "agent" in source.split())
        for path, fingerprint, source in found
    ]


def _unescaped(logged: str) -> str:
    """ssh's log has each byte outside ASCII in octal, and doubles a backslash."""
    escape = rb"\\([0-3][0-7]{2})|\\(\\)"
    return os.fsdecode(
        re.sub(escape, lambda found: found[2] or bytes([int(found[1], 8)]), os.fsencode(logged))
    )


def forwarding_error(link: Link, jump_log: str) -> str:
    """Why the jump host could not reach this host. Its master tells only its own log."""
    target = re.escape(f"{link.settings.hostname}:{link.settings.port}")
    pattern = rf"stdio fwd to {target}\s.*?channel_new: (\d+) .*?channel \1: (open failed: [^\r\n]*)"
    match = re.search(pattern, jump_log, re.DOTALL)
    return f"{match[2] if match else 'open failed: no reason given'}\n"


def takes_password(log: str) -> bool:
    """Whether a host that refused the key offers a password instead, and not as a second step."""
    offered = re.search(r"Permission denied \(.*(password|keyboard-interactive)|Too many authentication", log)
    return offered is not None and "Server accepts key" not in log


def lacks_our_key(failure: Finding) -> bool:
    """Whether the host took none of the keys, as against taking one that then could not log in."""
    return failure.fix in (_INSTALL_KEY, _MAKE_KEY, _NAME_KEY)


def offered_too_many_keys(failure: Finding) -> bool:
    return failure.fix == _NAME_KEY


def missing_key(link: Link) -> Finding | None:
    """Caught before the login, since ssh would fall back to other keys."""
    key = link.route.key
    if key is None or keys.is_present(Path(key)):
        return None
    fix = fleet_fix("Correct key in the inventory, or make and install that key", "enroll")
    if key.endswith(".pub"):
        fix = _NAME_PRIVATE_KEY
    return Finding(Cause.KEY_MISSING, f"There is no key file {files.tilde(key)}.", fix)


def diagnose(link: Link, log: str) -> Finding:
    lines = [line.strip() for line in log.splitlines() if line.strip() and not line.startswith("debug")]
    lines = [line for line in lines if not line.startswith(("Warning: Permanently added", "Control socket"))]
    said = "\n".join(lines)
    shown = " ".join(host_key(log) or ("a key",))
    if "IDENTIFICATION HAS CHANGED" in said or "REVOKED HOST KEY" in said:
        offending = re.search(r"Offending \S+ key in (.*):\d+", said)
        where = f" -f {shlex.quote(offending[1])}" if offending else ""
        return Finding(
            Cause.HOST_KEY_CHANGED,
            f"{link.label} shows {shown}, which is not the key on record. It may be another machine.",
            Fix("Only if you know why it changed", f"ssh-keygen{where} -R {shlex.quote(known_name(link))}"),
        )
    if "Host key verification failed" in said:
        return Finding(
            Cause.HOST_KEY_UNKNOWN,
            f"{link.label} shows {shown}, and your StrictHostKeyChecking accepts no new key unasked.",
            fleet_fix("Compare the fingerprint and confirm it", "enroll"),
        )
    if re.search(r"Permission denied \(|Too many authentication failures", said):
        return _denied(link, log, said, lines[-1])
    for cause, pattern, fix in _NETWORK:
        if line := next((line for line in lines if re.search(pattern, line)), None):
            line = line.replace("open failed: ", f"from {link.via.route.name}: ") if link.via else line
            return Finding(cause, line if line.startswith("ssh:") else f"{link.label}: {line}", fix)
    if link.via and lines[-1:] and lines[-1].startswith("open failed"):
        reason = lines[-1].removeprefix("open failed: ")
        detail = f"The jump host {link.via.route.name} did not forward to {link.endpoint}: {reason}"
        fix = fleet_fix("Check AllowTcpForwarding and PermitOpen in its sshd_config, then run", "check")
        return Finding(Cause.JUMP_FAILED, detail, fix)
    fix = fleet_fix("See what ssh says in full", "check -v")
    if "kex_exchange_identification" in said or said.startswith(
        ("Connection closed by", "Connection reset by")
    ):
        fix = fleet_fix(
            "If that port is sshd's, it may be busy or be blocking you after failed logins. Wait, then run",
            "check",
        )
    return Finding(
        Cause.SSH_ERROR, f"{link.label}: {'; '.join(lines[-3:]) or 'ssh failed without a word'}", fix
    )


def _denied(link: Link, log: str, said: str, last: str) -> Finding:
    if public := re.search(r'Load key "(.*\.pub)": ', said):
        detail = f"{files.tilde(public[1])} is the public half of a key, and no agent holds the other."
        return Finding(Cause.KEY_MISSING, detail, _NAME_PRIVATE_KEY)
    if loose := re.search(r"Permissions (\d+) for '(.*)' are too open", said):
        detail = f"ssh ignores {files.tilde(loose[2])}, because others can read it (mode {loose[1]})."
        return Finding(Cause.KEY_PERMISSIONS, detail, Fix(command=f"chmod 600 {shlex.quote(loose[2])}"))
    if unreadable := re.search(r'Load key "(.*)": Permission denied', said):
        path = shlex.quote(unreadable[1])
        fix = Fix(command=f'sudo chown "$USER" {path} && chmod 600 {path}')
        return Finding(Cause.KEY_PERMISSIONS, f"You may not read {files.tilde(unreadable[1])}.", fix)
    accepted = accepted_keys(log)
    if lost := _lost_key(accepted):
        detail = f"There is only the public half of the key {files.tilde(lost)}, and no agent holds it."
        advice = "Put the private key back, or load it into your agent. For a new pair, delete the .pub file."
        return Finding(Cause.KEY_MISSING, detail, Fix(advice))
    paths = [str(keys.path_in_config(link, name)) for name in link.settings.identityfile]
    # An old-style key hides its public half behind the passphrase too, so ssh cannot even offer it.
    locked = accepted[0].path if accepted else next(filter(_is_sealed, paths), None)
    if locked and (not accepted or "publickey" in last):
        return Finding(
            Cause.KEY_LOCKED,
            f"The key {files.tilde(locked)} needs a passphrase or a touch, and Hermes cannot ask for one.",
            fleet_fix(f"Run `ssh-add {shlex.quote(locked)}`, or log in once on the terminal", "connect"),
        )
    if accepted:
        detail = f"{link.label} accepts the key, then wants a password or a code too."
        return Finding(Cause.AUTH_DENIED, detail, fleet_fix("Log in once on the terminal", "connect"))
    if "Too many" in said:
        return Finding(Cause.AUTH_DENIED, f"{link.label} hung up after too many wrong keys.", _NAME_KEY)
    if not any(map(os.path.exists, paths)) and not os.environ.get("SSH_AUTH_SOCK"):
        return Finding(Cause.KEY_MISSING, "You have no ssh key to log in with.", _MAKE_KEY)
    return Finding(Cause.AUTH_DENIED, f"{link.label}: {last.partition(': ')[2] or last}", _INSTALL_KEY)


def _lost_key(accepted: list[LoggedKey]) -> str | None:
    """A key that the host would take, if ssh had its private half to sign with."""
    if not accepted or any(key.is_in_agent for key in accepted):
        return None
    # A private key that is there, but locked, is the nearer way in.
    if any(os.path.exists(key.path) and not key.path.endswith(".pub") for key in accepted):
        return None
    return accepted[0].path.removesuffix(".pub")


def _is_sealed(key: str) -> bool:
    try:
        return not os.path.exists(key + ".pub") and b"ENCRYPTED" in Path(key).read_bytes()[:80]
    except OSError:
        return False
