"""One socket to one node: packed calls go in, and a callback gets the replies.

redis-py connects, with its TLS and its sign-in, and then the socket's protocol is replaced. Reading through redis-py
would cost a task switch for each packet, and three coroutines for each reply.
"""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any, cast

import hiredis
from redis._parsers import BaseParser
from redis.asyncio.connection import AbstractConnection
from redis.exceptions import ConnectionError as RedisConnectionError
from redis.exceptions import InvalidResponse, ResponseError

from turnkeep.process.tasks import running

# Redis's errors are among the replies. If it raises, the stream ends with that error.
OnReplies = Callable[[list[Any]], None]

_INCOMPLETE = object()


class Stream(asyncio.Protocol):
    def __init__(self, connection: AbstractConnection, on_replies: OnReplies) -> None:
        self._connection = connection
        self._on_replies = on_replies
        self._unsent: list[bytes] = []
        self._transport: asyncio.Transport | None = None
        self._ended: asyncio.Future[Exception] = asyncio.get_running_loop().create_future()
        self._reader = hiredis.Reader(InvalidResponse, _error_reply, notEnoughData=_INCOMPLETE)

    async def run(self) -> None:
        """Connects, and raises the cause when the stream ends. Cancelling it closes the socket."""
        try:
            await self._connection.connect()  # type: ignore[no-untyped-call]
            await self._serve()
        finally:
            await self._connection.disconnect(nowait=True)

    def write(self, packed: bytes) -> None:
        if self._transport is None:
            self._unsent.append(packed)
        elif not (self._ended.done() or self._transport.is_closing()):
            self._transport.write(packed)

    def end(self, cause: Exception) -> None:
        """No further reply is passed on."""
        if not self._ended.done():
            self._ended.set_result(cause)

    async def _serve(self) -> None:
        self._transport = cast(asyncio.Transport, cast(asyncio.StreamWriter, self._connection._writer).transport)
        self._transport.set_protocol(self)
        self.write(b"".join(self._unsent))
        self._unsent.clear()
        if self._transport.is_closing():
            self.connection_lost(None)
        raise await self._ended

    def data_received(self, data: bytes) -> None:
        try:
            self._reader.feed(data)
            if not self._ended.done():
                self._on_replies([*iter(self._reader.gets, _INCOMPLETE)])
        except Exception as error:
            self.end(error)

    def connection_lost(self, error: Exception | None) -> None:
        self.end(error or RedisConnectionError("Connection closed by server."))


class SocketlessStream(Stream):
    """For a Redis inside this process, which has only redis-py's interface."""

    def __init__(self, connection: AbstractConnection, on_replies: OnReplies) -> None:
        super().__init__(connection, on_replies)
        self._has_unsent = asyncio.Event()

    def write(self, packed: bytes) -> None:
        super().write(packed)
        self._has_unsent.set()

    async def _serve(self) -> None:
        async with running(self._until_it_fails(self._send), self._until_it_fails(self._receive)):
            cause = await self._ended
        raise cause

    async def _until_it_fails(self, step: Callable[[], Awaitable[None]]) -> None:
        try:
            while True:
                await step()
        except Exception as error:
            self.end(error)

    async def _send(self) -> None:
        await self._has_unsent.wait()
        self._has_unsent.clear()
        if not self._ended.done():
            packed, self._unsent = b"".join(self._unsent), []
            await self._connection.send_packed_command(packed, check_health=False)

    async def _receive(self) -> None:
        try:
            reply = await self._connection.read_response()
        except ResponseError as error:
            reply = error.with_traceback(None)
        if not self._ended.done():
            self._on_replies([reply])


def _error_reply(text: str) -> Exception:
    """Raises those that are about the connection and not the call, such as LOADING."""
    error: Exception = BaseParser.parse_error(text)  # type: ignore[no-untyped-call]
    if not isinstance(error, ResponseError):
        raise error
    return error
