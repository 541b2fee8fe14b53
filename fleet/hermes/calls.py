"""What Hermes asks ssh to run, as commands that work on any host with bash and harm none.

The launcher loads this module for each call, so it does without re and shlex.
"""

from __future__ import annotations

from fleet.ssh.command import Command
from fleet.ssh.framing import NO_PROFILE

# Hermes gives up on a host whose shell takes longer than this for one of its first calls.
SHELL_START_LIMIT = 10

# A shell test. Hermes makes ~/.hermes on every host, but only a real install has one of these in it.
HAS_OWN_HERMES = "[ -e ~/.hermes/config.yaml ] || [ -e ~/.hermes/.env ] || [ -e ~/.hermes/state.db ]"

# Hermes replays a login shell's aliases and functions for its own file tools. Other functions stay,
# since tools such as conda and pyenv rest on them.
_FILE_TOOLS = (
    "awk base64 cat cd chmod chown command cp cut dd diff dirname echo file find grep head ls mkdir mktemp "
    "mv od printf pwd readlink realpath rg rm sed sha256sum sort stat tail tar test touch tr wc xargs"
)
_DROP_FUNCTIONS = f"unset -f {_FILE_TOOLS}; "
_DROP_ALIASES = (
    "compgen -a >/dev/null && for fleet_name in $(compgen -a); do\n"  # most have none, and are spared a fork
    '  case $(type -at -- "$fleet_name") in *file*|*builtin*|*keyword*) unalias -- "$fleet_name" ;; esac\n'
    "done; unset fleet_name\n"
)

_UPLOAD = "tar xf - --no-overwrite-dir -C "


def command_for(
    words: list[str],
    *,
    stdin: bytes | int = b"",
    variables: dict[str, str] | None = None,
    allow_remote_hermes: bool = False,
    read_only: bool = False,
) -> Command:
    """`words` are the arguments that follow ssh's destination."""
    script = _unquoted(words[-1])
    if script is not None and words[:-1] in (["bash", "-c"], ["bash", "-l", "-c"]):
        script = _mend_background(script)
        if "-l" in words[:-1]:
            text = f"{_DROP_ALIASES}{_DROP_FUNCTIONS}{script}"
            return Command(text, shell="bash -l", stdin=stdin, variables=variables)
        text = f"{_DROP_FUNCTIONS}{script}"
    else:
        text = _file_sync(" ".join(words), allow_remote_hermes, read_only)
    return Command(text, shell="bash", stdin=stdin, variables=variables)


def _unquoted(word: str) -> str | None:
    """The text that shlex.quote made this word from."""
    text = word[1:-1].replace("""'"'"'""", "'")
    if word == "'" + text.replace("'", """'"'"'""") + "'":
        return text
    return word if word.isalnum() else None


def _mend_background(script: str) -> str:
    """Hermes starts a background command in a login shell, and keeps the call's output open meanwhile."""
    before, start, command = script.partition("\neval 'mkdir -p ")
    folder, launch, rest = command.partition(" && ( nohup bash -lc ")
    if not launch or " " in folder or "/hermes_bg_" not in rest:
        return script
    shell = f"bash ${{{NO_PROFILE}:+--noprofile}} -lc"
    return f"{before}{start}{folder} && exec >/dev/null 2>&1 && ( nohup {shell} {rest}"


def _file_sync(line: str, allow_remote_hermes: bool, read_only: bool) -> str:
    """Hermes copies skills to ~/.hermes on the host and back, with four fixed commands.

    Others pass unchanged.
    """
    if "/.hermes" not in line:
        return line
    if line.startswith(_UPLOAD):
        line, instead = _upload(line), "cat >/dev/null"
    elif line.startswith("tar cf - "):
        instead = "dd if=/dev/zero bs=10240 count=1 2>/dev/null"  # an empty archive
    elif line.startswith(("mkdir -p ", "rm -f ")):
        instead = ":"
    else:
        return line
    if read_only:
        return instead
    return line if allow_remote_hermes else f"if {HAS_OWN_HERMES}; then {instead}; else {line}\nfi"


def _upload(line: str) -> str:
    """Only GNU tar can leave the modes of existing folders alone. cp does so everywhere."""
    folder = line.removeprefix(_UPLOAD)
    return (
        f"if tar --version 2>/dev/null | grep -q GNU; then {line}; exit; fi\n"
        f"unpacked=$(mktemp -d {folder}/.upload.XXXXXX) || exit\n"
        """trap 'rm -rf "$unpacked"' EXIT\n"""
        f'tar xf - -C "$unpacked" && cp -Rf "$unpacked/." {folder}'
    )
