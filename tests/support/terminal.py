"""fleet, or another program, on a real pseudo-terminal of 80 columns."""

import contextlib
import os
import re
import select
import subprocess
import sys
import termios

from tests.support.bench import FLEET, eventually

# Opening the terminal as a session leader makes it the controlling one, which /dev/tty needs.
_ATTACH = (
    "import fcntl, os, sys, termios; fcntl.ioctl(0, termios.TIOCSCTTY); os.execvp(sys.argv[1], sys.argv[1:])"
)


class Terminal:
    def __init__(self, *arguments, env=None, program=FLEET):
        self._near, far = os.openpty()
        termios.tcsetwinsize(far, (24, 80))
        environment = {
            name: value for name, value in os.environ.items() if name not in ("COLUMNS", "LINES", "NO_COLOR")
        }
        self.process = subprocess.Popen(
            [sys.executable, "-c", _ATTACH, *program, *arguments],
            stdin=far,
            stdout=far,
            stderr=far,
            start_new_session=True,
            env=environment | {"TERM": "xterm"} | (env or {}),
        )
        os.close(far)
        self.raw = ""
        self._seen = 0

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.process.kill()
        self.process.wait()
        os.close(self._near)

    @property
    def text(self):
        with contextlib.suppress(OSError):
            while select.select([self._near], [], [], 0)[0] and (chunk := os.read(self._near, 65536)):
                self.raw += chunk.decode(errors="replace")
        return re.sub(r"\x1b\[[0-9;?]*[A-Za-z]", "", self.raw).replace("\r\n", "\n")

    def expect(self, pattern):
        try:
            self._seen = eventually(lambda: re.compile(pattern).search(self.text, self._seen)).end()
        except AssertionError:
            raise AssertionError(f"{pattern!r} is not in:\n{self.text[-3000:]}") from None

    def type(self, text):
        os.write(self._near, text.encode())

    def wait(self):
        eventually(lambda: self.text is not None and self.process.poll() is not None)
        return self.process.returncode
