"""The outline of an ssh config: its files and Host lines. What it means is left to `ssh -G`."""

import fnmatch
import glob
import hashlib
import os
import re
import shlex
from functools import cached_property
from pathlib import Path

from fleet.ssh.checksum import state_of

_LINE = re.compile(
    r"^[ \t]*(host|match|include|canonicalizehostname)[ \t=]+(.*)", re.IGNORECASE | re.MULTILINE
)
_INCLUDE_DEPTH = 16  # OpenSSH's own limit
_SYSTEM = Path("/etc/ssh/ssh_config")

_FORCED = """\
BatchMode yes
RemoteCommand none
RequestTTY no
SessionType default
StdinNull no
ForkAfterAuthentication no
PermitLocalCommand no
ClearAllForwardings yes
"""
_FALLBACKS = """\
  StrictHostKeyChecking accept-new
  ConnectTimeout 10
  ServerAliveInterval 15
  ServerAliveCountMax 3
"""


class UserConfig:
    """The ssh config files that apply, and as much of their content as caching needs."""

    def __init__(self, paths: list[Path]) -> None:
        self.paths = paths
        self.files: list[Path] = []  # every file that was read, included ones too
        self.host_lines: list[list[str]] = []
        self.conditional = False  # more than Host lines decides what applies
        self.volatile = False  # the same files can resolve differently next time
        self._states: dict[str, object] = {}  # of each file and folder, from just before it was read
        self._has_deep_globs = False
        self._two_passes = False
        self._content = hashlib.sha256()
        for path in paths:
            self._scan(path, _SYSTEM.parent if path == _SYSTEM else Path.home() / ".ssh", ())

    @classmethod
    def of_user(cls) -> "UserConfig":
        """The user's and the system's config, or $FLEET_SSH_CONFIG alone, as with `ssh -F`."""
        named = os.environ.get("FLEET_SSH_CONFIG")
        return cls([Path(named).absolute()] if named else [Path.home() / ".ssh" / "config", _SYSTEM])

    @property
    def fingerprint(self) -> str:
        return self._content.hexdigest()

    @property
    def states(self) -> dict[str, object] | None:
        """Each path's `state_of`. While none changes, nor does any route. None if that is not certain."""
        return None if self.volatile or self._has_deep_globs else self._states

    @cached_property
    def wrapper(self) -> str:
        """A config for `ssh -F`: what unattended commands need, the user's own files, then fallbacks."""
        paths = (path for path in self.paths if str(path) != os.devnull)
        includes = "".join(f"Include {quoted(_pattern_for(path))}\n" for path in paths)
        # `Match final` would add a second pass to a config that has none, and so change its meaning.
        last = "Match final all" if self._two_passes else "Host *"
        return (
            f"# Written by fleet. The first value of an option wins.\n{_FORCED}{includes}{last}\n{_FALLBACKS}"
        )

    def singles_out(self, address: str) -> bool:
        """Whether this address may resolve differently from one that the config never mentions."""
        names, globs = self._patterns
        return self.conditional or address.lower() in names or bool(globs.match(address.lower()))

    @cached_property
    def _patterns(self) -> tuple[set[str], re.Pattern[str]]:
        patterns = {word.lstrip("!").lower() for line in self.host_lines for word in line} - {"*"}
        globs = [
            fnmatch.translate(word.replace("[", "[[]")) for word in patterns if "*" in word or "?" in word
        ]
        return patterns, re.compile("|".join(globs) or "(?!)")

    def _scan(self, path: Path, base: Path, parents: tuple[Path, ...]) -> None:
        self._states.setdefault(str(path), state_of(str(path)))
        try:
            content = path.read_bytes()
            status = path.stat()
        except OSError:
            return  # ssh itself skips or reports it
        self._content.update(ascii((str(path), status.st_mode, status.st_uid)).encode() + content)
        self.files.append(path)
        text = content.decode("utf-8-sig", "replace")
        self.volatile |= "${" in text
        for keyword, rest in _LINE.findall(text):
            words = _words(rest)
            match keyword.lower():
                case "host":
                    self.host_lines.append(words)
                case "match":
                    criteria = {word.lower().lstrip("!").partition("=")[0] for word in words}
                    self._two_passes |= "final" in criteria
                    self.conditional |= bool(criteria - {"all", "final"}) or self._two_passes
                    self.volatile |= bool(criteria & {"exec", "localnetwork"})
                case "canonicalizehostname" if rest.strip().lower() not in ("no", "false"):
                    self.conditional = self.volatile = self._two_passes = True
                case "include" if len(parents) < _INCLUDE_DEPTH and path not in parents:
                    if "%" in rest or "${" in rest:
                        self.conditional = self.volatile = True
                    for included in (found for word in words for found in self._included(word, base)):
                        self._scan(included, base, (*parents, path))

    def _included(self, word: str, base: Path) -> list[Path]:
        pattern = os.path.join(glob.escape(str(base)), os.path.expanduser(word))
        place = os.path.dirname(pattern) if _is_glob(pattern) else pattern
        self._has_deep_globs |= _is_glob(place)
        self._states.setdefault(place, state_of(place))
        return [Path(found) for found in sorted(glob.glob(pattern))]


def quoted(word: str) -> str:
    """One word of an option's value, whatever it holds."""
    return '"' + word.replace("\\", "\\\\").replace('"', '\\"') + '"'


def quoted_path(path: str | Path) -> str:
    """A path for an option that expands % tokens."""
    return quoted(str(path).replace("%", "%%"))


def _pattern_for(path: Path) -> str:
    """Include takes a glob. Newer OpenSSH also expands % and ${ there, and older knows no escape for them."""
    pattern = glob.escape(str(path)).replace("\\", "\\\\").replace("$", "[$]").replace("\n", "?")
    return pattern.replace("%", "[$-&]")


def _is_glob(path: str) -> bool:
    return glob.escape(path) != path


def _words(text: str) -> list[str]:
    text = re.sub(r"(^|\s)#.*", "", text)
    try:
        return shlex.split(text) if re.search(r"[\"'\\]", text) else text.split()
    except ValueError:
        return text.split()
