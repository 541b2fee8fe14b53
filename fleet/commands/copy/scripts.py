"""Shell scripts that read and write a host's files. They need no sftp server, and tar only for folders."""

import os
import re
import shlex
from functools import cache
from pathlib import Path
from typing import NamedTuple

_WILDCARD = re.compile(r"(\*|\?|\[!?[\w.-]+\])")


class Spot(NamedTuple):
    """Where one file or folder is to go."""

    dest: str  # as the user typed it
    name: str  # its name if `dest` is a folder; empty if `dest` must be none
    into: bool = False  # `dest` is a folder, and is made if need be
    trusted: bool = True  # the names are the user's own and not a host's, so links may be followed


def receive_file(spot: Spot, size: int, mode: int) -> str:
    return _placing(spot, f"receive_file {size} {mode}")


def receive_folder(spot: Spot) -> str:
    return _placing(spot, "receive_folder")


def move_into_place(spot: Spot, item: Path) -> str:
    return _placing(spot, f"item={shlex.quote(str(item.absolute()))}")


def _placing(spot: Spot, receive: str) -> str:
    """`receive` sets $item. The script prints where the copy went."""
    return (
        f"dest={path_word(spot.dest)} name={shlex.quote(spot.name)} token={os.urandom(6).hex()}\n"
        f"into={'yes' * spot.into} trusted={'yes' * spot.trusted}\n"
        f'{_functions()}\nfind_target; {receive}; place "$item" "$target"; printf %s "$target"'
    )


@cache
def _functions() -> str:
    """Without comments and indents, which every host would be sent."""
    lines = map(str.strip, Path(__file__).with_name("place.sh").read_text().splitlines())
    return "\n".join(line for line in lines if line and not line.startswith("#"))


def emit(path: str) -> str:
    """Prints a line that starts with the mode as ls shows it, and then the file, or the folder as a tar."""
    return (
        f"path={path_word(path)}; export LC_ALL=C COPYFILE_DISABLE=1\n"
        'if [ -d "$path" ]; then cd "$path" && echo d && exec tar cf - .; exit 1; fi\n'
        'listed=$(ls -ldLn "$path") || exit 1\n'
        '[ -f "$path" ] || { echo "$path is no file or folder" >&2; exit 1; }\n'
        """printf '%s\\n' "${listed%% *}"; exec cat "$path\""""
    )


def has_wildcard(path: str) -> bool:
    return _WILDCARD.search(path) is not None


def list_matches(pattern: str) -> str:
    """Prints each path with a NUL after it, or nothing if the pattern is a file's very name."""
    return f"[ -e {path_word(pattern)} ] || printf '%s\\000' {path_word(pattern, wildcards=True)}"


def path_word(path: str, wildcards: bool = False) -> str:
    """A path as one shell word with a slash in it, which no program takes for an option.

    A session starts in the account's home. `~` means that, also under sudo, which changes $HOME.
    """
    first, _, rest = path.partition("/")
    if first == "~" or not path:
        start = "./"
    elif re.fullmatch(r"~\w[\w.-]*", first):
        start = first + "/"
    else:
        start, rest = "./" if first else "", path
    pieces = _WILDCARD.split(rest) if wildcards else [rest]
    pieces[::2] = map(shlex.quote, pieces[::2])
    return start + "".join(pieces)
