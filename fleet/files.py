"""Reading files within a limit, and writing them whole and private."""

import contextlib
import os
from pathlib import Path

from fleet.errors import FleetError

SIZE_LIMIT = 10 * 1024 * 1024
PRIVATE = 0o600


def read_bytes(path: str | Path) -> bytes | None:
    """The file's content, or None if there is no such file."""
    content = b""
    try:
        with open(path, "rb", buffering=0) as file:
            # A small first read spares ordinary files a buffer the size of the limit.
            while len(content) <= SIZE_LIMIT and (chunk := file.read(16384 + len(content))):
                content += chunk
    except (FileNotFoundError, NotADirectoryError):
        return None
    if len(content) > SIZE_LIMIT:
        raise FleetError(f"{path} is larger than the limit of 10 MB.", "Check that it is the right file.")
    return content


def size(path: str | Path) -> int:
    """0 if there is no such file."""
    try:
        return os.path.getsize(path)
    except OSError:
        return 0


def decode(content: bytes, path: str | Path) -> str:
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise FleetError(f"{path}, line {line}: not UTF-8 text.", "Save the file as UTF-8.") from None


def read_text(path: str | Path) -> str | None:
    content = read_bytes(path)
    return None if content is None else decode(content, path)


def create(path: str | Path, content: bytes, mode: int = PRIVATE, durable: bool = False) -> None:
    """Write a file that must not exist yet, and is never more open than `mode`."""
    with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
        file.write(content)
        if mode != PRIVATE:
            os.fchmod(file.fileno(), mode)  # the umask may have narrowed it
        if durable:
            file.flush()
            os.fsync(file.fileno())


def replace(path: Path, content: bytes, mode: int = PRIVATE, durable: bool = True) -> None:
    """Swap in new content in one step, through a symlink if the path is one."""
    real = path.resolve()
    draft = real.with_name(f".{real.name}.{os.urandom(4).hex()}.tmp")
    try:
        create(draft, content, mode, durable)
        os.replace(draft, real)
    finally:
        remove(draft)


def append(path: str | Path, content: bytes) -> None:
    """In one write, which other writers cannot come between."""
    descriptor = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, PRIVATE)
    try:
        os.write(descriptor, content)
    finally:
        os.close(descriptor)


def remove(path: str | Path) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.unlink(path)


def tilde(path: str | Path) -> str:
    """The path as people write it."""
    text, home = str(path), os.path.expanduser("~").rstrip("/")
    return "~" + text[len(home) :] if home and text.startswith(home + "/") else text


def mode_from_ls(letters: str) -> int:
    """The permission bits that `ls -l` shows as rwxr-xr-x."""
    return sum(0o400 >> place for place, letter in enumerate(letters[:9]) if letter in "rwxst")
