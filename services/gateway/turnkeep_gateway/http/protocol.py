"""uvicorn's httptools protocol, with limits on what a connection may buffer, and for how long.

By itself, it reads a request's head with no limit on time or size, and loses the body of one that offers an upgrade.
"""

import asyncio
from functools import partial
from typing import Any

import httptools
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol, RequestResponseCycle

from turnkeep import limits
from turnkeep.refusals import Refused
from turnkeep_gateway.http.problems import problem
from turnkeep_gateway.http.send_queues import UNCOUNTED_BYTES, SendQueues
from turnkeep_gateway.overload.low_priority import LowPriority

_LINGER_S = 1
_SOCKET_REQUEST = b"GET /v1/ws"
_WEBSOCKET_HEADERS = (b"upgrade", b"sec-websocket-key", b"sec-websocket-version", b"x-forwarded-for")


class _HeadTooLarge(Exception):
    pass


class BoundedHttp(HttpToolsProtocol):
    send_queues: SendQueues
    low_priority: LowPriority

    _deadline: asyncio.TimerHandle | None = None
    # Bytes received since the parser last had a whole head or part of a body.
    _buffered_bytes = 0
    _takes_requests = True
    # With requests in the pipeline, the one that is being answered.
    _current: RequestResponseCycle | None = None

    @classmethod
    def sharing(cls, send_queues: SendQueues, low_priority: LowPriority) -> "type[BoundedHttp]":
        return type(cls.__name__, (cls,), {"send_queues": send_queues, "low_priority": low_priority})

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        transport.set_write_buffer_limits(high=UNCOUNTED_BYTES)
        self._close_in(limits.REQUEST_WAIT_S)

    def connection_lost(self, exc: Exception | None) -> None:
        self._cancel_deadline()
        self.send_queues.forget(self.transport)
        if self._current:
            # uvicorn notifies only the last request that it has read.
            self._current.disconnected = True
            self._current.message_event.set()
        super().connection_lost(exc)

    def pause_writing(self) -> None:
        """uvicorn writes no more until it is resumed, so one count is enough."""
        super().pause_writing()
        self.send_queues.count(self.transport)

    def resume_writing(self) -> None:
        self.send_queues.forget(self.transport)
        super().resume_writing()

    def data_received(self, data: bytes) -> None:
        if self.cycle is None and data.startswith(_SOCKET_REQUEST):
            # A crowd opens its sockets all at once, and moves must not wait for that.
            self.transport.pause_reading()
            self.low_priority.add("handshakes", partial(self._receive_handshake, data))
        else:
            self._receive(data)

    def _receive_handshake(self, data: bytes) -> None:
        if not self.transport.is_closing():
            self.transport.resume_reading()
            self._receive(data)

    def _receive(self, data: bytes) -> None:
        self._unset_keepalive_if_required()
        self._buffered_bytes += len(data)
        while data and self._takes_requests:
            data = self._parse(data)
        if self._takes_requests and self._buffered_bytes > limits.MESSAGE_BYTES:
            self._refuse_head()
        if self.transport.get_protocol() is self and not self._is_answering() and self._deadline is None:
            self._close_in(limits.REQUEST_WAIT_S)

    def on_message_begin(self) -> None:
        if len(self.pipeline) >= limits.PIPELINED_REQUESTS:
            # A client that pipelines must resend the requests that a closed connection left unanswered.
            self._takes_requests = self.cycle.keep_alive = False
            raise httptools.HttpParserError
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        if len(self._head(self.headers)) > limits.MESSAGE_BYTES:
            raise _HeadTooLarge
        self._buffered_bytes = 0
        self._cancel_deadline()
        if not self.pipeline:
            self._current = self.cycle if self._is_answering() else None
        if not self.parser.should_upgrade():
            super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._buffered_bytes = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        if not self.parser.should_upgrade():
            super().on_message_complete()

    def on_response_complete(self) -> None:
        self._current = self.pipeline[-1][0] if self.pipeline else None
        super().on_response_complete()

    def _parse(self, data: bytes) -> bytes:
        """Returns what is still to be parsed."""
        try:
            self.parser.feed_data(data)
        except httptools.HttpParserUpgrade as upgrade:
            return self._answer_upgrade(data[upgrade.args[0] :])
        except httptools.HttpParserError as error:
            if isinstance(error.__context__, _HeadTooLarge):
                self._refuse_head()
            elif self._takes_requests:
                self._refuse_malformed()
        return b""

    def _answer_upgrade(self, rest: bytes) -> bytes:
        method = self.parser.get_method()
        if method == b"CONNECT":
            self._refuse_malformed()
        elif self._should_upgrade():
            self._takes_requests = False
            self.send_queues.forget(self.transport)
            # picows accepts a smaller head than we do, and not Firefox's `Connection: keep-alive, Upgrade`.
            needed = [header for header in self.headers if header[0] in _WEBSOCKET_HEADERS]
            self.scope["method"], self.scope["headers"] = method.decode(), [(b"connection", b"upgrade"), *needed]
            self.handle_websocket_upgrade()
            # uvicorn breaks this reference cycle only when the connection is lost, which it will now never hear of.
            del self.parser
        else:
            # The parser stops before the body of such a request, so it is parsed again without the Upgrade header.
            head = self._head([header for header in self.headers if header[0] != b"upgrade"])
            self.parser = httptools.HttpRequestParser(self)
            self.parser.set_dangerous_leniencies(lenient_data_after_close=True)
            return head + rest
        return b""

    def _head(self, headers: list[tuple[bytes, bytes]]) -> bytes:
        first_line = self.parser.get_method(), self.url, self.parser.get_http_version().encode()
        return b"%s %s HTTP/%s\r\n%s\r\n" % (*first_line, b"".join([b"%s: %s\r\n" % header for header in headers]))

    def _is_answering(self) -> bool:
        return self.cycle is not None and not self.cycle.response_complete

    def _refuse_malformed(self) -> None:
        self._takes_requests = False
        self.send_400_response("Invalid HTTP request received.")

    def _refuse_head(self) -> None:
        self._takes_requests = False
        if self._is_answering():
            self.transport.close()
            return
        answer = problem(Refused("too_large", f"A request's head has at most {limits.MESSAGE_BYTES} bytes."))
        headers = b"".join(b"%s: %s\r\n" % header for header in (*answer.raw_headers, (b"connection", b"close")))
        self.transport.write(b"HTTP/1.1 413 Content Too Large\r\n%s\r\n%s" % (headers, answer.body))
        # Closing while the client still sends would reset the connection, and the response could be lost.
        self.transport.write_eof()
        self._close_in(_LINGER_S)

    def _close_in(self, seconds: float) -> None:
        self._cancel_deadline()
        self._deadline = self.loop.call_later(seconds, self.transport.close)

    def _cancel_deadline(self) -> None:
        if self._deadline:
            self._deadline.cancel()
            self._deadline = None
