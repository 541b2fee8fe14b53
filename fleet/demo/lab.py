"""A folder with a key, an ssh config and a Hermes root, and servers that run in the background."""

import asyncio
import shutil
import tempfile
import threading
from collections.abc import Coroutine
from pathlib import Path
from typing import Any, TypeVar

import asyncssh

from fleet import files
from fleet.demo.server import Server
from fleet.ssh import login

T = TypeVar("T")


class Lab:
    """A throwaway client machine and its servers. `close` removes all of it."""

    def __init__(self) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="fleet-lab-", dir="/tmp"))  # short, for the sockets
        self.inventory = self.folder / "inventory.toml"
        self.hermes_root = self.folder / "hermes"
        self.ssh_config = self.folder / "ssh_config"
        self.known_hosts = self.folder / "known_hosts"
        self.key = self.folder / "id_ed25519"
        self.sockets = self.folder / "s"
        self.servers: dict[str, Server] = {}
        key = asyncssh.generate_private_key("ssh-ed25519")
        self.public_key = key.export_public_key().decode()
        files.create(self.key, key.export_private_key())
        files.create(f"{self.key}.pub", self.public_key.encode())
        settings = (
            f"UserKnownHostsFile {self.known_hosts}\n"
            "GlobalKnownHostsFile /dev/null\n"
            "IdentityAgent none\n"
            f"IdentityFile {self.key}\n"
        )
        files.create(self.ssh_config, settings.encode())
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()

    @property
    def environment(self) -> dict[str, str]:
        """With these, fleet and Hermes use the lab and none of the user's own files."""
        return {
            "HERMES_HOME": str(self.hermes_root),
            "FLEET_INVENTORY": str(self.inventory),
            "FLEET_SSH_CONFIG": str(self.ssh_config),
            "FLEET_SOCKET_DIR": str(self.sockets),
        }

    def wait_for(self, job: Coroutine[Any, Any, T]) -> T:
        return asyncio.run_coroutine_threadsafe(job, self._loop).result()

    def start(self, name: str, **settings: Any) -> Server:
        server = self.servers[name] = Server(name, self.folder / "hosts" / name, self.public_key, **settings)
        self.wait_for(server.start())
        return server

    def trust(self, server: Server, alias: str | None = None) -> None:
        with open(self.known_hosts, "ab") as file:
            file.write(
                f"{alias or f'[127.0.0.1]:{server.port}'} ".encode() + server.host_key.export_public_key()
            )

    def close(self) -> None:
        self.wait_for(self._shut_down())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
        shutil.rmtree(self.folder, ignore_errors=True)

    async def _shut_down(self) -> None:
        for socket in filter(Path.is_socket, list(self.sockets.glob("*"))):
            await asyncio.to_thread(login.close, str(socket))
        for server in self.servers.values():
            await server.stop()
        if pending := asyncio.all_tasks() - {asyncio.current_task()}:
            await asyncio.wait(pending, timeout=2)
