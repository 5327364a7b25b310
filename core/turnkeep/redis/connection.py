"""One connection to one node, shared by many tasks.

Calls that arrive during a round trip are sent together in the next, as one write. So they are batched under load and
sent at once when idle. A call that may have run is never sent again.

After a time-out or a failed barrier, the connection acts as an open circuit breaker: it fails every call without
sending it, until a probe succeeds. Callers therefore do not queue behind a frozen node, and a worker that cannot make
its commits durable writes no heartbeat, which pauses the clocks.
"""

import asyncio
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, cast

import hiredis
from redis.exceptions import NoScriptError, RedisError, ResponseError

from turnkeep.redis.durability import Barrier
from turnkeep.redis.errors import Unavailable
from turnkeep.redis.scripts import SOURCE_BY_SHA, Call
from turnkeep.redis.stream import OnReplies, Stream
from turnkeep.redis.topology import TIMEOUT_S

ASKING: Call = ("ASKING",)

_CALLS_PER_ROUND_TRIP = 1000
_PROBE_EVERY_S = 0.05
_BARRIER_AT_LEAST_EVERY_S = 0.5
_MAX_RETRIES = 3
_LAST_LOOK_S = 0.05

pack = cast(Callable[[Call], bytes], hiredis.pack_command)


class _Request(NamedTuple):
    calls: Sequence[Call]
    durable: bool
    session: object | None
    replies: asyncio.Future[list[Any]]


class _Exchange:
    """Some requests' calls and then the barrier's. It takes further round trips if a script must be loaded."""

    def __init__(self, requests: list[_Request], barrier: Barrier | None, timer: asyncio.TimerHandle) -> None:
        self.requests, self.barrier, self.timer = requests, barrier, timer
        self.calls = [call for request in requests for call in request.calls]
        self.barrier_calls = barrier.calls() if barrier else []
        # Those of the current round trip.
        self.sent = self.calls + self.barrier_calls
        self.received: list[Any] = []
        self.replies: list[Any] = []
        self._barrier_replies: list[Any] = []
        self._resent: list[int] = []
        self._retries = 0

    def needs_retry(self) -> bool:
        """Called at the end of each round trip. If it returns True, `sent` is the next."""
        end = len(self.sent) - len(self.barrier_calls)
        self._barrier_replies = self.received[end:]
        self.replies = self.replies or self.received[:end]
        for index, reply in zip(self._resent, self.received[end - len(self._resent) : end], strict=True):
            self.replies[index] = reply
        # NOSCRIPT proves that a call did not run.
        not_loaded = [index for index, reply in enumerate(self.replies) if type(reply) is NoScriptError]
        barrier = self.barrier_calls and self.barrier
        must_retry = (barrier and barrier.should_retry(self.barrier_calls, self._barrier_replies)) or not_loaded
        if not must_retry or self._retries == _MAX_RETRIES:
            return False
        self._prepare_retry(not_loaded)
        return True

    def barrier_error(self) -> Unavailable | None:
        if self.barrier and self.barrier_calls:
            return self.barrier.failure(self.barrier_calls, self._barrier_replies)
        return None

    def _prepare_retry(self, not_loaded: list[int]) -> None:
        self._retries += 1
        self.barrier_calls = self.barrier.calls() if self.barrier else []
        # ASKING applies only to the next command, so it is resent with that command.
        self._resent = sorted({*not_loaded, *(i - 1 for i in not_loaded if i and self.calls[i - 1] is ASKING)})
        retries = [self.calls[index] for index in self._resent] + self.barrier_calls
        shas = {call[1] for call in retries if call is not ASKING} & SOURCE_BY_SHA.keys()
        loads: list[Call] = [("SCRIPT", "LOAD", SOURCE_BY_SHA[sha]) for sha in shas]
        self.sent, self.received = loads + retries, []


