"""The command line. Only this package prints."""

import atexit
import contextlib
import gc
import io
import os
import signal
import sys

from fleet.errors import FleetError
from fleet.launcher import ENTRY_OPTION
from fleet.plugin import FOLDER_OPTION, SERVE_OPTION


def main() -> None:
    if sys.argv[1:2] == [ENTRY_OPTION]:
        from fleet.launcher.main import main as launch

        launch(sys.argv[2:])
    if sys.argv[1:] == [FOLDER_OPTION]:
        print(os.path.dirname(os.path.dirname(__file__)))
        return
    # Start-up and plans make many objects and little garbage; looking for it costs a tenth of a run.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    _set_up_streams()
    if sys.argv[1:2] == [SERVE_OPTION]:
        from fleet.commands.hub.server import Server

        Server(sys.argv[2], sys.stdout.buffer).serve(sys.stdin.buffer)
        return
    # Being told to stop cleans up as Ctrl-C does.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, lambda *_: signal.raise_signal(signal.SIGINT))
    # Only now, so that the imports run under the threshold.
    from fleet.cli.app import build_app
    from fleet.cli.explain import explain_error

    words = sys.argv[1:]
    if words[:1] == ["help"]:
        words = [word for word in words[1:2] if word != "help"] + ["--help"]
    try:
        try:
            build_app("".join(words[:1]))(words, prog_name="fleet")
        finally:
            sys.stdout.flush()
    except Exception as error:
        failure = _as_fleet_error(error)
    discard_unwritable_output()
    with contextlib.suppress(OSError):
        explain_error(failure)
    discard_unwritable_output()
    sys.exit(failure.exit_code)


def discard_unwritable_output() -> None:
    """Python would try to write it again at exit, and change the exit code."""
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _set_up_streams() -> None:
    """A closed stream counts as /dev/null. Otherwise the next file to be opened would take its number."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


def _as_fleet_error(error: Exception) -> FleetError:
    """What fleet did not foresee can come at any point, so it never has exit code 2."""
    if isinstance(error, FleetError):
        return error
    if isinstance(error, OSError) and error.filename:
        fix = "Check the path, its owner and the free space."
        return FleetError(f"{error.filename}: {error.strerror}.", fix, 1)
    if isinstance(error, OSError):
        fix = "The command may have done its work. Check the free space, and where its output goes."
        return FleetError(f"{error.strerror or error}.", fix, 1)
    if os.environ.get("FLEET_DEBUG"):
        raise error
    fix = "This is a fault in fleet. Run it again with FLEET_DEBUG=1, and report what that prints."
    return FleetError(f"Unexpected {type(error).__name__}.", fix, 1)
