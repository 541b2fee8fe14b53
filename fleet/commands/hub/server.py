"""Answer the plugin's requests, one JSON object a line, until its Hermes ends."""

import contextlib
import json
import threading
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from fleet.event import Event
from fleet.plugin.profile import FleetProfile
from fleet.reading.judge import why_not_reading

if TYPE_CHECKING:
    from fleet.commands.hub.hub import Hub

Message = dict[str, Any]


class Server:
    """Each request gets a thread, since Hermes makes calls side by side, and may stop one."""

    def __init__(self, profile: str, replies: IO[bytes]) -> None:
        self._replies = replies
        self._lock = threading.Lock()
        self._stops: dict[int, Event] = {}
        self._hub: Hub | None = None
        found = FleetProfile.at(Path(profile))
        if found and found.is_hub:
            from fleet.commands.hub import hub  # a read-only host needs only the judge

            self._hub = hub.Hub(found)

    def serve(self, requests: IO[bytes]) -> None:
        if self._hub:
            self._start({"do": "connect", "id": -1})
        for line in requests:
            request = json.loads(line)
            if request["do"] == "stop":
                self._stop(request["id"])
            else:
                self._start(request)
        # Python waits for the threads, which now end their commands on the hosts.
        for number in list(self._stops):
            self._stop(number)

    def _start(self, request: Message) -> None:
        self._stops[request["id"]] = Event()
        threading.Thread(target=self._answer, args=(request,)).start()

    def _stop(self, number: int) -> None:
        with self._lock:
            if stop := self._stops.get(number):
                stop.set()

    def _answer(self, request: Message) -> None:
        number = request["id"]
        with self._stops[number] as stop:
            try:
                reply = self._work(request, stop)
            except Exception as error:
                reply = {"fault": f"{type(error).__name__}: {error}"}
            with self._lock, contextlib.suppress(OSError):
                del self._stops[number]
                if number >= 0:
                    self._replies.write(json.dumps(reply | {"id": number}).encode() + b"\n")
                    self._replies.flush()

    def _work(self, request: Message, stop: Event) -> Message:
        if request["do"] == "judge":
            return {"reason": why_not_reading(request["command"], request["allowed"])}
        if self._hub is None:
            raise LookupError("this profile is no hub")
        if request["do"] == "propose":
            return self._hub.propose(request["tool"], request["args"], stop)
        if request["do"] == "conclude":
            return {"text": self._hub.conclude(request["ticket"], request["approval"], stop)}
        self._hub.connect(stop)
        return {}
