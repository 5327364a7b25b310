"""Sharded pub/sub: subscribes to each channel on the master of its slot, and again wherever the slot moves.

A channel may have any number of subscriptions. They share one SSUBSCRIBE.
"""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, field
from typing import Any

from redis.exceptions import MovedError, RedisError

from turnkeep.process.tasks import in_own_task, running
from turnkeep.redis.connection import pack
from turnkeep.redis.errors import Unavailable
from turnkeep.redis.keys import slot_of
from turnkeep.redis.scripts import Argument
from turnkeep.redis.stream import Stream
from turnkeep.redis.topology import TIMEOUT_S, Node, Topology

_PING_AFTER_SILENCE_S = 0.5
_RETRY_S = 0.1
# A pause between attempts, since two nodes may each redirect to the other for a moment.
_ASSIGN_EVERY_S = 0.02


def _ignore(*_: object) -> None:
    pass


@dataclass(slots=True, eq=False)
class Subscription:
    """One listener to a channel. `on_lost` is called whenever messages may have been missed."""

    channel: bytes
    on_message: Callable[[bytes], None]
    on_lost: Callable[[], None]
    is_live: bool = False
    _waiters: list[asyncio.Future[None]] = field(default_factory=list)

    async def confirmed(self) -> None:
        """Returns once Redis has confirmed the subscription, or raises Unavailable."""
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


@dataclass(slots=True, eq=False)
class _Channel:
    name: bytes
    is_live: bool = False
    # An ordered set.
    subscriptions: dict[Subscription, None] = field(default_factory=dict)

    def deliver(self, message: bytes) -> None:
        # A copy, since a listener may unsubscribe.
        for subscription in tuple(self.subscriptions):
            subscription.on_message(message)

    def set_live(self, is_live: bool) -> None:
        self.is_live = is_live
        for subscription in tuple(self.subscriptions):
            subscription.is_live = is_live
            if is_live:
                subscription.wake_waiters()
            else:
                subscription.on_lost()


class NodeSubscriber:
    """The pub/sub connection to one master. It passes the channels that it loses to `reassign`."""

    def __init__(self, topology: Topology, node: Node, reassign: Callable[[_Channel], None]) -> None:
        self._topology = topology
        self._node = node
        self._reassign = reassign
        self._channels: dict[bytes, _Channel] = {}
        self._stream: Stream | None = None
        self._has_heard = asyncio.Event()
        self._heard_s = 0.0

    def add(self, channel: _Channel) -> None:
        self._channels[channel.name] = channel
        self._send("SSUBSCRIBE", channel.name)

    def remove(self, name: bytes) -> None:
        if self._channels.pop(name, None):
            self._send("SUNSUBSCRIBE", name)

    def lose_all(self) -> None:
        for name in list(self._channels):
            self._lose(name)

    async def listen(self, name: str) -> None:
        """Runs until the node stops being a master."""
        async with running(self._keep_connected(name)):
            await self._node.retired.wait()

    async def _keep_connected(self, name: str) -> None:
        while True:
            self._stream = self._topology.stream(self._node, name, self._on_replies)
            for channel in self._channels:
                self._send("SSUBSCRIBE", channel)
            try:
                await in_own_task(self._run(self._stream))
            except* (RedisError, OSError):
                self._topology.refresh_soon()
            self._stream = None
            self.lose_all()
            await asyncio.sleep(_RETRY_S)

    async def _run(self, stream: Stream) -> None:
        """Any reply shows that the node is there. The PING's own may be seconds behind those for many channels."""
        async with running(stream.run()):
            while True:
                self._has_heard.clear()
                self._send("PING")
                async with asyncio.timeout(TIMEOUT_S):
                    await self._has_heard.wait()
                await self._until_silent()

    async def _until_silent(self) -> None:
        heard_s = None
        while heard_s != self._heard_s:
            heard_s = self._heard_s
            await asyncio.sleep(heard_s + _PING_AFTER_SILENCE_S - time.monotonic())

    def _send(self, *words: Argument) -> None:
        if self._stream:
            self._stream.write(pack(words))

    def _lose(self, name: bytes) -> None:
        if channel := self._channels.pop(name, None):
            self._reassign(channel)
            if channel.is_live:
                channel.set_live(False)

    def _on_replies(self, replies: list[Any]) -> None:
        self._heard_s = time.monotonic()
        self._has_heard.set()
        for reply in replies:
            if type(reply) is not list:
                self._on_other_reply(reply)
            elif channel := self._channels.get(reply[1]):
                if reply[0] == b"smessage":
                    channel.deliver(reply[2])
                elif reply[0] == b"ssubscribe":
                    channel.set_live(True)
                elif channel.is_live:
                    # Redis unsubscribes us from a slot that has moved.
                    self._lose(reply[1])

    def _on_other_reply(self, reply: object) -> None:
        if isinstance(reply, MovedError):
            self._topology.moved(reply.slot_id, self._node.redirect_address(reply.host, reply.port))
            for name, pending in list(self._channels.items()):
                if not pending.is_live and slot_of(name) == reply.slot_id:
                    self._lose(name)
        elif isinstance(reply, RedisError):
            raise reply


