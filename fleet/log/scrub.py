"""Take secrets out of a command line."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from fleet import files
from fleet.masking import MASK, scrubbed

_LENGTH_LIMIT = 2000
_SECRET = r"(?:pass(?:word|wd|phrase)?|pwd|secret|token|credentials?|key|auth(?:orization)?|cookie|psk)"
_WORD = r"""(?:"[^"]*"?|'[^']*'?|[^\s"';&|])+"""
_LATER = r"\b[^;&|]*?"  # in the same simple command

# In each, group 1 stays and the rest is masked.
_NAMED = (
    rf"""(?i)(\b[\w-]{{0,40}}{_SECRET}(?:_\w{{1,40}})?["']?[ \t]*[=:][ \t]*(?:bearer |basic )?){_WORD}""",
    rf"(?i)((?<!\S)--?[\w-]{{0,40}}{_SECRET}[ \t]+)(?!-){_WORD}",
    rf"(?i)(\b(?:password|psk|identified by)[ \t]+){_WORD}",
    rf"(--from-literal[ =][\w.-]+=){_WORD}",
)
_INPUTS = (
    r"(\b(?:echo|printf) )[^;&|]*(?=\|[^;&|]*(?:sudo -\w*S|passwd|cryptsetup|--password-stdin))",
    r"(?s)(<<<?-?[ \t]*).*",  # what follows is a file's content or a program's input
)
# Programs, what lies between their name and a secret, and that secret.
_AFTER_PROGRAMS = (
    (("sshpass", "docker login", "podman login"), rf"{_LATER} -p ?", _WORD),
    (("mysql", "mariadb"), rf"[\w-]*{_LATER} -p", _WORD),
    (("useradd", "usermod", "pihole", "7z", "7za", "7zz"), rf"{_LATER} -p ?", _WORD),
    (("ipmitool", "zip", "unzip"), rf"{_LATER} -P ?", _WORD),
    (("mosquitto_",), rf"[a-z]+{_LATER} -P ?", _WORD),
    (("smbclient", "rpcclient"), rf"{_LATER}%", _WORD),
    (("wpa_passphrase", "pihole setpassword"), " ", r"[^;&|>]*"),
    (("htpasswd", "mosquitto_passwd"), r" -\w*b\w* ", r"[^;&|>]*"),
    (("redis-cli",), rf"{_LATER} -a ", _WORD),
    (("curl",), rf"{_LATER} (?:-u|--user)[ =]?[^\s:]*:", _WORD),
)


def without_secrets(text: str, profiles: Sequence[Path]) -> str:
    """Masks the secrets that these profiles hold, and whatever stands where a secret usually does."""
    known = {value for folder in profiles for value in _secrets_in(text, folder)}
    text = scrubbed(text, *sorted(known, key=len, reverse=True))
    is_long = len(text) > _LENGTH_LIMIT
    text = text[:_LENGTH_LIMIT]
    # Only for the programs that it names, since compiling them all would slow every command.
    after_programs = [
        rf"(\b{program}{between}){secret}"
        for programs, between, secret in _AFTER_PROGRAMS
        for program in programs
        if program in text
    ]
    for place in (*_NAMED, *after_programs, *_INPUTS):
        text = re.sub(place, lambda match: match[1] + MASK, text)
    return f"{text} ..." if is_long else text


def _secrets_in(text: str, profile: Path) -> Iterator[str]:
    """python-dotenv may be missing here, so this reads a line at a time, as Hermes's second reader does."""
    env = (files.read_bytes(f"{profile}/.env") or b"").decode("utf-8-sig", "replace")
    for name, double, single, bare in re.findall(
        r"""\b(\w++) *= *(?:"((?:\\.|[^"])*)"|'(.*?)'|(\S+))""", env
    ):
        value = re.sub(r"\\(.)", r"\1", double) if double else single or bare
        is_in_text = len(value) >= 4 and value in text
        if is_in_text and re.search(rf"(?i){_SECRET}(_|$)", name) and not name.startswith("TERMINAL_"):
            yield value
