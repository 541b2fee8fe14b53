"""Name the cause of a failed login from ssh's own log."""

import os
import re
import shlex
from pathlib import Path

from fleet import files
from fleet.findings import HOSTS, Finding
from fleet.ssh.client import Link

# Of ssh's debugging, only the host's key, the key that it accepts, and where a jump forwards to.
_LOGGED = ("verify_host_key", "input_userauth_pk_ok", "mux_master_process_stdio_fwd")
LOG_OPTIONS = ("-o", "LogLevel=INFO", "-o", "LogVerbose=" + ",".join(f"*:{name}():*" for name in _LOGGED))

NETWORK_CAUSES = frozenset({"dns", "refused", "unreachable", "timeout"})

_AGAIN = f"then run: fleet check {HOSTS}"
_NETWORK = (
    (
        "dns",
        r"Could not resolve hostname|open failed: .*(?i:name|nodename|no address)",
        f"Correct the address in the inventory, or start the VPN that resolves it, {_AGAIN}",
    ),
    (
        "refused",
        r"Connection refused",
        "Correct the port in the inventory, or start sshd on the host: sudo systemctl enable --now ssh",
    ),
    (
        "unreachable",
        r"No route to host|Network is unreachable|Host is (down|unreachable)",
        f"Switch the host on, join its network or give it a jump, {_AGAIN}",
    ),
    ("timeout", r"timed out", f"Check that the host is on and no firewall drops ssh, {_AGAIN} --timeout 30"),
)


def timed_out(link: Link, seconds: float) -> Finding:
    return Finding("timeout", f"{link.target} gave no answer in {seconds:g} s.", _NETWORK[-1][2])


def host_key(log: str) -> tuple[str, str] | None:
    """The type and fingerprint of the key that the host showed."""
    match = re.search(r"Server host (?:key|certificate): (\S+) (\S+:[^\s,]+)", log)
    return (match[1], match[2]) if match else None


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


def known_name(link: Link) -> str:
    """The host's name in known_hosts."""
    settings = link.settings
    plain = settings.hostname if settings.port == 22 else f"[{settings.hostname}]:{settings.port}"
    return settings.hostkeyalias or plain


def missing_key(link: Link) -> Finding | None:
    """Caught before the login, since ssh would fall back to other keys. A .pub alone serves an agent."""
    key = link.route.key
    if key is None or os.path.exists(key) or os.path.exists(key + ".pub"):
        return None
    fix = f"Correct key in the inventory, or make and install that key: fleet enroll {HOSTS}"
    return Finding("key_missing", f"There is no key file {files.tilde(key)}.", fix)


def diagnose(link: Link, log: str) -> Finding:
    lines = [line.strip() for line in log.splitlines() if line.strip() and not line.startswith("debug")]
    lines = [line for line in lines if not line.startswith(("Warning: Permanently added", "Control socket"))]
    said = "\n".join(lines)
    shown = " ".join(host_key(log) or ("a key",))
    if "IDENTIFICATION HAS CHANGED" in said or "REVOKED HOST KEY" in said:
        offending = re.search(r"Offending \S+ key in (.*):\d+", said)
        where = f" -f {shlex.quote(offending[1])}" if offending else ""
        return Finding(
            "host_key_changed",
            f"{link.target} shows {shown}, which is not the key on record. It may be another machine.",
            f"Only if you know why it changed: ssh-keygen{where} -R {shlex.quote(known_name(link))}",
        )
    if "Host key verification failed" in said:
        return Finding(
            "host_key_unknown",
            f"{link.target} shows {shown}, and your StrictHostKeyChecking accepts no new key unasked.",
            f"Compare the fingerprint and confirm it: fleet enroll {HOSTS}",
        )
    if re.search(r"Permission denied \(|Too many authentication failures", said):
        return _denied(link, log, said, lines[-1])
    for cause, pattern, fix in _NETWORK:
        if line := next((line for line in lines if re.search(pattern, line)), None):
            line = line.replace("open failed: ", f"from {link.via.route.name}: ") if link.via else line
            return Finding(cause, line if line.startswith("ssh:") else f"{link.target}: {line}", fix)
    if link.via and lines[-1:] and lines[-1].startswith("open failed"):
        reason = lines[-1].removeprefix("open failed: ")
        detail = f"The jump host {link.via.route.name} did not forward to {link.endpoint}: {reason}"
        fix = f"Check AllowTcpForwarding and PermitOpen in its sshd_config, {_AGAIN}"
        return Finding("jump_failed", detail, fix)
    fix = f"See what ssh says in full: fleet check -v {HOSTS}"
    if "kex_exchange_identification" in said or said.startswith(
        ("Connection closed by", "Connection reset by")
    ):
        fix = f"If that port is sshd's, it may be busy or be blocking you after failed logins. Wait, {_AGAIN}"
    return Finding("ssh_error", f"{link.target}: {'; '.join(lines[-3:]) or 'ssh failed without a word'}", fix)


def _denied(link: Link, log: str, said: str, last: str) -> Finding:
    if loose := re.search(r"Permissions (\d+) for '(.*)' are too open", said):
        detail = f"ssh ignores {files.tilde(loose[2])}, because others can read it (mode {loose[1]})."
        return Finding("key_permissions", detail, f"chmod 600 {shlex.quote(loose[2])}")
    if unreadable := re.search(r'Load key "(.*)": Permission denied', said):
        fix = f'sudo chown "$USER" {shlex.quote(unreadable[1])} && chmod 600 {shlex.quote(unreadable[1])}'
        return Finding("key_permissions", f"You may not read {files.tilde(unreadable[1])}.", fix)
    accepted = re.search(r"Server accepts key: (.*?) \S+ SHA256:", log)
    keys = [os.path.expanduser(key) for key in link.settings.identityfile]
    # An old-style key hides its public half behind the passphrase too, so ssh cannot even offer it.
    locked = accepted[1] if accepted else next(filter(_is_sealed, keys), None)
    if locked and (not accepted or "publickey" in last):
        return Finding(
            "key_locked",
            f"The key {files.tilde(locked)} needs a passphrase or a touch, and Hermes cannot ask for one.",
            f"ssh-add {shlex.quote(locked)}   (or: fleet connect {HOSTS})",
        )
    if accepted:
        detail = f"{link.target} accepts the key, then wants a password or a code too."
        return Finding("auth_denied", detail, f"Log in once on the terminal: fleet connect {HOSTS}")
    if "Too many" in said:
        fix = "Set key in the inventory, so that ssh offers that key alone."
        return Finding("auth_denied", f"{link.target} hung up after too many wrong keys.", fix)
    fix = f"Check user and key in the inventory, or install your key: fleet enroll {HOSTS}"
    if not any(map(os.path.exists, keys)) and not os.environ.get("SSH_AUTH_SOCK"):
        return Finding(
            "key_missing", "You have no ssh key to log in with.", f"Make one: fleet enroll {HOSTS}"
        )
    return Finding("auth_denied", f"{link.target}: {last.partition(': ')[2] or last}", fix)


def _is_sealed(key: str) -> bool:
    try:
        return not os.path.exists(key + ".pub") and b"ENCRYPTED" in Path(key).read_bytes()[:80]
    except OSError:
        return False
