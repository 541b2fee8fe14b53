"""Take secrets out of a command line."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from fleet import files
from fleet.masking import MASK, scrubbed

_LENGTH_LIMIT = 2000
_SECRET = r"(?:pass(?:word|wd|phrase)?|pwd|secret|token|credentials?|key|auth(?:orization)?|cookie|psk)"
_QUOTED = r""""(?:\\.|[^"\\])*+"?|'[^']*+'?"""
_WORD = rf"""(?:{_QUOTED}|\$\([^)]*+|`[^`]*+`?|\\++[^"']|[^\s"';&|])*+"""
_WORDS = rf"""(?:{_QUOTED}|\\[^"']|[^"';&|>])*+"""  # the rest of a simple command
# In the same simple command. A quote may be an escaped or a closing one, so it is read both ways.
_LATER = rf"""\b(?:[^;&|]*?|(?>{_QUOTED}|[^"';&|])*?)"""

# What comes before a word that is a secret.
_NAMED = (
    rf"""(?i)\b[\w-]{{0,40}}{_SECRET}(?:_?\d+|_\w{{1,40}})?["']?[ \t]*[=:][ \t]*(?:bearer |basic |token )?""",
    rf"(?i)(?<!\S)--?[\w-]{{0,40}}{_SECRET}[ \t]++(?!-)",
    r"(?i)\b(?:password|psk|identified by)[ \t]+",
    r"--from-literal[ =][\w.-]+=",
    r"<<<[ \t]*",
)
_READS_A_SECRET = r"sudo\b[^;&|]* (?:-\w*S|--stdin)|passwd|cryptsetup|--password-stdin"
# Programs, what lies between their name and a secret, and that secret.
_AFTER_PROGRAMS = (
    (("echo", "printf"), rf" (?=(?:{_WORDS})?[^;&|]*\|[^;&|]*(?:{_READS_A_SECRET}))", _WORDS),
    (("sshpass", "docker login", "podman login"), rf"{_LATER} -p ?", _WORD),
    (("mysql", "mariadb"), rf"[\w-]*{_LATER} -p", _WORD),
    (("useradd", "usermod", "pihole", "7z", "7za", "7zz"), rf"{_LATER} -p ?", _WORD),
    (("ipmitool", "zip", "unzip"), rf"{_LATER} -P ?", _WORD),
    (("mosquitto_",), rf"[a-z]+{_LATER} -P ?", _WORD),
    (("smbclient", "rpcclient"), rf"{_LATER}%", _WORD),
    (("wpa_passphrase", "pihole setpassword"), " ", _WORDS),
    (("htpasswd", "mosquitto_passwd"), r" -\w*b\w* ", _WORDS),
    (("redis-cli",), rf"{_LATER} -a ", _WORD),
    (("curl",), rf"{_LATER} (?:-u|--user)[ =]?[^\s:]*:", _WORD),
)
# A file's content or a program's input. With two on one line, all the rest is masked.
_HERE_DOCUMENT = (
    r"""(?ms)((?<!<)<<(-)?+[ \t]*["'\\]?([^\s"'<;&|]++)(?:(?!<<)[^\n])*\n).*?(?=\n(?(2)\t*)\3$|\Z)"""
    r"|((?<!<)<<(?!<)).*"
)


def without_secrets(text: str, profiles: Sequence[Path]) -> str:
    """Masks the secrets that these profiles hold, and whatever stands where a secret usually does."""
    known = {value for folder in profiles for value in _secrets_in(text, folder)}
    text = scrubbed(text, *sorted(known, key=len, reverse=True))
    is_long = len(text) > _LENGTH_LIMIT
    text = text[:_LENGTH_LIMIT]
    if "<<" in text:
        text = re.sub(_HERE_DOCUMENT, lambda match: (match[1] or match[4]) + MASK, text)
    for before in _NAMED:
        text = _masked(text, before, _WORD)
    for programs, between, secret in _AFTER_PROGRAMS:
        # Only for the programs that it names, since compiling them all would slow every command.
        for program in filter(text.__contains__, programs):
            text = _masked(text, rf"\b{program}{between}", secret)
    return f"{text} ..." if is_long else text


def _masked(text: str, before: str, secret: str) -> str:
    pieces, done = [], 0
    for match in re.finditer(before, text):
        start = match.end()
        if start >= done and (end := _end_of_secret(text, start, re.compile(secret))) > start:
            pieces += [text[done:start], MASK]
            done = end
    return "".join(pieces) + text[done:]


def _end_of_secret(text: str, start: int, secret: re.Pattern[str]) -> int:
    """Inside a quote, the closing mark must not pass for an opening one, which would hide later commands."""

    def end_of(pattern: re.Pattern[str], first: int, last: int) -> int:
        found = pattern.match(text, first, last)
        return found.end() if found else first

    for quote in re.finditer(rf"\\.|(?<![^\s;&|])#.*|({_QUOTED})", text):
        if re.match(r'"[^"]*(\$\([^)]*|`[^`]*)"\Z', quote[0]):
            break  # quotes within a substitution nest, so it is safer to mask too much
        if quote[1] and quote.start() < start < quote.end() and quote[1].endswith(quote[1][0]):
            end = end_of(secret, start, quote.end() - 1)
            rest_of_word = end_of(re.compile(_WORD), quote.end(), len(text))
            return rest_of_word if end + 1 == quote.end() < rest_of_word else end
    return end_of(secret, start, len(text))


def _secrets_in(text: str, profile: Path) -> Iterator[str]:
    """python-dotenv may be missing here, so this reads a line at a time, as Hermes's second reader does."""
    env = (files.read_bytes(f"{profile}/.env") or b"").decode("utf-8-sig", "replace")
    # A bare value is a word, as in `export A=1 B=2`, or the rest of its line.
    for name, double, single, word, rest in re.findall(
        r"""\b(\w++) *= *(?:"((?:\\.|[^"])*)"|'(.*?)'|(\S+)(?=((?:[ \t]++[^\s#]\S*){0,20})))""", env
    ):
        values = [re.sub(r"\\(.)", r"\1", double)] if double else [single, word, word + rest]
        found = [value for value in values if len(value) >= 4 and value in text]
        if found and re.search(rf"(?i){_SECRET}\d*(_|$)", name) and not name.startswith("TERMINAL_"):
            yield from found
