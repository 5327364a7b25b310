"""A receiver of webhooks, on loopback."""

import base64
import contextlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from standardwebhooks import Webhook

SECRETS = [f"whsec_{base64.b64encode(bytes([each]) * 32).decode()}" for each in (1, 2)]


@contextlib.contextmanager
def receiver(answer=lambda attempt: 204, port=0):
    """Yields its URL, and each request as its path, id and checked event."""
    got = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["content-length"]))
            event, _ = (Webhook(secret).verify(body, dict(self.headers)) for secret in SECRETS)
            got.append((self.path, self.headers["webhook-id"], event))
            self.send_response(answer([each[1] for each in got].count(self.headers["webhook-id"])))
            self.send_header("location", "/elsewhere")
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", port), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/hush", got
        finally:
            server.shutdown()


def ids(got):
    return sorted(each[1] for each in got)
