"""Findings about a login that ssh's own error does not give."""

from typing import NamedTuple

from fleet.causes import Cause
from fleet.findings import Finding, Fix, fleet_fix, warning
from fleet.ssh.diagnose import accepted_keys, offered_keys
from fleet.ssh.link import Link


class OtherKey(NamedTuple):
    """A key that logged in, in place of the inventory's."""

    path: str
    own_was_refused: bool  # else ssh never got to offer it


def kept_waiting(link: Link, seconds: float, log: str, server_said: str) -> Finding:
    """The host showed its key, so the network is fine. Something waits for the user."""
    detail = f"{link.label} answered, but the login did not end in {seconds:g} s."
    if words := " ".join(server_said.split())[-400:]:
        detail += f" The server said: {words}"
    elif "Server accepts key" in log:
        detail += " It accepts the key, so your agent may be waiting for a confirmation or a touch."
    fix = fleet_fix("Hermes cannot wait for you. Log in once on the terminal", "connect")
    return Finding(Cause.TIMEOUT, detail, fix)


def other_key(link: Link, log: str) -> OtherKey | None:
    """For a login that worked. ssh also tries the keys of the ssh config, and an agent's come first."""
    own, accepted = link.route.key, accepted_keys(log)
    if not own or not accepted or any(key.path in (own, f"{own}-cert.pub") for key in accepted):
        return None
    offered = {key.path: key.fingerprint for key in offered_keys(log)}
    if any(key.fingerprint == offered.get(own) for key in accepted):
        return None
    return OtherKey(accepted[-1].path, own_was_refused=own in offered)


def new_key(link: Link, host_key: tuple[str, str]) -> Finding:
    detail = f"First contact with {link.endpoint}. Recorded {' '.join(host_key)}"
    fix = Fix(
        "Compare it, on the host's own console, with", "ssh-keygen -lf /etc/ssh/ssh_host_ed25519_key.pub"
    )
    return with_certificate_advice(warning(Cause.HOST_KEY_NEW, detail, fix), link, host_key)


def with_certificate_advice(finding: Finding, link: Link, host_key: tuple[str, str] | None) -> Finding:
    """Behind a jump, fleet gives a host a name of its own in known_hosts, which no certificate lists."""
    has_certificate = host_key is not None and "-cert-" in host_key[0]
    about_key = finding.cause in (Cause.HOST_KEY_NEW, Cause.HOST_KEY_UNKNOWN, Cause.HOST_KEY_CHANGED)
    if not (has_certificate and about_key and ".via-" in link.settings.hostkeyalias):
        return finding
    advice = "It shows a certificate. Give the host a name that the certificate lists, in the inventory"
    return finding._replace(fix=Fix(advice, f'ssh.HostKeyAlias = "{link.settings.hostname}"'))
