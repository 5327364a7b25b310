"""uvicorn's httptools protocol, which by itself reads a request's head for ever and at any size."""

import asyncio

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from turnkeep import limits
from turnkeep.refusals import Refused
from turnkeep_services.gateway.problems import problem

_HEAD_WAIT_S = 30


class BoundedHttp(HttpToolsProtocol):
    _head_deadline: asyncio.TimerHandle | None = None
    _is_in_head = False
    _head_bytes = 0

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        if not self._is_in_head:
            return
        self._head_bytes += len(data)
        if self._head_bytes > limits.MESSAGE_BYTES:
            answer = problem(Refused("too_large", f"A request's head has at most {limits.MESSAGE_BYTES} bytes."))
            headers = b"".join(b"%s: %s\r\n" % header for header in answer.raw_headers)
            self.transport.write(b"HTTP/1.1 413 Content Too Large\r\n%s\r\n%s" % (headers, answer.body))
            self.transport.close()
        elif self._head_deadline is None:
            self._head_deadline = self.loop.call_later(_HEAD_WAIT_S, self.transport.close)

    def on_message_begin(self) -> None:
        self._is_in_head, self._head_bytes = True, 0
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        self._is_in_head = False
        if self._head_deadline:
            self._head_deadline.cancel()
            self._head_deadline = None
        super().on_headers_complete()
