"""One connection to Redis that many tasks share.

All that was asked while the last round trip was under way goes out in the next, as one write. So calls
batch themselves under load and wait for nothing when idle. Nothing is ever sent twice.
"""

import asyncio
from collections.abc import Callable, Sequence
from typing import Any, cast

import hiredis
from redis.exceptions import NoScriptError, RedisError, ResponseError

from turnkeep.store.endpoint import TIMEOUT_S, Endpoint, Unavailable
from turnkeep.store.scripts import SOURCE_BY_SHA, Call

_CALLS_PER_TRIP = 1000

pack = cast(Callable[[Call], bytes], hiredis.pack_command)

_Request = tuple[Sequence[Call], asyncio.Future[list[Any]]]


class Link:
    def __init__(self, endpoint: Endpoint, name: str) -> None:
        self._connection = endpoint.connection(name)
        self._waiting: list[_Request] = []
        self._sender: asyncio.Task[None] | None = None

    async def call(self, call: Call) -> Any:
        return (await self.call_all([call]))[0]

    async def call_all(self, calls: Sequence[Call]) -> list[Any]:
        """Raises Unavailable if any call fails."""
        replies = await self.try_all(calls)
        for reply in replies:
            if isinstance(reply, Unavailable):
                raise reply
        return replies

    async def try_all(self, calls: Sequence[Call]) -> list[Any]:
        """A reply for each call, or an Unavailable in its place."""
        if not calls:
            return []
        replies: asyncio.Future[list[Any]] = asyncio.get_running_loop().create_future()
        self._waiting.append((calls, replies))
        if self._sender is None:
            self._sender = asyncio.create_task(self._send_waiting())
        return await replies

    async def close(self) -> None:
        if self._sender is not None:
            await asyncio.wait([self._sender])
        await self._connection.disconnect(nowait=True)

    async def _send_waiting(self) -> None:
        try:
            while self._waiting:
                await self._serve(self._next_requests())
        finally:
            self._sender = None

    def _next_requests(self) -> list[_Request]:
        size = count = 0
        while count < len(self._waiting) and size < _CALLS_PER_TRIP:
            size += len(self._waiting[count][0])
            count += 1
        requests, self._waiting = self._waiting[:count], self._waiting[count:]
        return requests

    async def _serve(self, requests: list[_Request]) -> None:
        calls = [call for request, _ in requests for call in request]
        try:
            async with asyncio.timeout(TIMEOUT_S):
                replies = await self._exchange(calls)
        except Exception as error:
            await self._connection.disconnect(nowait=True)
            # Those in the queue would only wait as long again, for the same answer.
            requests, self._waiting = requests + self._waiting, []
            for request, future in requests:
                if future.done():
                    continue
                if isinstance(error, RedisError | OSError):
                    future.set_result([Unavailable(str(error) or "Redis timed out")] * len(request))
                else:
                    future.set_exception(error)
            return
        start = 0
        for request, future in requests:
            if not future.done():
                future.set_result(replies[start : start + len(request)])
            start += len(request)

    async def _exchange(self, calls: list[Call]) -> list[Any]:
        if self._connection.is_connected and await self._was_closed_while_idle():
            await self._connection.disconnect(nowait=True)
        replies = await self._round_trip(calls)
        failed = [index for index, reply in enumerate(replies) if isinstance(reply, ResponseError)]
        # NOSCRIPT is the one answer which proves that a call did not run.
        if unknown := [index for index in failed if isinstance(replies[index], NoScriptError)]:
            loads: list[Call] = [("SCRIPT", "LOAD", SOURCE_BY_SHA[sha]) for sha in {calls[i][1] for i in unknown}]
            again = await self._round_trip(loads + [calls[index] for index in unknown])
            for index, reply in zip(unknown, again[len(loads) :], strict=True):
                replies[index] = reply
        for index in failed:
            if isinstance(replies[index], ResponseError):
                replies[index] = Unavailable(str(replies[index]))
        return replies

    async def _was_closed_while_idle(self) -> bool:
        try:
            return bool(await self._connection.can_read())
        except RedisError:
            return True

    async def _round_trip(self, calls: list[Call]) -> list[Any]:
        connection = self._connection
        await connection.send_packed_command(b"".join(map(pack, calls)), check_health=False)
        replies: list[Any] = []
        for _ in calls:
            try:
                replies.append(await connection.read_response())
            except ResponseError as error:
                replies.append(error)
        return replies
