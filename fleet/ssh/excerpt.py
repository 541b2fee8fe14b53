"""A long ssh config cut down to what can concern a few hosts.

Each `ssh -G` reads the whole config, so resolving all of its aliases would take quadratic time.
"""

import glob
import re
from collections.abc import Iterable
from pathlib import Path

from fleet import files
from fleet.ssh.user_config import UserConfig, included_paths, words_of

_BLOCK_START = re.compile(r"^(?=[ \t]*(?:host|match)[ \t=])", re.IGNORECASE | re.MULTILINE)
_HOST = re.compile(r"[ \t]*host[ \t=]+(.*)", re.IGNORECASE)
_INCLUDE = re.compile(r"^[ \t]*include[ \t=]+(.*)", re.IGNORECASE | re.MULTILINE)


class Excerpts:
    """For a config in which Host lines alone decide. A block goes if it names only other hosts."""

    def __init__(self, config: UserConfig, folder: Path) -> None:
        self._config = config
        self._folder = folder
        self._blocks: list[tuple[Path, str]] = []
        self._by_name: dict[str, list[int]] = {}  # under "", the blocks that always stay
        for path in config.bases:
            for block in _BLOCK_START.split(path.read_bytes().decode(errors="surrogateescape")):
                host = _HOST.match(block)
                names = words_of(host[1]) if host and not re.search(r"[*?!\"'\\]", host[1]) else []
                for name in names or [""]:
                    self._by_name.setdefault(name.lower(), []).append(len(self._blocks))
                self._blocks.append((path, block))

    def write(self, label: str, addresses: Iterable[str]) -> Path:
        """A config for `ssh -F` that resolves these addresses as the whole one does."""
        copies = {path: self._folder / f"{label}-{number}" for number, path in enumerate(self._config.bases)}
        texts = dict.fromkeys(copies, "")
        kept = {index for name in ("", *addresses) for index in self._by_name.get(name.lower(), ())}
        for path, block in map(self._blocks.__getitem__, sorted(kept)):
            texts[path] += block
        for path, text in texts.items():

            def include_copies(line: re.Match[str], base: Path = self._config.bases[path]) -> str:
                found = (copies[each] for each in included_paths(words_of(line[1]), base) if each in copies)
                return "\n".join(f'Include "{glob.escape(str(copy))}"' for copy in found)

            files.create(copies[path], _INCLUDE.sub(include_copies, text).encode(errors="surrogateescape"))
        top = self._folder / label
        files.create(
            top, self._config.wrapping(copies[p] for p in self._config.paths if p in copies).encode()
        )
        return top
