"""A browser's network, which a test can cut. Playwright's `set_offline` leaves open WebSockets open."""

import contextlib
import re
import select
import socket
import socketserver
import threading

_HOST = "127.0.0.1"
_NO_AUTHENTICATION, _CONNECTED = b"\x05\x00", b"\x05\x00\x00\x01" + bytes(6)
_OWN_NAMES = (b"127.0.0.1", b"localhost", b"insecure.test")
# The browser may keep these. They never change during a test, and revalidating them is nearly half of a reload's time.
_SCRIPT_OR_STYLE = re.compile(rb"GET /static/\S+\.(js|css) ")


class Network(socketserver.ThreadingTCPServer):
    """A SOCKS5 proxy (RFC 1928), so that pages keep their origin. It refuses all but loopback."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self):
        super().__init__((_HOST, 0), _Connection)
        self.url = f"socks5://{_HOST}:{self.server_address[1]}"
        self.is_cut = False
        self.clients = set()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    @contextlib.contextmanager
    def cut(self):
        """Closes every connection, and new ones as they come."""
        self.is_cut = True
        for client in self.clients.copy():
            with contextlib.suppress(OSError):
                client.shutdown(socket.SHUT_RDWR)
        try:
            yield
        finally:
            self.is_cut = False


class _Connection(socketserver.BaseRequestHandler):
    def handle(self):
        client, network = self.request, self.server
        network.clients.add(client)
        with contextlib.suppress(OSError, ValueError):
            name, port = self._read_target()
            if name in _OWN_NAMES and not network.is_cut:
                with socket.create_connection((_HOST, port)) as server:
                    client.sendall(_CONNECTED)
                    _relay(client, server)
        network.clients.discard(client)

    def _read_target(self):
        _, methods = self._read(2)
        self._read(methods)
        self.request.sendall(_NO_AUTHENTICATION)
        # Chromium sends even an IP address as a name.
        _, _, _, _, name_length = self._read(5)
        return self._read(name_length), int.from_bytes(self._read(2))

    def _read(self, length):
        return self.request.recv(length, socket.MSG_WAITALL)


def _relay(client, server):
    peers = {client: server, server: client}
    for end in peers:
        end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    request = b""
    while True:
        for end in select.select(peers, [], [])[0]:
            if not (data := end.recv(2**16)):
                return
            if end is client:
                request = data
            elif _SCRIPT_OR_STYLE.match(request):
                data = data.replace(b"cache-control: no-cache", b"cache-control: max-age=3600", 1)
            peers[end].sendall(data)
