"""Log in once with a password, through paramiko, and add a public key."""

import logging
import shlex
import socket

import paramiko

from fleet.causes import Cause
from fleet.findings import Finding, Fix, fleet_fix
from fleet.ssh.authorized_keys import INSTALL, by_hand, not_added
from fleet.ssh.client import Client
from fleet.ssh.link import Link
from fleet.ssh.login import tunnel_command

logging.getLogger("paramiko").addHandler(logging.NullHandler())

_RSA = ("rsa-sha2-512", "rsa-sha2-256")


def install_key(
    client: Client, link: Link, host_key: tuple[str, str], password: str, public_key: str, timeout: float
) -> Finding | str:
    """Gives what INSTALL printed. The password goes only to a server that shows the confirmed `host_key`."""
    try:
        with paramiko.Transport(_open(client, link, timeout)) as transport:
            kind, fingerprint = host_key
            plain = kind.replace("-cert-v01@openssh.com", "")
            transport.get_security_options().key_types = _RSA if plain == "ssh-rsa" else (plain,)
            transport.start_client(timeout=timeout)
            if transport.get_remote_server_key().fingerprint != fingerprint:
                detail = (
                    f"{link.label} now shows another key than the one you confirmed. "
                    "It did not get the password."
                )
                return Finding(Cause.HOST_KEY_CHANGED, detail, Fix("Find out why before you try again."))
            transport.auth_timeout = max(timeout, 15)  # PAM takes its time over a wrong password
            if transport.auth_password(link.settings.user, password):
                raise paramiko.BadAuthenticationType("more is needed", ["a password and a second step"])
            return _append(transport, link, public_key, timeout)
    except paramiko.BadAuthenticationType as error:
        detail = f"{link.label} takes no password alone (it wants: {', '.join(error.allowed_types)})."
        return Finding(Cause.AUTH_DENIED, detail, by_hand(public_key))
    except paramiko.AuthenticationException:
        fix = fleet_fix("Check the user and the password, then", "enroll")
        return Finding(Cause.AUTH_DENIED, f"{link.label} refused the password. It was tried once.", fix)
    except (paramiko.SSHException, OSError, EOFError, ValueError) as error:
        detail = f"The password login to {link.label} broke off: {str(error) or type(error).__name__}"
        return Finding(Cause.SSH_ERROR, detail, by_hand(public_key))


def _open(client: Client, link: Link, timeout: float) -> socket.socket | paramiko.ProxyCommand:
    settings = link.settings
    command = tunnel_command(client.command[:1], link.via.socket) if link.via else settings.proxycommand
    if settings.proxyjump and not link.via:
        raise ValueError("its ProxyJump has a % token, which only ssh itself can follow")
    if not command:
        return socket.create_connection((settings.hostname, settings.port), timeout)
    return paramiko.ProxyCommand(shlex.join(["/bin/sh", "-c", "exec " + link.expand(command)]))


def _append(transport: paramiko.Transport, link: Link, public_key: str, timeout: float) -> Finding | str:
    channel = transport.open_session(timeout=timeout)
    channel.settimeout(timeout)
    channel.set_combine_stderr(True)
    channel.exec_command(f"sh -c '{INSTALL}'")
    channel.sendall(public_key.encode() + b"\n")
    channel.shutdown_write()
    said = channel.makefile("rb").read(65536).decode(errors="replace").strip()
    if channel.status_event.wait(timeout) and channel.recv_exit_status() == 0:
        return said
    return not_added(link.label, said, public_key)
