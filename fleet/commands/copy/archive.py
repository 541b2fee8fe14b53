"""A folder as a tar stream, in both directions."""

import io
import os
import shutil
import stat
import tarfile
import time
from pathlib import Path, PurePosixPath
from typing import IO

# A new file is never setuid, and never writable by others.
NEW_MODE = 0o755
_BUFFER = 1 << 16


class BadArchive(Exception):
    """A host sent something that is no faithful listing of one folder."""


def pack(folder: Path, stream: IO[bytes]) -> list[str]:
    """Write the folder as `item`, then `whole` to show that nothing is missing. Gives the names left out."""
    left_out = []
    now = int(time.time())

    def plain(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
        name = PurePosixPath(member.name).relative_to("item")
        if member.isdev():
            left_out.append(str(name))
            return None
        if member.isdir():  # tarfile passes over sockets without asking this filter
            left_out.extend(str(name / path.name) for path in (folder / name).iterdir() if _is_socket(path))
        if member.islnk():  # each name may have to keep another owner or mode
            member.type, member.linkname = tarfile.REGTYPE, ""
            member.size = (folder / name).stat().st_size
        # One by one, since the Python of Debian 12 has no TarInfo.replace.
        member.mode = member.mode & NEW_MODE | (0o700 if member.isdir() else 0)
        member.mtime, member.uid, member.gid, member.uname, member.gname = now, 0, 0, "", ""
        return member

    # BusyBox reads long names in GNU's format.
    with tarfile.open(fileobj=stream, mode="w|", format=tarfile.GNU_FORMAT, bufsize=_BUFFER) as archive:
        archive.add(folder.resolve(), "item", filter=plain)
        archive.addfile(tarfile.TarInfo("whole"), io.BytesIO())
    return left_out


def _is_socket(path: Path) -> bool:
    return stat.S_ISSOCK(path.lstat().st_mode)


def unpack(stream: IO[bytes], folder: Path, umask: int) -> list[str]:
    """Make `folder` from a host's archive. Gives the names of the devices and pipes that were left out.

    Nothing can land outside it: an entry is always new, and its parent is always a folder made here.
    """
    folders: set[PurePosixPath] = set()
    files: set[PurePosixPath] = set()
    links: dict[PurePosixPath, str] = {}
    left_out = []
    try:
        with tarfile.open(fileobj=stream, mode="r|", bufsize=_BUFFER) as archive:
            for member in archive:
                name = PurePosixPath(member.name)
                is_root = not name.parts and member.isdir()
                if not is_root and (name.parent not in folders or name.name in ("", "..")):
                    raise BadArchive(f"the name {member.name[:200]!r} leads out of the folder")
                path, mode = folder / name, member.mode & NEW_MODE & ~umask
                if member.isdir():
                    path.mkdir()
                    path.chmod(mode | 0o700)
                    folders.add(name)
                elif member.issym():
                    path.symlink_to(member.linkname)
                    links[name] = member.linkname
                elif member.islnk() and PurePosixPath(member.linkname) in links:  # as `cp -al` makes them
                    path.symlink_to(links[PurePosixPath(member.linkname)])
                elif member.islnk():
                    if PurePosixPath(member.linkname) not in files:
                        raise BadArchive(f"{member.name[:200]!r} is a hard link out of the folder")
                    with open(folder / member.linkname, "rb") as first, new_file(path, mode) as file:
                        shutil.copyfileobj(first, file, _BUFFER)
                elif member.isfile() and (content := archive.extractfile(member)):
                    with new_file(path, mode) as file:
                        shutil.copyfileobj(content, file, _BUFFER)
                    files.add(name)
                else:
                    left_out.append(str(name))
    except (tarfile.TarError, ValueError) as error:
        raise BadArchive(f"its archive is damaged ({error})") from None
    if not folders:
        raise BadArchive("its archive is empty")
    return left_out


def new_file(path: Path, mode: int) -> IO[bytes]:
    file = open(path, "xb")  # noqa: SIM115
    os.fchmod(file.fileno(), mode | 0o400)
    return file
