"""The base class of the endless NDJSON responses. A subclass produces the lines in `update`.

Writing has a task of its own, so the blank keep-alive lines continue while Redis is down.
"""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from dataclasses import dataclass
from typing import Any

import orjson
from fastapi import Response
from starlette.types import Receive, Scope, Send

from turnkeep.process.tasks import sleep_unless_woken
from turnkeep.redis import Unavailable
from turnkeep.refusals import Refused
from turnkeep_gateway.http.auth import RequestContext
from turnkeep_gateway.http.conventions import is_head
from turnkeep_gateway.http.problems import as_refusal
from turnkeep_web.lichess.hub import BEAT_S, Hub

MEDIA_TYPE = "application/x-ndjson"
UNSENT_BYTES = 1_048_576

_KEEP_ALIVE_S = 6
_FINAL_WRITE_S = 1
_WITHDRAW_WAIT_AT_SHUTDOWN_S = 1
# X-Accel-Buffering makes nginx pass each line on at once.
_HEADERS = [(b"content-type", MEDIA_TYPE.encode()), (b"cache-control", b"no-store"), (b"x-accel-buffering", b"no")]


class Stream(Response):
    def __init__(self, hub: Hub, context: RequestContext, subject: str | None, markers: list[str]) -> None:
        """A newer stream of the same player and subject closes this one. `markers` stay online while it is open."""
        super().__init__()
        self.hub = hub
        self.player = context.owner
        self.viewer = self.player.id
        self.token_digest = context.token_digest
        self.markers = markers
        self.wake_up = asyncio.Event()
        # By channel, what to do at each message, and whenever messages may have been lost.
        self.listeners: dict[str, Callable[[], Awaitable[None]]] = {}
        self._subject = subject
        self._unsent = bytearray()
        self._has_unsent = asyncio.Event()
        self._is_closing = asyncio.Event()

    async def update(self) -> None:
        """Called whenever `wake_up` is set, and once a beat. If Redis is down, it is simply called again."""
        raise NotImplementedError

    def watched_markers(self) -> list[str]:
        """The markers that the hub should check for expiry."""
        return []

    async def clean_up(self) -> None:
        """Called once, however the stream ends."""

    @contextlib.asynccontextmanager
    async def withdrawing(self) -> AsyncIterator[None]:
        """For withdrawing an offer in `clean_up`. If that fails the offer expires, but it may be accepted first."""
        with contextlib.suppress(Refused, TimeoutError):
            async with asyncio.timeout(_WITHDRAW_WAIT_AT_SHUTDOWN_S if self.hub.waiters.is_closing else None):
                yield

    def write_line(self, line: dict[str, Any]) -> None:
        if not self._is_closing.is_set():
            self._unsent += orjson.dumps(line) + b"\n"
            self._has_unsent.set()
        if len(self._unsent) > UNSENT_BYTES:
            self.close()

    def close(self) -> None:
        self._is_closing.set()
        self._has_unsent.set()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if is_head(scope):
            # Opening it would close the player's other stream, and show them as online.
            await send({"type": "http.response.start", "status": 200, "headers": _HEADERS})
            await send({"type": "http.response.body"})
            return
        try:
            with self.hub.tracking(self), self._signed_in():
                if self._subject:
                    await self._take_over(self._subject)
                await send({"type": "http.response.start", "status": 200, "headers": _HEADERS})
                await self._run(receive, send)
        finally:
            await self.clean_up()

    async def _take_over(self, subject: str) -> None:
        online = self.hub.online
        await online.renew(self.markers)
        opening = await online.open(self.viewer, subject)

        async def close_if_replaced() -> None:
            if await online.last_opening(self.viewer, subject) > opening:
                self.close()

        self.listeners[online.openings_channel(self.viewer)] = close_if_replaced

    async def _run(self, receive: Receive, send: Send) -> None:
        async with asyncio.TaskGroup() as tasks:
            writing = tasks.create_task(self._write(send))
            listeners = (self._listen(channel, on_message) for channel, on_message in self.listeners.items())
            others = [
                tasks.create_task(loop)
                for loop in (self._keep_updating(), self._close_on_disconnect(receive), *listeners)
            ]
            await self._is_closing.wait()
            for task in others:
                task.cancel()
            # A client that does not read would hold the writer for ever.
            await asyncio.wait([writing], timeout=_FINAL_WRITE_S)
            writing.cancel()

    async def _write(self, send: Send) -> None:
        has_more = True
        while has_more:
            lines, has_more = bytes(self._unsent), not self._is_closing.is_set()
            self._unsent.clear()
            self._has_unsent.clear()
            await send({"type": "http.response.body", "body": lines or b"\n" * has_more, "more_body": has_more})
            if has_more:
                await sleep_unless_woken(self._has_unsent, _KEEP_ALIVE_S)

    async def _keep_updating(self) -> None:
        while True:
            try:
                await self.update()
            except Exception as error:
                if as_refusal(error).code not in ("unavailable", "mailbox_full"):
                    self.close()
                    return
            await sleep_unless_woken(self.wake_up, BEAT_S)

    async def _listen(self, channel: str, on_message: Callable[[], Awaitable[None]]) -> None:
        listening = self.hub.waiters.listening
        while True:
            with contextlib.suppress(Unavailable):
                async with listening(channel) as wake_up:
                    while True:
                        wake_up.clear()
                        # A lost subscription sets the event too, and listening again waits until it is back.
                        async with listening(channel):
                            await on_message()
                        await wake_up.wait()
            await asyncio.sleep(BEAT_S)

    async def _close_on_disconnect(self, receive: Receive) -> None:
        while (await receive())["type"] != "http.disconnect":
            pass
        self.close()

    @contextlib.contextmanager
    def _signed_in(self) -> Iterator[None]:
        """Registers the stream like a socket, so that a sign-out, a ban or a deletion closes it."""
        connections, expiry = self.hub.connections, None
        if connections.is_full:
            raise Refused("unavailable", "This gateway has too many connections.")
        if self.player.expires_ms is not None:
            left_s = (self.player.expires_ms - self.hub.deployment.now_ms()) / 1000
            expiry = asyncio.get_running_loop().call_later(left_s, self.close)
        registration = _Registration(self.viewer, lambda _: self.close())
        connections.add(registration)
        connections.bind(registration, self.token_digest)
        try:
            yield
        finally:
            connections.remove(registration, self.token_digest)
            if expiry:
                expiry.cancel()


@dataclass(eq=False)
class _Registration:
    """A stream as the connection registry sees it. Only a sign-out affects it."""

    viewer: str
    sign_out: Callable[[Refused | None], None]
    # Its player moves by HTTP.
    playable: tuple[str, ...] = ()

    def key_bound(self, match_id: str) -> None: ...

    def send(self, message: bytes) -> None: ...
