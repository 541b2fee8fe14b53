"""An SSH server on loopback that really runs its commands, in a home of its own."""

import asyncio
import contextlib
import os
import signal
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import asyncssh


@dataclass
class Server:
    """One pretend host."""

    name: str
    folder: Path
    authorized_key: str
    greeting: str = ""  # printed before each command, as by a noisy .bashrc
    # Where a jump to each private address leads. No other forwarding is allowed.
    network: dict[str, "Server"] = field(default_factory=dict)
    port: int = 0
    logins: int = 0
    host_key: asyncssh.SSHKey = field(default_factory=lambda: asyncssh.generate_private_key("ssh-ed25519"))
    connections: set[asyncssh.SSHServerConnection] = field(default_factory=set)
    _acceptor: asyncssh.SSHAcceptor | None = None

    @property
    def home(self) -> Path:
        return self.folder / "home"

    async def start(self) -> None:
        self.home.mkdir(parents=True, exist_ok=True)
        # All servers share this machine, so each needs its own answer to `hostname`.
        hostname = self.folder / "bin" / "hostname"
        hostname.parent.mkdir(exist_ok=True)
        hostname.write_text(f"#!/bin/sh\necho {self.name}\n")
        hostname.chmod(0o700)
        (self.home / ".profile").write_text(f"PATH={hostname.parent}:$PATH\n")  # /etc/profile resets it
        self._acceptor = await asyncssh.listen(
            "127.0.0.1",
            self.port,
            server_factory=lambda: _Connection(self),
            server_host_keys=[self.host_key],
            process_factory=self._run,
            reuse_address=True,  # so that it can start again on its port
            encoding=None,
            config=None,
            gss_host=None,
        )
        self.port = self._acceptor.get_port()

    async def stop(self) -> None:
        if self._acceptor:
            self._acceptor.close()
        for connection in list(self.connections):
            connection.abort()
        await asyncio.sleep(0)

    async def _run(self, session: "asyncssh.SSHServerProcess[bytes]") -> None:
        environment = {
            "HOME": str(self.home),
            "TMPDIR": str(self.folder),
            "SHELL": "/bin/sh",
            "PATH": f"{self.folder}/bin:{os.environ.get('PATH', os.defpath)}",
        }
        with contextlib.suppress(OSError):  # the client may have left already
            session.stdout.write(self.greeting.encode())
        pipe = asyncio.subprocess.PIPE
        process = await asyncio.create_subprocess_shell(
            session.command or "sh", pipe, pipe, pipe, cwd=self.home, env=environment, start_new_session=True
        )
        feeding = asyncio.create_task(_copy(session.stdin, process.stdin, then_close=True))
        closing = asyncio.create_task(session.wait_closed())
        ending = asyncio.gather(
            _copy(process.stdout, session.stdout), _copy(process.stderr, session.stderr), process.wait()
        )
        try:
            either: list[asyncio.Future[Any]] = [ending, closing]
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        finally:
            if not ending.done():
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
            feeding.cancel()
            closing.cancel()
        *_, status = await ending
        if status < 0:
            session.exit_with_signal(signal.Signals(-status).name[3:])
        else:
            session.exit(status)


async def _copy(reader: Any, writer: Any, then_close: bool = False) -> None:
    with contextlib.suppress(OSError, asyncssh.Error):
        while chunk := await reader.read(65536):
            with contextlib.suppress(OSError, asyncssh.Error):  # keep reading, so that the command can end
                writer.write(chunk)
                await writer.drain()
    if then_close:
        writer.close()


class _Connection(asyncssh.SSHServer):
    """Checks one client's key, and forwards its jumps."""

    def __init__(self, server: Server) -> None:
        self._server = server

    def connection_made(self, conn: asyncssh.SSHServerConnection) -> None:
        self._connection = conn
        self._server.connections.add(conn)

    def connection_lost(self, exc: Exception | None) -> None:
        self._server.connections.discard(self._connection)

    def public_key_auth_supported(self) -> bool:
        return True

    def validate_public_key(self, username: str, key: asyncssh.SSHKey) -> bool:
        return key.export_public_key().decode().split()[1] in self._server.authorized_key.split()

    def auth_completed(self) -> None:
        self._server.logins += 1

    def connection_requested(self, dest_host: str, dest_port: int, orig_host: str, orig_port: int) -> Any:
        if dest_host not in self._server.network:
            raise asyncssh.ChannelOpenError(asyncssh.OPEN_CONNECT_FAILED, "No route to host")
        return self._connection.forward_connection("127.0.0.1", self._server.network[dest_host].port)
