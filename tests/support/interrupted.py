"""Run fleet, but kill it, or fill its disk, at the Nth write under the Hermes root."""

import errno
import itertools
import os
import signal
import sys

from fleet.cli import main

how, step = sys.argv.pop(1), int(sys.argv.pop(1))
steps = itertools.count(1)


def before(event, arguments):
    writes = event in ("os.rename", "os.mkdir", "os.remove", "os.rmdir") or (
        event == "open" and arguments[2] & os.O_CREAT
    )
    if writes and str(arguments[0]).startswith(os.environ["HERMES_HOME"]) and next(steps) == step:
        os.write(2, b"INTERRUPTED\n")
        if how == "kill":
            os.kill(os.getpid(), signal.SIGKILL)
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), arguments[0])


sys.addaudithook(before)
main()
