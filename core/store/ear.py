"""The subscriptions at one node, on one connection that comes back by itself.

A subscription is live from Redis's confirmation until its connection fails, its master is replaced or its
slot moves. Messages are lost from then until it is live again, and `on_lost` tells its owner.
"""

import asyncio
from collections.abc import Callable

from redis.asyncio.connection import AbstractConnection
from redis.exceptions import MovedError, RedisError

from turnkeep.store.endpoint import TIMEOUT_S, Endpoint, Node, Unavailable
from turnkeep.store.keys import slot_of
from turnkeep.store.line import pack
from turnkeep.tasks import apart

_PING_EVERY_S = 0.5
_RETRY_S = 0.1


class Subscription:
    __slots__ = ("_waiters", "channel", "is_live", "on_lost", "on_message")

    def __init__(self, channel: bytes, on_message: Callable[[bytes], None], on_lost: Callable[[], None]) -> None:
        self.channel = channel
        self.on_message = on_message
        self.on_lost = on_lost
        self.is_live = False
        self._waiters: list[asyncio.Future[None]] = []

    async def confirmed(self) -> None:
        """Returns once it has been live, or raises Unavailable."""
        if self.is_live:
            return
        waiter = asyncio.get_running_loop().create_future()
        self._waiters.append(waiter)
        try:
            async with asyncio.timeout(TIMEOUT_S):
                await waiter
        except TimeoutError:
            raise Unavailable("the subscriber is not connected") from None
        finally:
            self._waiters.remove(waiter)

    def wake_waiters(self) -> None:
        for waiter in self._waiters:
            if not waiter.done():
                waiter.set_result(None)


class Ear:
    def __init__(self, endpoint: Endpoint, node: Node, give_back: Callable[[Subscription], None]) -> None:
        self._endpoint = endpoint
        self._node = node
        self._give_back = give_back
        self._subscriptions: dict[bytes, Subscription] = {}
        self._unsent: list[bytes] = []
        self._has_unsent = asyncio.Event()
        self._is_connected = False
        self._pinged_s: float | None = None

    def add(self, subscription: Subscription) -> None:
        self._subscriptions[subscription.channel] = subscription
        self._send("SSUBSCRIBE", subscription.channel)

    def remove(self, channel: bytes) -> None:
        if self._subscriptions.pop(channel, None):
            self._send("SUNSUBSCRIBE", channel)

    def give_all_back(self) -> None:
        for channel in list(self._subscriptions):
            self._lose(channel)

    async def listen(self, connection: AbstractConnection) -> None:
        """Until the node is no master any more."""
        async with asyncio.TaskGroup() as tasks:
            listening = tasks.create_task(self._keep_connected(connection))
            await self._node.retired.wait()
            listening.cancel()

    async def _keep_connected(self, connection: AbstractConnection) -> None:
        while True:
            try:
                async with asyncio.timeout(TIMEOUT_S):
                    await connection.connect()  # type: ignore[no-untyped-call]
                self._is_connected = True
                for channel in self._subscriptions:
                    self._send("SSUBSCRIBE", channel)
                await apart(self._converse(connection))
            except* (RedisError, OSError):
                self._endpoint.doubt()
            finally:
                self._is_connected, self._unsent, self._pinged_s = False, [], None
                await connection.disconnect(nowait=True)
            self.give_all_back()
            await asyncio.sleep(_RETRY_S)

    async def _converse(self, connection: AbstractConnection) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._read(connection))
            tasks.create_task(self._write(connection))

    def _send(self, command: str, channel: bytes) -> None:
        if self._is_connected:
            self._unsent.append(pack((command, channel)))
            self._has_unsent.set()

    def _lose(self, channel: bytes) -> None:
        if subscription := self._subscriptions.pop(channel, None):
            self._give_back(subscription)
            if subscription.is_live:
                subscription.is_live = False
                subscription.on_lost()

    async def _write(self, connection: AbstractConnection) -> None:
        loop = asyncio.get_running_loop()
        while True:
            next_ping = loop.call_later(_PING_EVERY_S, self._has_unsent.set)
            await self._has_unsent.wait()
            next_ping.cancel()
            self._has_unsent.clear()
            commands, self._unsent = self._unsent, []
            if self._pinged_s is None:
                self._pinged_s = loop.time()
                commands.append(pack(("PING",)))
            elif loop.time() - self._pinged_s > TIMEOUT_S:
                raise TimeoutError
            if commands:
                async with asyncio.timeout(TIMEOUT_S):
                    await connection.send_packed_command(b"".join(commands), check_health=False)

    async def _read(self, connection: AbstractConnection) -> None:
        while True:
            try:
                reply = await connection.read_response()
            except MovedError as moved:
                self._endpoint.moved(moved.slot_id, self._node.neighbour(moved.host, moved.port))
                for channel, each in list(self._subscriptions.items()):
                    if not each.is_live and slot_of(channel) == moved.slot_id:
                        self._lose(channel)
                continue
            if reply == b"PONG" or reply[0] == b"pong":
                self._pinged_s = None
            elif subscription := self._subscriptions.get(reply[1]):
                if reply[0] == b"smessage":
                    subscription.on_message(reply[2])
                elif reply[0] == b"ssubscribe":
                    subscription.is_live = True
                    subscription.wake_waiters()
                elif subscription.is_live:
                    # Redis unsubscribes us from a slot that has moved.
                    self._lose(reply[1])