class PipelinedConnection:
    """A round trip runs on the event loop's callbacks alone, so it costs its callers one task switch."""

    def __init__(self, new_stream: Callable[[OnReplies], Stream], barrier: Barrier | None) -> None:
        # Replaced whenever the socket is lost. A request that names a session runs only in that one.
        self.session = object()
        self._loop = asyncio.get_running_loop()
        self._new_stream = new_stream
        self._stream: Stream | None = None
        self._running: asyncio.Task[None] | None = None
        self._barrier = barrier
        self._barrier_due_s = 0.0
        self._waiting: list[_Request] = []
        self._exchange: _Exchange | None = None
        self._outage: Unavailable | None = None
        self._probing: asyncio.Task[None] | None = None

    def send(self, calls: Sequence[Call], durable: bool, session: object = None) -> asyncio.Future[list[Any]]:
        """Resolves to one item for each call: its reply, Redis's error, or an Unavailable."""
        request = _Request(calls, durable, session, self._loop.create_future())
        if self._outage:
            _fail([request], self._outage)
        else:
            self._enqueue(request)
        return request.replies

    async def close(self) -> None:
        while self._exchange and not self._outage:
            await self.send([("PING",)], durable=False)
        tasks = [task for task in (self._probing, self._running) if task]
        self._abort(ConnectionAbortedError("the connection was closed"))
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    def _enqueue(self, request: _Request) -> None:
        if request.session not in (None, self.session):
            _fail([request], Unavailable("the connection was lost between two calls that need the same master"))
        elif self._exchange:
            self._waiting.append(request)
        else:
            self._begin([request])

    def _next_requests(self) -> list[_Request]:
        size = count = 0
        while count < len(self._waiting) and size < _CALLS_PER_ROUND_TRIP:
            size += len(self._waiting[count].calls)
            count += 1
        requests, self._waiting = self._waiting[:count], self._waiting[count:]
        return requests

    def _begin(self, requests: list[_Request]) -> None:
        needs_barrier = self._barrier and (time.monotonic() > self._barrier_due_s or any(r.durable for r in requests))
        timer = self._loop.call_later(TIMEOUT_S - _LAST_LOOK_S, self._wait_a_moment)
        self._exchange = _Exchange(requests, self._barrier if needs_barrier else None, timer)
        self._write(self._exchange.sent)

    def _write(self, calls: list[Call]) -> None:
        try:
            if self._stream is None:
                self._stream = self._new_stream(self._on_replies)
                self._running = asyncio.create_task(self._run(self._stream))
            self._stream.write(b"".join(map(pack, calls)))
        except Exception as error:
            self._abort(error)

    def _on_replies(self, replies: list[Any]) -> None:
        exchange = self._exchange
        if exchange is None:
            raise ConnectionResetError("Redis sent a reply to no call")
        exchange.received += replies
        if len(exchange.received) < len(exchange.sent):
            return
        if exchange.needs_retry():
            self._write(exchange.sent)
            return
        self._finish(exchange)
        if self._waiting:
            self._begin(self._next_requests())

    def _finish(self, exchange: _Exchange) -> None:
        replies, self._outage = exchange.replies, exchange.barrier_error()
        if self._outage:
            replies = [reply if isinstance(reply, ResponseError) else self._outage for reply in replies]
            unsent, self._waiting = self._waiting, []
            _fail(unsent, self._outage)
            self._open_breaker(self._outage)
        elif exchange.barrier:
            self._barrier_due_s = time.monotonic() + _BARRIER_AT_LEAST_EVERY_S
        exchange.timer.cancel()
        self._exchange, start = None, 0
        for request in exchange.requests:
            if not request.replies.done():
                request.replies.set_result(replies[start : start + len(request.calls)])
            start += len(request.calls)

    async def _run(self, stream: Stream) -> None:
        try:
            await stream.run()
        except Exception as error:
            if stream is self._stream:
                self._running = None
                self._abort(error)

    def _wait_a_moment(self) -> None:
        """If it was this process that stalled, the replies are there and only unread."""
        if self._exchange:
            self._exchange.timer = self._loop.call_later(_LAST_LOOK_S, self._time_out)

    def _time_out(self) -> None:
        self._abort(TimeoutError("Redis timed out"))
        self._open_breaker(Unavailable("Redis timed out"))

    def _abort(self, error: Exception) -> None:
        """Closes the socket and fails every request. Queued ones would only wait as long, and fail the same way."""
        if self._stream:
            self._stream.end(error)
        if self._running:
            self._running.cancel()
        requests, self._waiting = self._waiting, []
        if self._exchange:
            self._exchange.timer.cancel()
            requests = self._exchange.requests + requests
        self.session, self._stream, self._running, self._exchange = object(), None, None, None
        _fail(requests, Unavailable(str(error)) if isinstance(error, RedisError | OSError) else error)

    def _open_breaker(self, outage: Unavailable) -> None:
        self._outage = outage
        self._probing = self._probing or asyncio.create_task(self._probe())

    async def _probe(self) -> None:
        try:
            while self._outage:
                self._enqueue(probe := _Request([("PING",)], True, None, self._loop.create_future()))
                # It must outlast any error, since nothing else closes the breaker.
                await asyncio.wait([probe.replies])
                if self._outage:
                    await asyncio.sleep(_PROBE_EVERY_S)
        finally:
            self._probing = None


def _fail(requests: list[_Request], failure: Exception) -> None:
    for request in requests:
        if request.replies.done():
            continue
        if isinstance(failure, Unavailable):
            request.replies.set_result([failure] * len(request.calls))
        else:
            request.replies.set_exception(failure)
