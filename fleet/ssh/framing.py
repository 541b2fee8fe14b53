"""Wrap a command so that it arrives unchanged, and so that its output can be told from all other text.

A framed command waits for one line on stdin, which fleet sends only over a session that has opened. So a
request that got no answer can be given up without the command ever running. It then prints a random mark on
both streams, and its process group. What comes before the mark is from the shell's start-up files.
"""

from __future__ import annotations

import os

from fleet.ssh.command import Command

NO_PROFILE = "FLEET_NO_PROFILE"  # exported where bash's profile files never hand control back

_POSIX_SHELLS = ("bash", "zsh", "sh", "dash", "ash", "ksh")
_ARGUMENT_LIMIT = 120_000  # Linux takes 128 KB in one argument
_LONG_SCRIPT = 1000  # characters. `read` takes one at a time, so past this the shell's own reader is quicker
_NOISE_KEPT = 65536

# The frame skips empty lines, so a few go first for a start-up file that asks a question with `read`.
_PADDING = b"\n" * 8
INPUT_TAKEN = 125  # the frame's exit code if its line never arrives

# These have no backslash, "!" or newline, so that fish, tcsh and nushell all pass them on.
_GATE = 'until IFS= read -r fleet_script || {give_up}; [ -n "$fleet_script" ]; do :; done'
_READ_SCRIPT = _GATE.format(give_up=f"exit {INPUT_TAKEN}")
_RUN_NEXT_LINE = f'{_READ_SCRIPT}; eval "$fleet_script"'
RUN_EACH_LINE = f"while :; do {_RUN_NEXT_LINE}; done"
_START_BASH = f"exec bash --norc -c '{_RUN_NEXT_LINE}'"
_START_SH = f"exec sh -c '{_RUN_NEXT_LINE}'"
_BASH_OR_SH = '"$(command -v bash || echo sh)"'

# Descendants outside the group are found one by one: timeout and setsid make groups of their own, and older
# Dropbear makes none. It exits with 1 if some process is not the account's to end, as after sudo.
_END_GROUP = """\
export LC_ALL=C
tree() { echo $1; for child in $(pgrep -P $1); do tree $child; done; }
alive() { for each in $targets; do kill -0 $each && return; done; return 1; }
finish() { case $(for each in $targets; do kill -0 $each 2>&1; done) in *ermitted*) exit 1; esac; exit 0; }
targets=-$group members=" $(echo $(pgrep -g $group)) "
for each in $(tree $group); do case $members in *" $each "*) ;; *) targets="$targets $each"; esac; done
kill -TERM $targets
for n in 1 2 3 4 5 6 7 8 9 10; do alive || finish; sleep 0.1 || sleep 1; done
kill -KILL $targets; finish
"""

# A start-up file may swallow the front of a long line. With no "#", the rest ends in an open quote.
_UNESCAPED = frozenset(map(chr, range(32, 127))) - frozenset("'%#")


class Frame:
    """One command as it is sent: a line for the login shell, and the first bytes of its stdin."""

    def __init__(self, command: Command, login_shell: str | None = None) -> None:
        """A command for the login shell needs that shell's name, or None where the host has no sh."""
        self._random = os.urandom(12).hex()
        self.stdout_mark = f"{self._random}-out ".encode()
        self.stderr_mark = f"{self._random}-err".encode()
        self.password_prompt = f"{self._random}-password".encode()
        run = _evaluated(command.text)
        marks = f"{self._marks('$$')} || exit"
        marked = f"{marks}; {run}"
        # For a shell's arguments. On a line of its own, the last program takes the shell's place, as with
        # ssh. Otherwise `pgrep -f` would find its own pattern there.
        argument = f"{marks}\n{command.text}"
        if command.shell == "bash or sh" and command.stdin == b"":
            # As in a spare. Given an empty pipe, rg would search that and not the folder.
            argument = f"exec </dev/null; {argument}"
        if command.sudo:
            self.line, self.opening = _through_sh(self._as_root(command))
        elif command.shell == "sh":
            self.line, self.opening = _through_sh(marked)
        elif command.shell == "bash":
            self.line, self.opening = _START_BASH, _bash_line(marked, command)
        elif command.shell == "bash -l":
            self.line, self.opening = _START_BASH, _bash_line(self._after_profile(run), command)
        elif command.shell == "plain" or login_shell is None:
            self.line, self.opening = command.text, b""
        elif command.shell == "bash or sh" and login_shell != "bash":
            inside = f"exec {_BASH_OR_SH} -c {quote(argument)}"
            self.line, self.opening = _through_sh(inside)
        elif login_shell in _POSIX_SHELLS and len(os.fsencode(argument)) < _ARGUMENT_LIMIT:
            self.line, self.opening = f"{_READ_SCRIPT}; {argument}", b"go\n"
        else:
            # The login shell would go on to the command, whatever became of this sh.
            abort = "{ kill -9 $PPID; exit; }"
            start = f'trap "" PIPE; {_GATE.format(give_up=abort)}; {self._marks("$PPID")} || {abort}'
            self.line, self.opening = f"sh -c '{start}'; {command.text}", b"go\n"
        if self.opening:
            self.opening = _PADDING + self.opening

    @property
    def is_marked(self) -> bool:
        return bool(self.opening)

    def _marks(self, group: str) -> str:
        """The quotes keep a shell that echoes or quotes this line from printing the mark itself."""
        return f'echo {self._random}""-err >&2; echo {self._random}""-out {group}'

    def _after_profile(self, run: str) -> str:
        """A profile may end in `exec fish`.

        It never sees the command's input, and the command runs without it.
        """
        # Whichever shell reads the one word from the pipe runs the command, so only one can.
        script = f"exec <&97 97<&- 98<&-; {self._marks('$fleet_group')} || exit; unset fleet_group; {run}"
        inside = f"read -r _ <&98 || exit; {script}"
        return (
            "export fleet_group=$$; exec 97<&0; echo go | { exec 98<&0\n"
            f'"$BASH" -l -c {quote(inside)} bash </dev/null\n'
            "fleet_code=$?; read -r _ <&98 || exit $fleet_code\n"
            f"export {NO_PROFILE}=1; {script}\n}}"
        )

    def _as_root(self, command: Command) -> str:
        shell = "sh" if command.shell == "sh" else _BASH_OR_SH
        # The group is this shell's, so its number is filled in here and not by root's shell.
        inside = quote(self._marks("")) + "$$" + quote(f" || exit\n{command.text}")
        return (
            f"set -- {shell} -c {inside}\n"
            '[ "$(id -u)" = 0 ] && exec "$@"\n'
            'doas -n true </dev/null 2>/dev/null && exec doas -n "$@"\n'
            f'exec sudo -H -S -p {self._random}""-password -- "$@"'
        )


