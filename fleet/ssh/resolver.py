"""Ask `ssh -G` what a set of options comes to, and remember while the config files stay the same."""

import contextlib
import hashlib
import json
import os
import re
import subprocess
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from fleet import files
from fleet.errors import FleetError
from fleet.event import Event
from fleet.parallel import in_parallel
from fleet.progress import OnProgress, Stage
from fleet.ssh.checksum import cksum
from fleet.ssh.user_config import UserConfig

_CACHE_LIMIT = 50_000


class Resolved(NamedTuple):
    """The settings that fleet needs, out of all that `ssh -G` prints."""

    checksum: int  # of all settings
    hostname: str
    user: str
    port: int
    proxyjump: str
    proxycommand: str
    hostkeyalias: str
    stricthostkeychecking: str
    userknownhostsfile: str
    identityfile: list[str]
    sendenv: list[str]


class Unresolvable(FleetError):
    """ssh is missing, or rejects the options or the user's config."""


def ask_ssh(command: Sequence[str], question: Sequence[str]) -> bytes:
    """What `ssh -G` prints."""
    result = subprocess.run(
        [*command, "-G", *question], stdin=subprocess.DEVNULL, capture_output=True, check=False
    )
    if result.returncode:
        said = "; ".join(result.stderr.decode(errors="replace").strip().splitlines())
        fix = "Mend the option that ssh names, in the inventory's ssh table or in your ssh config."
        if "sessiontype" in said:
            fix = "fleet needs OpenSSH 8.7 or later; `ssh -V` shows yours."
        raise Unresolvable(f"ssh rejects its settings: {said}", fix)
    return result.stdout


def settings_in(answer: bytes) -> list[tuple[str, str]]:
    """Each name and value that `ssh -G` printed. A name may come more than once."""
    return [line.partition(" ")[::2] for line in os.fsdecode(answer).splitlines()]


def paths_in(value: str) -> list[str]:
    """`ssh -G` joins a setting's paths with spaces, which a path may also hold."""
    return re.split(r" (?=[/~])", value)


class Resolver:
    """Asks `ssh -G`, and keeps the answers in a file for as long as the config stays the same."""

    def __init__(
        self,
        command: list[str],
        config: UserConfig,
        cache: Path,
        prepare: Callable[[], None],
        on_progress: OnProgress,
    ) -> None:
        self._command = command
        self._prepare = prepare
        self._on_progress = on_progress
        self._cache = None if config.volatile else cache
        program = os.stat(command[0])
        self._stamp = ascii(
            (command, program.st_mtime_ns, program.st_size, config.fingerprint, Path.home(), Resolved._fields)
        )
        self._known: dict[str, Resolved] = {}
        self._rejected: dict[str, Unresolvable] = {}
        self._read_cache()

    def _read_cache(self) -> None:
        with contextlib.suppress(OSError, ValueError, TypeError):
            stamp, _, body = (self._cache.read_bytes() if self._cache else b"").partition(b"\n")
            if stamp == self._seal(body) and len(entries := json.loads(body)) < _CACHE_LIMIT:
                self._known = {key: Resolved(*entry) for key, entry in entries.items()}

    def _write_cache(self) -> None:
        if self._cache:
            body = json.dumps(dict(self._known)).encode()
            with contextlib.suppress(OSError):
                files.replace(self._cache, self._seal(body) + b"\n" + body, durable=False)

    def _seal(self, body: bytes) -> bytes:
        """It differs for another config, and for a file that is damaged in any way."""
        return hashlib.sha256(self._stamp.encode() + body).hexdigest().encode()

    def get(self, arguments: Sequence[str]) -> Resolved:
        key = "\0".join(arguments)
        if key not in self._known:
            self.prefetch([arguments])
        if error := self._rejected.get(key):
            raise Unresolvable(error.message, error.fix)
        return self._known[key]

    def prefetch(self, many: Iterable[Sequence[str]]) -> None:
        keys = {"\0".join(arguments) for arguments in many}
        wanted = [key for key in keys if key not in self._known and key not in self._rejected]
        if not wanted:
            return
        self._prepare()
        stage = Stage(self._on_progress, "Reading the ssh config", len(wanted))

        def ask(key: str) -> None:
            self._ask(key)
            stage.advance()

        with Event() as stop:
            in_parallel(ask, wanted, min(16, 2 * (os.cpu_count() or 1)), stop)
        self._write_cache()

    def _ask(self, key: str) -> None:
        try:
            answer = ask_ssh(self._command, key.split("\0"))
        except Unresolvable as error:
            self._rejected[key] = error
            return
        pairs = settings_in(answer)
        single = dict(pairs)
        self._known[key] = Resolved(
            cksum(answer),
            single["hostname"],
            single["user"],
            int(single["port"]),
            single.get("proxyjump", ""),
            single.get("proxycommand", ""),
            single.get("hostkeyalias", ""),
            single["stricthostkeychecking"],
            single.get("userknownhostsfile", ""),
            [value for name, value in pairs if name == "identityfile"],
            [value for name, value in pairs if name == "sendenv"],
        )
