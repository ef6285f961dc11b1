"""What our test servers share: a TLS port that can be closed and opened again, and counts."""

import collections
import contextlib
import math
import socket
import threading
import time
import urllib.parse


def spec(address, options):
    """A source for p11bench. Options have "_" for "-"; one that is None is left out."""
    options = dict(options)
    name = options.pop("name", None)
    query = "&".join(f"{option.replace('_', '-')}={urllib.parse.quote(str(content))}"
                     for option, content in options.items() if content is not None)
    return (f"{name}=" if name else "") + f"{address}?{query}"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Engines:
    """A known speed: each request takes one of `count` engines for `seconds`."""

    def __init__(self, count, seconds):
        self._free_at = [0.0] * count
        self._seconds = seconds
        self._lock = threading.Lock()

    def serve(self):
        with self._lock:
            self._free_at.sort()
            self._free_at[0] = end = max(self._free_at[0], time.monotonic()) + self._seconds
        time.sleep(max(0, end - time.monotonic()))


class Listener:
    """`calls` counts requests by name, and "connections".

    `tamper(name, reply)` may replace a reply. Bytes, or an iterator of them, are sent as they are,
    and the connection is then closed.
    """

    def __init__(self, authority, wants_client=False):
        self.authority = authority
        self.calls = collections.Counter()
        self.tamper = lambda name, reply: reply
        self.port = 0
        self.most_connections = math.inf  # Any more are closed at once.
        self._context = authority.server_context(wants_client)
        self._lock = threading.Lock()
        self._sockets = set()
        self.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        self._listener = socket.create_server(("127.0.0.1", self.port), backlog=1024)
        self.port = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, args=(self._listener,), daemon=True).start()

    def stop(self):
        with contextlib.suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        self.hang_up()

    def hang_up(self):
        with self._lock:
            for each in self._sockets:
                with contextlib.suppress(OSError):
                    socket.socket.shutdown(each, socket.SHUT_RDWR)

    def count(self, name):
        with self._lock:
            self.calls[name] += 1

    def converse(self, connection):
        raise NotImplementedError

    @staticmethod
    def send_raw(connection, reply):
        for piece in [reply] if isinstance(reply, bytes) else reply:
            connection.sendall(piece)

    def _accept(self, listener):
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=listener.accept()[:1],
                                 daemon=True).start()

    def _serve(self, plain):
        self.count("connections")
        if self.calls["connections"] > self.most_connections:
            return plain.close()
        plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with contextlib.suppress(OSError), self._context.wrap_socket(
                plain, server_side=True, do_handshake_on_connect=False) as connection:
            with self._lock:
                self._sockets.add(connection)
            try:
                connection.do_handshake()
                self.converse(connection)
            finally:
                with self._lock:
                    self._sockets.discard(connection)
                # Closing with data unread would reset the connection, and lose an alert.
                socket.socket.shutdown(connection, socket.SHUT_WR)
                while socket.socket.recv(connection, 65536):
                    pass
