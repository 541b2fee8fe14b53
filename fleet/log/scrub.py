"""Take secrets out of a command line."""

import re
from collections.abc import Sequence
from pathlib import Path

from fleet import files
from fleet.masking import MASK, scrubbed

_LENGTH_LIMIT = 2000
_SECRET = r"(?:pass(?:word|wd|phrase)?|pwd|secret|token|credentials?|key|auth(?:orization)?|cookie|psk)"
_WORD = r"""(?:"[^"]*"?|'[^']*'?|[^\s"';&|])+"""

# In each, group 1 stays and the rest is masked.
_PLACES = [
    re.compile(pattern)
    for pattern in (
        rf"""(?i)(\b[\w-]{{0,40}}{_SECRET}(?:_\w{{1,40}})?["']?[ \t]*[=:][ \t]*(?:bearer |basic )?){_WORD}""",
        rf"(?i)((?<!\S)--?[\w-]{{0,40}}{_SECRET}[ \t]+)(?!-){_WORD}",
        rf"(?i)(\b(?:password|psk|identified by)[ \t]+){_WORD}",
        rf"(\b(?:sshpass|docker login|podman login)\b[^;&|]*? -p ?){_WORD}",
        rf"(\b(?:mysql|mariadb)[\w-]*\b[^;&|]*? -p){_WORD}",
        rf"(\b(?:useradd|usermod|pihole|7z[az]?)\b[^;&|]*? -p ?){_WORD}",
        rf"(\b(?:ipmitool|mosquitto_[a-z]+|zip|unzip)\b[^;&|]*? -P ?){_WORD}",
        rf"(\b(?:smbclient|rpcclient)\b[^;&|]*?%){_WORD}",
        r"(\b(?:wpa_passphrase|pihole setpassword|(?:htpasswd|mosquitto_passwd) -\w*b\w*) )[^;&|>]*",
        rf"(--from-literal[ =][\w.-]+=){_WORD}",
        rf"(\bredis-cli\b[^;&|]*? -a ){_WORD}",
        rf"(\bcurl\b[^;&|]*? (?:-u|--user)[ =]?[^\s:]*:){_WORD}",
        r"(\b(?:echo|printf) )[^;&|]*(?=\|[^;&|]*(?:sudo -\w*S|passwd|cryptsetup|--password-stdin))",
        r"(?s)(<<<?-?[ \t]*).*",  # what follows is a file's content or a program's input
    )
]


def without_secrets(text: str, profiles: Sequence[Path]) -> str:
    """Masks the secrets that these profiles hold, and whatever stands where a secret usually does."""
    known = sorted({value for folder in profiles for value in _secrets_of(folder)}, key=len, reverse=True)
    text = scrubbed(text, *known)
    is_long = len(text) > _LENGTH_LIMIT
    text = text[:_LENGTH_LIMIT]
    for place in _PLACES:
        text = place.sub(lambda match: match[1] + MASK, text)
    return f"{text} ..." if is_long else text


def _secrets_of(folder: Path) -> list[str]:
    """python-dotenv may be missing here, so this reads a line at a time, as Hermes's second reader does."""
    text = (files.read_bytes(folder / ".env") or b"").decode("utf-8-sig", "replace")
    secrets = []
    for name, double, single, bare in re.findall(
        r"""(?m)(\w+) *= *(?:"((?:\\.|[^"])*)"|'(.*?)'|(\S+))""", text
    ):
        value = re.sub(r"\\(.)", r"\1", double) or single or bare
        if len(value) >= 4 and re.search(rf"(?i){_SECRET}(_|$)", name) and not name.startswith("TERMINAL_"):
            secrets.append(value)
    return secrets
