"""One connection that listens to sharded channels, and comes back by itself.

Messages are lost while it is away, so `on_gap` is called when it goes and again when it is back.
"""

import asyncio
from collections import deque
from collections.abc import Callable

from redis.asyncio.connection import AbstractConnection
from redis.exceptions import RedisError

from turnkeep.store.endpoint import TIMEOUT_S, Endpoint, Unavailable
from turnkeep.store.link import pack

Listener = Callable[[bytes], None]

_PING_EVERY_S = 0.5
_RETRY_S = 0.1


class Subscriber:
    def __init__(self, endpoint: Endpoint, name: str, on_gap: Callable[[], None]) -> None:
        self.is_listening = False
        self._endpoint = endpoint
        self._name = name
        self._on_gap = on_gap
        self._listeners: dict[bytes, Listener] = {}
        self._unsent: list[bytes] = []
        self._has_unsent = asyncio.Event()
        # Redis answers in order, so the pong to a later ping confirms each subscription before it.
        self._unsent_barriers: list[asyncio.Future[bool]] = []
        self._pings: deque[list[asyncio.Future[bool]]] = deque()
        self._is_connected = False
        self._last_heard_s = 0.0

    def subscribe(self, channel: str, listener: Listener) -> None:
        self._listeners[channel.encode()] = listener
        self._send("SSUBSCRIBE", channel)

    def unsubscribe(self, channel: str) -> None:
        del self._listeners[channel.encode()]
        self._send("SUNSUBSCRIBE", channel)

    async def confirmed(self) -> None:
        """Returns once Redis knows of every subscription made so far."""
        if not self._is_connected or not await self._barrier():
            raise Unavailable("the subscriber is not connected")

    async def run(self) -> None:
        while True:
            connection = self._endpoint.connection(self._name)
            try:
                await self._listen(connection)
            except* (RedisError, OSError):
                pass
            finally:
                self._forget_connection()
                await connection.disconnect(nowait=True)
            await asyncio.sleep(_RETRY_S)

    async def _listen(self, connection: AbstractConnection) -> None:
        async with asyncio.timeout(TIMEOUT_S):
            await connection.connect()  # type: ignore[no-untyped-call]
        self._is_connected = True
        self._last_heard_s = asyncio.get_running_loop().time()
        for channel in self._listeners:
            self._send("SSUBSCRIBE", channel)
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._read(connection))
            tasks.create_task(self._write(connection))
            await self._barrier()
            self.is_listening = True
            self._on_gap()

    def _forget_connection(self) -> None:
        for barriers in (*self._pings, self._unsent_barriers):
            _resolve(barriers, False)
        self._pings.clear()
        self._unsent, self._unsent_barriers = [], []
        self._is_connected = False
        if self.is_listening:
            self.is_listening = False
            self._on_gap()

    def _send(self, command: str, channel: str | bytes) -> None:
        if self._is_connected:
            self._unsent.append(pack((command, channel)))
            self._has_unsent.set()

    def _barrier(self) -> asyncio.Future[bool]:
        barrier: asyncio.Future[bool] = asyncio.get_running_loop().create_future()
        self._unsent_barriers.append(barrier)
        self._has_unsent.set()
        return barrier

    async def _write(self, connection: AbstractConnection) -> None:
        loop = asyncio.get_running_loop()
        while True:
            next_ping = loop.call_later(_PING_EVERY_S, self._has_unsent.set)
            await self._has_unsent.wait()
            next_ping.cancel()
            self._has_unsent.clear()
            if self._pings and loop.time() - self._last_heard_s > TIMEOUT_S:
                raise TimeoutError
            commands, self._unsent = self._unsent, []
            self._pings.append(self._unsent_barriers)
            self._unsent_barriers = []
            commands.append(pack(("PING",)))
            async with asyncio.timeout(TIMEOUT_S):
                await connection.send_packed_command(b"".join(commands), check_health=False)

    async def _read(self, connection: AbstractConnection) -> None:
        loop = asyncio.get_running_loop()
        while True:
            reply = await connection.read_response()
            if reply[0] == b"smessage":
                if listener := self._listeners.get(reply[1]):
                    listener(reply[2])
            elif reply == b"PONG" or reply[0] == b"pong":
                self._last_heard_s = loop.time()
                _resolve(self._pings.popleft(), True)


def _resolve(barriers: list[asyncio.Future[bool]], confirmed: bool) -> None:
    for barrier in barriers:
        if not barrier.done():
            barrier.set_result(confirmed)
