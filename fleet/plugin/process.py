"""The fleet process behind the plugin. It has the libraries that Hermes's Python lacks."""

import contextlib
import itertools
import json
import os
import queue
import subprocess
import threading
from pathlib import Path
from typing import IO, Any

from fleet.hermes.inside import running
from fleet.plugin import SERVE_OPTION
from fleet.plugin.profile import FleetProfile

Message = dict[str, Any]


class FleetProcess:
    """Started when first needed, and again if it has ended. It ends by itself when Hermes does."""

    def __init__(self, fleet: list[str], profile: str) -> None:
        self._command = [*fleet, SERVE_OPTION, profile]
        self._lock = threading.Lock()
        self._numbers = itertools.count()
        self._process: subprocess.Popen[bytes] | None = None
        self._waiting: dict[int, queue.SimpleQueue[Message]] = {}

    def start(self) -> None:
        with self._lock:
            if self._process and self._process.poll() is None:
                return
            # Hermes's own Python settings are not for fleet's.
            environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
            self._process = subprocess.Popen(
                self._command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                cwd="/",
                env=environment,
                start_new_session=True,
            )
            self._waiting = {}
            threading.Thread(
                target=_hand_out, args=(self._process.stdout, self._waiting), daemon=True
            ).start()

    def ask(self, request: Message) -> Message:
        """A request is sent once. If the user interrupts Hermes, its work is stopped."""
        self.start()
        number, process = next(self._numbers), self._process
        replies = self._waiting[number] = queue.SimpleQueue()
        self._send({**request, "id": number})
        is_stopping = False
        while process and process.poll() is None:
            with contextlib.suppress(queue.Empty):
                reply = replies.get(timeout=0.2)
                if "fault" in reply:
                    raise RuntimeError(reply["fault"])
                return reply
            if not is_stopping and running.is_interrupted():
                self._send({"do": "stop", "id": number})
                is_stopping = True
        raise RuntimeError("its fleet process ended, so what it was doing may or may not be done")

    def _send(self, message: Message) -> None:
        with self._lock:
            assert self._process and self._process.stdin
            self._process.stdin.write(json.dumps(message).encode() + b"\n")
            self._process.stdin.flush()


_processes: dict[Path, FleetProcess] = {}


def process_for(fleet: list[str], profile: FleetProfile) -> FleetProcess:
    return _processes.setdefault(profile.folder, FleetProcess(fleet, str(profile.folder)))


def _hand_out(lines: IO[bytes], waiting: dict[int, "queue.SimpleQueue[Message]"]) -> None:
    for line in lines:
        reply = json.loads(line)
        waiting.pop(reply["id"]).put(reply)