class MarkedStream:
    """One output stream of a framed command. It holds back all text up to the end of the mark's line."""

    def __init__(self, mark: bytes | None) -> None:
        self._mark = mark
        self.noise = b""  # the end of what came before the mark
        self.after_mark = b""  # the rest of the mark's line

    @property
    def has_begun(self) -> bool:
        return self._mark is None

    def own_part(self, chunk: bytes) -> bytes:
        """The part of `chunk` that the command itself wrote."""
        if self._mark is None:
            return chunk
        seen = self.noise + chunk
        before, _, rest = seen.partition(self._mark)
        line, newline, own = rest.partition(b"\n")
        if not newline:
            self.noise = seen[-_NOISE_KEPT:]
            return b""
        self.noise, self.after_mark, self._mark = before, line, None
        return own


def end_group(group: int, command: Command) -> Command:
    """The command that ends another one's processes: TERM, and KILL for what is left after a second."""
    return Command(f"group={group}\n{_END_GROUP}", shell="sh", sudo=command.sudo, deadline=12)


def in_subshell(text: str) -> str:
    """With no input, and so that it leaves the shell as it is."""
    return f"( {_evaluated(text)} ) </dev/null"


def quote(text: str) -> str:
    """As shlex.quote, which is slow to import."""
    return "'" + text.replace("'", "'\\''") + "'"


def _evaluated(text: str) -> str:
    """Under eval, a syntax error comes after the marks. With the space, no text passes for an option."""
    return f"eval {quote(' ' + text)}"


def _escaped(script: str) -> str:
    """In printable ASCII, since `read` mangles other bytes in some versions and locales."""
    text = os.fsencode(script).decode("latin-1").replace("\\", "\\134")
    for letter in set(text) - _UNESCAPED:  # several times as fast as str.translate
        text = text.replace(letter, f"\\{ord(letter):03o}")
    return text


def _bash_line(script: str, command: Command) -> bytes:
    exports = "".join(f"export {quote(f'{name}={value}')}; " for name, value in command.variables.items())
    # At a lower SHLVL, each bash that the command starts would take itself for sshd's and read .bashrc.
    line = f"unset fleet_script; SHLVL=2; eval $'{_escaped(exports + script)}'\n"
    # With -N, bash reads in blocks. Version 3.2 refuses it, and then reads the line a byte at a time.
    read = f"IFS= read -r -N {len(line)} fleet_script 2>/dev/null || IFS= read -r fleet_script"
    return f'{read} || exit {INPUT_TAKEN}; eval "$fleet_script"\n{line}'.encode()


def _through_sh(script: str) -> tuple[str, bytes]:
    """A frame's line and its opening."""
    if len(script) <= _LONG_SCRIPT:
        return _START_SH, sh_line(script)
    # sh may read past the line, but no input follows before the marks. Cut short, the line does not parse.
    # With /dev/null as its own input, sh cannot go on to take the command's input for more script.
    line = f"{{ exec 3<&0 </dev/null; {_unescaping(script)} <&3 3<&-; exit; }}\n"
    return "exec sh -s", line.encode()


def sh_line(script: str) -> bytes:
    """The script as one line for a waiting shell."""
    is_plain = script.isascii() and script.isprintable()  # it spares the host a subshell
    return f"unset fleet_script; {script if is_plain else _unescaping(script)}\n".encode()


def _unescaping(script: str) -> str:
    return f"""eval "$(printf '{_escaped(script)}')\""""
