"""Loopback listeners that misbehave."""

import contextlib
import socket
import threading


class Relay:
    """Passes connections on to a port, or to nowhere. After cut(), those that are open fall silent."""

    def __init__(self, port=None):
        self._listener = socket.create_server(("127.0.0.1", 0), backlog=128)
        self.port = self._listener.getsockname()[1]
        self.accepted = 0
        self._target = port
        self._generation = 0
        self._sockets = []
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        for each in (self._listener, *self._sockets):
            with contextlib.suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
            each.close()

    def cut(self):
        self._generation += 1

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                near, _ = self._listener.accept()
                self.accepted += 1
                self._sockets.append(near)
                if self._target:
                    far = socket.create_connection(("127.0.0.1", self._target))
                    self._sockets.append(far)
                    for pair in ((near, far), (far, near)):
                        threading.Thread(
                            target=self._copy, args=(*pair, self._generation), daemon=True
                        ).start()

    def _copy(self, source, sink, generation):
        with contextlib.suppress(OSError):
            while (chunk := source.recv(65536)) and generation == self._generation:
                sink.sendall(chunk)
            if generation == self._generation:
                sink.shutdown(socket.SHUT_WR)
