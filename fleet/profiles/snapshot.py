"""A profile's files as they are on disk."""

import os
import stat
from functools import cached_property
from pathlib import Path

from fleet import files
from fleet.errors import FleetError
from fleet.formats.env_file import EnvFile
from fleet.formats.yaml_edit import edited
from fleet.formats.yaml_read import parse_config
from fleet.hermes.home import CONFIG, ENV
from fleet.profiles.record import RECORD, Record, parse_record
from fleet.trees import Tree

_BOM = b"\xef\xbb\xbf"


class Snapshot:
    """Reads and parses the files of one profile's folder."""

    def __init__(self, folder: Path, contents: dict[str, bytes | None] | None = None) -> None:
        """Files named in `contents` are taken from there; the rest are read once, when needed."""
        self.folder = folder
        self._contents = contents or {}

    def content(self, name: str) -> bytes | None:
        if name not in self._contents:
            self._contents[name] = files.read_bytes(f"{self.folder}/{name}")
        return self._contents[name]

    def mode(self, name: str) -> int | None:
        return None if self.content(name) is None else stat.S_IMODE(os.stat(f"{self.folder}/{name}").st_mode)

    def text(self, name: str) -> str:
        return files.decode(self.content(name) or b"", f"{self.folder}/{name}")

    @cached_property
    def config(self) -> Tree:
        return parse_config(self.text(CONFIG), f"{self.folder}/{CONFIG}", unique_keys=True)

    @cached_property
    def env(self) -> EnvFile:
        env = EnvFile(self.text(ENV))
        if env.broken_line:
            message = (
                f"{self.folder}/{ENV}, line {env.broken_line}: a quote is not closed, or text follows it."
            )
            raise FleetError(message, "Mend that line; fleet leaves the file alone until then.")
        return env

    @cached_property
    def record(self) -> Record | None:
        return parse_record(self.content(RECORD), self.folder)

    def config_holding(self, data: Tree) -> bytes:
        return self.config_bytes(edited(self.text(CONFIG), self.config, data, f"{self.folder}/{CONFIG}"))

    def config_bytes(self, text: str) -> bytes:
        """With a BOM, if the file has one."""
        bom = _BOM if (self.content(CONFIG) or b"").startswith(_BOM) else b""
        return bom + text.encode()
