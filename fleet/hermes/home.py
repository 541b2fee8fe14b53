"""Where Hermes keeps its profiles."""

import contextlib
import fcntl
import os
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from fleet import files
from fleet.ssh.client import Client
from fleet.ssh.clones import KnownMachines
from fleet.ssh.sockets import SocketFolder
from fleet.ssh.user_config import UserConfig
from fleet.trees import Tree

if TYPE_CHECKING:
    from fleet.hermes.catalog.model import Catalog

CONFIG = "config.yaml"
ENV = ".env"
INSTALL = "curl -fsSL https://hermes-agent.nousresearch.com/install.sh | bash"
RESERVED_NAMES = frozenset({"hermes", "default", "test", "tmp", "root", "sudo"})


class Home:
    """Hermes's root folder. It is the default profile, and holds all the others."""

    def __init__(self, root: Path) -> None:
        self.root = root

    @classmethod
    def of_user(cls) -> "Home":
        named = os.environ.get("HERMES_HOME", "").strip() or "~/.hermes"
        path = Path(os.path.abspath(os.path.expanduser(named)))
        return cls(path.parent.parent if path.parent.name == "profiles" else path)

    @cached_property
    def profiles(self) -> Path:
        return self.root / "profiles"

    @property
    def pruned(self) -> Path:
        return self.root / "fleet" / "pruned"

    def profile(self, name: str) -> Path:
        return self.profiles / name

    def profile_names(self) -> list[str]:
        if not self.profiles.is_dir():
            return []
        with os.scandir(self.profiles) as entries:
            return sorted(
                entry.name for entry in entries if not entry.name.startswith(".") and entry.is_dir()
            )

    def client(self, configs: list[Path] | None = None, sockets: Path | None = None) -> Client:
        """Connections are shared among all that use one Hermes root."""
        config = UserConfig(configs) if configs else None
        return Client(
            SocketFolder(str(self.root), sockets), config, KnownMachines(self.root / "fleet" / "machines")
        )

    def tombstone(self, name: str) -> Path:
        """Newer Hermes hides a profile while this file, left by deleting it, exists."""
        return self.profiles / ".deleted" / name

    @cached_property
    def default_config(self) -> Tree:
        return read_config(self.root)

    @cached_property
    def catalog(self) -> "Catalog":
        from fleet.hermes.catalog.installed import installed_catalog

        return installed_catalog(self.root)

    @cached_property
    def default_env(self) -> dict[str, str]:
        return read_env(self.root)


def managed_folder() -> Path:
    """An administrator's settings, which outrank every profile's."""
    return Path(os.environ.get("HERMES_MANAGED_DIR", "").strip() or "/etc/hermes")


@contextlib.contextmanager
def env_lock(folder: Path) -> Iterator[None]:
    """Newer Hermes holds this lock while it rewrites .env."""
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(FileNotFoundError):
            fcntl.flock(stack.enter_context(open(folder / ".env.lock", "rb")), fcntl.LOCK_EX)
        yield


def read_config(folder: Path) -> Tree:
    from fleet.formats.yaml_read import parse_config

    return parse_config(files.read_text(folder / CONFIG) or "", folder / CONFIG)


def read_env(folder: Path) -> dict[str, str]:
    """The values as Hermes gets them, with ${VAR} expanded."""
    from fleet.formats.env_file import expanded_values

    return expanded_values(files.read_text(folder / ENV) or "")
