"""Read the files of which each profile gets a copy: the persona, the skills and a provider's plugin."""

import hashlib
import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from fleet import files
from fleet.errors import FleetError
from fleet.hermes.catalog.installed import PROVIDER_PLUGINS
from fleet.hermes.home import Home
from fleet.hermes.models.endpoints import choices, plain_name
from fleet.inventory.model import Settings
from fleet.trees import Tree

SOUL = "SOUL.md"
SKILLS = "skills"
FILE_LIMIT = 2000
SIZE_LIMIT = 20 << 20
_SKILL = "SKILL.md"
_ENTRY_LIMIT = 50_000  # stops the search of a folder that was named by mistake, such as a home
_TOO_MUCH = "Hermes uploads skills to the host. Name fewer, or move large files out of them."


class Copy(NamedTuple):
    """One file to put in a profile."""

    content: bytes
    mode: int
    checksum: str


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def is_copied_file(name: str) -> bool:
    return name == SOUL or name.startswith((f"{SKILLS}/", f"{PROVIDER_PLUGINS}/"))


class Originals:
    """Reads each source once, however many profiles get it."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._soul, self._skills_in, self._files_in = cache(_soul), cache(_skills_in), cache(_files_in)

    def copies(self, settings: Settings, config: Tree) -> dict[str, Copy]:
        """By path within the profile. A later skill replaces an earlier one of the same name, as a whole."""
        folders = dict(self._provider_plugins(config))
        for path in settings.skills:
            folders |= self._skills_in(Path(os.path.abspath(path)))
        copies = {SOUL: self._soul(Path(settings.soul))} if settings.soul else {}
        for place, folder in folders.items():
            copies |= {f"{place}/{name}": copy for name, copy in self._files_in(folder).items()}
            _keep_to_limits(len(copies), sum(len(copy.content) for copy in copies.values()), folder)
        return copies

    def _provider_plugins(self, config: Tree) -> Iterator[tuple[str, Path]]:
        """A profile sees only its own plugins, and not one that gives the default profile its provider."""
        named = {plain_name(choice.get("provider")) for _, choice in choices(config)}
        named |= {self._home.catalog.canonical.get(name, name) for name in named}
        for marker in sorted((self._home.root / PROVIDER_PLUGINS).glob("*/__init__.py")):
            if plain_name(marker.parent.name) in named:
                yield f"{PROVIDER_PLUGINS}/{marker.parent.name}", marker.parent


def _soul(path: Path) -> Copy:
    if not path.is_file():
        raise FleetError(
            f"soul: {files.tilde(path)} is not a file.", "Give its path, relative to the inventory."
        )
    content = files.decode(_read(path).content, path).encode()  # Hermes takes a BOM for hidden text
    return Copy(content, files.PRIVATE, checksum(content))


def _skills_in(top: Path) -> dict[str, Path]:
    """Each skill's folder, by its place in a profile. Folders in between are Hermes's categories."""
    if not top.is_dir():
        fix = "Name a skill's folder, or a folder of them, relative to the inventory."
        raise FleetError(f"skills: {files.tilde(top)} is not a folder.", fix)
    found = {}
    for folder, inner, names in _walk(top):
        if _SKILL in names:
            inner.clear()
            found[f"{SKILLS}/{top.name if folder == top else folder.relative_to(top)}"] = folder
        elif other := next((name for name in names if name.lower() == _SKILL.lower()), None):
            raise FleetError(
                f"skills: Hermes would not find {files.tilde(folder / other)}.", f"Call it {_SKILL}."
            )
    if not found:
        raise FleetError(
            f"skills: there is no {_SKILL} in or under {files.tilde(top)}.", "Each skill needs one."
        )
    return found


def _files_in(top: Path) -> dict[str, Copy]:
    found, size, real = {}, 0, top.resolve()
    for folder, inner, names in _walk(top):
        for path in (folder / name for name in (*inner, *names)):
            if path.is_symlink() and not Path(os.path.realpath(path)).is_relative_to(real):
                message = f"{files.tilde(path)} is a link that leaves {top.name}, so fleet will not copy it."
                raise FleetError(message, "Replace the link with a copy, if every host may have that.")
        for path in filter(Path.is_file, (folder / name for name in names)):
            copy = found[str(path.relative_to(top))] = _read(path)
            size += len(copy.content)
            _keep_to_limits(len(found), size, top)
    return found


def _walk(top: Path) -> Iterator[tuple[Path, list[str], list[str]]]:
    """Without hidden files, such as .git and .env, and Python's caches."""

    def refuse(error: OSError) -> None:
        raise _unreadable(error)

    entries = 0
    for folder, inner, names in os.walk(top, onerror=refuse, followlinks=True):
        entries += len(inner) + len(names)
        if entries > _ENTRY_LIMIT:
            message = f"skills: {files.tilde(top)} has more than the limit of {_ENTRY_LIMIT:,} entries."
            raise FleetError(message, "Name a folder that holds only skills.")
        here = Path(folder)
        if here.is_symlink() and here != top and here.parent.resolve().is_relative_to(here.resolve()):
            inner.clear()  # a link to a folder above it would lead round in a circle
            continue
        inner[:] = sorted(name for name in inner if not name.startswith(".") and name != "__pycache__")
        yield here, inner, sorted(name for name in names if not name.startswith("."))


def _read(path: Path) -> Copy:
    try:
        content = files.read_bytes(path) or b""
        return Copy(content, files.PRIVATE | path.stat().st_mode & 0o100, checksum(content))
    except OSError as error:
        raise _unreadable(error) from None


def _unreadable(error: OSError) -> FleetError:
    return FleetError(
        f"Cannot read {files.tilde(error.filename)}: {error.strerror}.", "Check its owner and mode."
    )


def _keep_to_limits(count: int, size: int, folder: Path) -> None:
    if count > FILE_LIMIT or size > SIZE_LIMIT:
        limits = f"{FILE_LIMIT:,} files or {SIZE_LIMIT >> 20} MB"
        raise FleetError(
            f"skills: with {files.tilde(folder)}, a profile is over the limit of {limits}.", _TOO_MUCH
        )