class Subscriber:
    def __init__(self, topology: Topology, name: str) -> None:
        self._topology = topology
        self._name = name
        self._node_subscribers: dict[Node, NodeSubscriber] = {}
        self._channels: dict[bytes, _Channel] = {}
        # The channels that no node subscriber has.
        self._unassigned: dict[bytes, _Channel] = {}
        self._has_unassigned = asyncio.Event()

    def subscribe(
        self, channel: str, on_message: Callable[[bytes], None], on_lost: Callable[[], None] = _ignore
    ) -> Subscription:
        subscription = Subscription(channel.encode(), on_message, on_lost)
        self._join(subscription)
        return subscription

    def rename(self, new_name: Callable[[str], str]) -> None:
        """Moves the subscriptions of each channel whose name changes. They may miss messages, and are told so."""
        moved = []
        for channel in list(self._channels.values()):
            if (name := new_name(channel.name.decode()).encode()) != channel.name:
                for subscription in list(channel.subscriptions):
                    self._leave(subscription)
                    subscription.channel = name
                    self._join(subscription)
                    moved.append(subscription)
        for subscription in moved:
            subscription.on_lost()

    def _join(self, subscription: Subscription) -> None:
        shared = self._channels.get(subscription.channel) or self._open(subscription.channel)
        shared.subscriptions[subscription] = None
        subscription.is_live = shared.is_live

    def _leave(self, subscription: Subscription) -> None:
        channel = self._channels[subscription.channel]
        del channel.subscriptions[subscription]
        if not channel.subscriptions:
            del self._channels[channel.name]
            self._unassigned.pop(channel.name, None)
            for node_subscriber in self._node_subscribers.values():
                node_subscriber.remove(channel.name)

    def unsubscribe(self, subscription: Subscription) -> None:
        self._leave(subscription)
        subscription.is_live = False
        # A listener usually holds its subscription, and that would be a reference cycle.
        subscription.on_message = subscription.on_lost = _ignore
        subscription.wake_waiters()

    async def run(self) -> None:
        """Assigns channels to the masters of their slots."""
        async with asyncio.TaskGroup() as tasks:
            while True:
                await self._has_unassigned.wait()
                with contextlib.suppress(Unavailable):
                    await self._topology.refresh_if_stale()
                for name in list(self._unassigned):
                    if node := self._topology.master_of(slot_of(name)):
                        if node not in self._node_subscribers:
                            self._node_subscribers[node] = NodeSubscriber(self._topology, node, self._reassign)
                            tasks.create_task(self._listen_at(node))
                        self._node_subscribers[node].add(self._unassigned.pop(name))
                if not self._unassigned:
                    self._has_unassigned.clear()
                await asyncio.sleep(_ASSIGN_EVERY_S)

    async def _listen_at(self, node: Node) -> None:
        node_subscriber = self._node_subscribers[node]
        await node_subscriber.listen(self._name)
        del self._node_subscribers[node]
        node_subscriber.lose_all()

    def _open(self, name: bytes) -> _Channel:
        channel = self._channels[name] = _Channel(name)
        node = self._topology.master_of(slot_of(name))
        if node and (node_subscriber := self._node_subscribers.get(node)):
            node_subscriber.add(channel)
        else:
            self._reassign(channel)
        return channel

    def _reassign(self, channel: _Channel) -> None:
        self._unassigned[channel.name] = channel
        self._has_unassigned.set()


class ChannelWaiters:
    """Lets requests wait for a message on a channel. The message means only that it is worth reading Redis again."""

    def __init__(self, subscriber: Subscriber) -> None:
        self.is_closing = False
        self._subscriber = subscriber
        self._waiting: set[asyncio.Event] = set()

    @contextlib.asynccontextmanager
    async def listening(self, channel: str) -> AsyncIterator[asyncio.Event]:
        """The event is set at each message, and whenever messages may have been lost."""
        wake_up = asyncio.Event()
        subscription = self._subscriber.subscribe(channel, lambda _: wake_up.set(), wake_up.set)
        self._waiting.add(wake_up)
        try:
            await subscription.confirmed()
            yield wake_up
        finally:
            self._waiting.remove(wake_up)
            self._subscriber.unsubscribe(subscription)

    def close(self) -> None:
        """Wakes every waiter, so that none delays the gateway's shutdown."""
        self.is_closing = True
        for wake_up in self._waiting:
            wake_up.set()
