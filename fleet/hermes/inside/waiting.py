"""Make Hermes notice at once that a command on the host has ended.

Hermes sleeps for longer and longer between its looks, which adds up to half of a short command's time.
"""

import threading
import time
from importlib import import_module
from types import SimpleNamespace
from typing import Any

_this_thread = threading.local()


def wake_when_commands_end() -> None:
    """Raises ImportError or AttributeError, and changes nothing, if Hermes waits in some other way."""
    base = import_module("tools.environments.base")
    backend = import_module("tools.environments.ssh").SSHEnvironment
    wait = backend._wait_for_process
    if base.time is not time:
        return  # Hermes may load the plugin more than once

    def wait_for_process(self: object, proc: Any, *arguments: Any, **options: Any) -> Any:
        _this_thread.watcher = threading.Thread(target=proc.wait, daemon=True)
        _this_thread.watcher.start()
        try:
            return wait(self, proc, *arguments, **options)
        finally:
            del _this_thread.watcher

    backend._wait_for_process = wait_for_process
    vars(base)["time"] = SimpleNamespace(**vars(time) | {"sleep": _sleep_until_it_ends})


def _sleep_until_it_ends(seconds: float) -> None:
    if watcher := getattr(_this_thread, "watcher", None):
        watcher.join(seconds)
    else:
        time.sleep(seconds)
