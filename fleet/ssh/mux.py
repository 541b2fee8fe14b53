"""Talk to a ControlMaster's socket (OpenSSH's PROTOCOL.mux), which saves one ssh process a command."""

import asyncio
import contextlib
import os
import socket
import struct
from collections.abc import Callable, Coroutine, Sequence
from dataclasses import dataclass
from typing import Any, Literal

_HELLO, _VERSION = 0x00000001, 4
_NEW_SESSION, _ALIVE_CHECK, TERMINATE, STOP_LISTENING = 0x10000002, 0x10000004, 0x10000005, 0x10000009
_EXIT_MESSAGE, _ALIVE, _SESSION_OPENED = 0x80000004, 0x80000005, 0x80000006
_NO_ESCAPE = 0xFFFFFFFF
_LOCAL_WAIT = 2  # seconds for an answer that needs no network

Sink = Callable[[bytes], object]


@dataclass(frozen=True, slots=True)
class Ending:
    """How a session ended. After "absent" and "refused", nothing has run."""

    kind: Literal["exited", "killed", "late", "stalled", "lost", "absent", "refused"]
    exit_code: int | None = None


def _numbers(*values: int) -> bytes:
    return struct.pack(f">{len(values)}I", *values)


def _string(content: bytes) -> bytes:
    return _numbers(len(content)) + content


class _Control:
    def __init__(self) -> None:
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.setblocking(False)
        self._loop = asyncio.get_running_loop()
        self._buffer = b""

    async def greet(self, path: str) -> None:
        await self._loop.sock_connect(self.socket, path)
        await self.send(_numbers(_HELLO, _VERSION))
        if (await self.receive() or ())[:2] != (_HELLO, _VERSION):  # extensions may follow
            raise ConnectionError

    async def send(self, message: bytes) -> None:
        await self._loop.sock_sendall(self.socket, _string(message))

    async def send_descriptor(self, descriptor: int) -> None:
        while True:
            try:
                socket.send_fds(self.socket, [b"\0"], [descriptor])
                return
            except BlockingIOError:
                await asyncio.sleep(0.005)

    async def receive(self) -> tuple[int, int, int] | None:
        """A message's type and first two numbers, or None once the master has hung up."""
        while len(self._buffer) < (end := 4 + int.from_bytes(self._buffer[:4])):
            try:
                chunk = await self._loop.sock_recv(self.socket, 4096)
            except ConnectionError:
                return None
            if not chunk:
                return None
            self._buffer += chunk
        message, self._buffer = self._buffer[4:end], self._buffer[end:]
        return struct.unpack_from(">III", message.ljust(12, b"\0"))


class _Output:
    """A pipe whose far end the master writes to."""

    def __init__(self, sink: Sink) -> None:
        self._near, self.far = os.pipe()
        self._sink = sink
        self._loop = asyncio.get_running_loop()
        self.done = self._loop.create_future()
        os.set_blocking(self._near, False)
        self._loop.add_reader(self._near, self._read)

    def _read(self) -> None:
        try:
            if chunk := os.read(self._near, 65536):
                self._sink(chunk)
                return
            if not self.done.done():
                self.done.set_result(None)
        except BlockingIOError:
            return
        except Exception as error:  # such as a full disk: hand it to the waiting session
            self.done.set_exception(error)
        self._loop.remove_reader(self._near)

    def close_far(self) -> None:
        if self.far >= 0:
            os.close(self.far)
            self.far = -1

    def close(self) -> None:
        self.close_far()
        self._loop.remove_reader(self._near)
        os.close(self._near)


async def request(path: str, kind: int) -> tuple[int, int, int] | None:
    """The master's reply, or None if there is no master or it does not answer."""
    control = _Control()
    with contextlib.suppress(OSError), control.socket:
        async with asyncio.timeout(_LOCAL_WAIT):
            await control.greet(path)
            await control.send(_numbers(kind, 1))
            return await control.receive()
    return None


