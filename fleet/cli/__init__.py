"""The command line. Only this package prints."""

import atexit
import contextlib
import gc
import io
import os
import signal
import sys

from fleet.errors import FleetError


def main() -> None:
    # Start-up and plans make many objects and little garbage; looking for it costs a tenth of a run.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    from fleet.cli.app import build_app
    from fleet.cli.explain import explain_error

    # Being told to stop cleans up as Ctrl-C does.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, lambda *_: signal.raise_signal(signal.SIGINT))
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        build_app("".join(sys.argv[1:2]))(prog_name="fleet")
    except FleetError as error:
        failure = error
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        failure = FleetError(
            f"{place}{error.strerror or error}.", "Check the path, its owner and the free space."
        )
    except Exception as error:
        if os.environ.get("FLEET_DEBUG"):
            raise
        fix = "This is a fault in fleet. Run it again with FLEET_DEBUG=1, and report what that prints."
        failure = FleetError(f"Unexpected {type(error).__name__}.", fix, 1)
    with contextlib.suppress(OSError):
        explain_error(failure)
    sys.exit(failure.exit_code)