async def master_pid(path: str) -> int | None:
    reply = await request(path, _ALIVE_CHECK)
    return reply[2] if reply and reply[0] == _ALIVE else None


async def session(
    path: str,
    command: str,
    stdout: Sink,
    stderr: Sink,
    environment: Sequence[str],
    patience: float,
    limit: float | None = None,
    on_start: Callable[[], object] = lambda: None,
    host_answers: Callable[[], Coroutine[Any, Any, bool]] | None = None,
) -> Ending:
    """Run a command for up to `limit` seconds.

    A master that is silent for `patience` seconds counts as absent, though it may yet run the command.
    For one that must not run twice, give `host_answers`, which tries the host by another connection.
    """
    control = _Control()
    with contextlib.ExitStack() as stack:
        stack.enter_context(control.socket)
        try:
            async with asyncio.timeout(patience):
                await control.greet(path)
        except (FileNotFoundError, ConnectionError, TimeoutError):
            return Ending("absent")
        outputs = [stack.enter_context(contextlib.closing(_Output(sink))) for sink in (stdout, stderr)]
        try:
            await _ask_for_session(control, command, environment, outputs)
        except ConnectionError:
            return Ending("absent")
        try:
            async with asyncio.timeout(patience):
                reply = await control.receive()
        except TimeoutError:
            try:
                reply = await _outwait(control, path, patience, host_answers) if host_answers else None
            except OSError:
                return Ending("stalled")
        if reply is None:
            return Ending("absent")
        if reply[0] != _SESSION_OPENED:
            return Ending("refused")
        on_start()
        try:
            async with asyncio.timeout(limit):
                for output in outputs:
                    await output.done
                while reply := await control.receive():
                    if reply[0] == _EXIT_MESSAGE:
                        return Ending("exited", reply[2])
        except TimeoutError:
            return Ending("late")
    return Ending("killed" if await master_pid(path) else "lost")


async def _outwait(
    control: _Control, path: str, patience: float, host_answers: Callable[[], Coroutine[Any, Any, bool]]
) -> tuple[int, int, int] | None:
    """The late reply, or None once the command cannot start any more. TimeoutError if it still can."""
    switch = _Control()  # opened first, since a new master takes over the path
    replying = asyncio.create_task(control.receive())
    with switch.socket, contextlib.ExitStack() as stack:
        stack.callback(replying.cancel)
        with contextlib.suppress(ConnectionError, FileNotFoundError):
            await asyncio.wait_for(switch.greet(path), _LOCAL_WAIT)
            trying = asyncio.create_task(host_answers())
            stack.callback(trying.cancel)
            await asyncio.wait([replying, trying], return_when=asyncio.FIRST_COMPLETED)
            # Chats share this master, so a stall alone does not end it: the host must answer elsewhere.
            if (
                not replying.done()
                and trying.result()
                and not (await asyncio.wait([replying], timeout=patience))[0]
            ):
                # A master reports an open session before it sends the command. So if it now
                # hangs up without a word, the command never left this machine.
                await switch.send(_numbers(TERMINATE, 1))
        return await asyncio.wait_for(replying, _LOCAL_WAIT)


async def _ask_for_session(
    control: _Control, command: str, environment: Sequence[str], outputs: list[_Output]
) -> None:
    # No terminal, X11 or subsystem; the agent if the master forwards it. Each flag takes 32 bits.
    flags = _numbers(0, 0, 1, 0, _NO_ESCAPE)
    strings = b"".join(_string(os.fsencode(text)) for text in ("", command, *environment))
    await control.send(_numbers(_NEW_SESSION, 1) + _string(b"") + flags + strings)
    with open(os.devnull, "rb", buffering=0) as nothing:
        await control.send_descriptor(nothing.fileno())
    for output in outputs:
        await control.send_descriptor(output.far)
        output.close_far()
