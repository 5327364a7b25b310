"""Sends each call to the master of its first key, over one `PipelinedConnection` for each master.

Order is not kept between calls to different slots, nor for a call that is redirected or whose script must be loaded.
"""

import asyncio
import contextlib
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextvars import ContextVar
from functools import partial
from typing import Any

from redis import exceptions

from turnkeep.redis.connection import ASKING, PipelinedConnection
from turnkeep.redis.durability import Barrier
from turnkeep.redis.errors import FaultLog, Unavailable, is_fault
from turnkeep.redis.keys import slot_of
from turnkeep.redis.scripts import Call
from turnkeep.redis.topology import Node, Topology

# Most slot migrations finish within this time. Retrying for longer would delay the rest of the batch too much.
_FOLLOW_REDIRECTS_FOR_S = 0.15
_REDIRECTS_WITHOUT_A_PAUSE = 2
_TRY_AGAIN_S = 0.02
_SCAN_PAGE = 1000


class RedisRouter:
    def __init__(self, topology: Topology, name: str, barrier_for: Callable[[Node], Barrier] | None = None) -> None:
        self._topology = topology
        self._name = name
        self._barrier_for = barrier_for
        self._connections: dict[Node, PipelinedConnection] = {}
        # The session that calls to each master must run in. That under None is for any master that is not listed.
        self._pinned: ContextVar[dict[Node | None, object] | None] = ContextVar("pinned", default=None)
        self._faults = FaultLog()
        self._closing: set[asyncio.Task[None]] = set()

    async def call(self, call: Call, *, durable: bool = True) -> Any:
        return (await self.call_all([call], durable=durable))[0]

    async def call_all(self, calls: Sequence[Call], *, durable: bool = True) -> list[Any]:
        """Raises Unavailable if any call fails."""
        return _raise_if_failed(await self.try_all(calls, durable=durable))

    async def try_all(self, calls: Sequence[Call], *, durable: bool = True) -> list[Any]:
        """A reply for each call, or an Unavailable in its place.

        If the router has barriers, replies wait until what they reflect is durable. Pass `durable=False` to skip that
        wait when no player will see the result.
        """
        if not calls:
            return []
        try:
            await self._topology.refresh_if_stale()
        except Unavailable as error:
            return [error] * len(calls)
        if self._topology.is_cluster:
            return await self._across_slots(calls, durable)
        return await self._on_node(self._topology.masters[0], calls, durable)

    async def call_each_master(self, call: Call, *, durable: bool = True) -> list[Any]:
        return _raise_if_failed([*(await self.try_each_master(call, durable=durable)).values()])

    async def try_each_master(self, call: Call, *, durable: bool = True) -> dict[Node, Any]:
        """Each master's reply, or an Unavailable in its place. Raises it only if no master is known."""
        await self._topology.refresh_if_stale()
        sent = {node: self._send(node, [call], durable) for node in self._topology.masters}
        return {node: self._with_failures(node, [call], await replies)[0] for node, replies in sent.items()}

    async def scan(self, pattern: str) -> AsyncIterator[list[bytes]]:
        """Pages of the keys on every master. A key may appear twice, or be missed if its slot migrates.

        It fails if a connection is lost, since a cursor means something else to a server that has started anew.
        """
        await self._topology.refresh_if_stale()
        for node in self._topology.masters:
            cursor, session = None, self._connection_to(node).session
            while cursor != b"0":
                call = ("SCAN", cursor or b"0", "MATCH", pattern, "COUNT", _SCAN_PAGE)
                ((cursor, page),) = _raise_if_failed(await self._on_node(node, [call], False))
                if self._connection_to(node).session is not session:
                    raise Unavailable("the connection was lost during a scan")
                yield page

    @contextlib.contextmanager
    def on_the_same_master(self) -> Iterator[None]:
        """Fails each call once the first call's connection is lost, since a fail-over may have undone earlier calls.

        It also holds for tasks that start in the block. In Redis Cluster it cannot help: each shard fails over alone.
        """
        token = self._pinned.set({})
        try:
            yield
        finally:
            self._pinned.reset(token)

    @contextlib.contextmanager
    def on_the_same_masters(self) -> Iterator[None]:
        """Also for Redis Cluster. It fails each call to a master that is new, or whose connection has been lost."""
        sessions: dict[Node | None, object] = {None: object()}
        sessions |= {node: self._connection_to(node).session for node in self._topology.masters}
        token = self._pinned.set(sessions)
        try:
            yield
        finally:
            self._pinned.reset(token)

    async def close(self) -> None:
        connections, self._connections = self._connections, {}
        await asyncio.gather(*self._closing, *(connection.close() for connection in connections.values()))
        await self._topology.close()

    async def _on_node(self, node: Node, calls: Sequence[Call], durable: bool) -> list[Any]:
        return self._with_failures(node, calls, await self._send(node, calls, durable))

    def _send(self, node: Node, calls: Sequence[Call], durable: bool) -> asyncio.Future[list[Any]]:
        connection, pinned = self._connection_to(node), self._pinned.get()
        session = None if pinned is None else pinned.get(node, pinned.setdefault(None, connection.session))
        return connection.send(calls, durable, session)

    def _with_failures(self, node: Node, calls: Sequence[Call], replies: list[Any]) -> list[Any]:
        return [
            self._failure(node, calls[index], reply) if isinstance(reply, Exception) else reply
            for index, reply in enumerate(replies)
        ]

    async def _across_slots(self, calls: Sequence[Call], durable: bool) -> list[Any]:
        replies: list[Any] = [None] * len(calls)
        # Maps a call's index to the node that an ASK redirected it to, if any.
        pending: dict[int, Node | None] = dict.fromkeys(range(len(calls)))
        until_s, trips = time.monotonic() + _FOLLOW_REDIRECTS_FOR_S, 0
        while pending:
            trips += 1
            if trips > _REDIRECTS_WITHOUT_A_PAUSE + 1:
                await asyncio.sleep(_TRY_AGAIN_S)
            is_last = trips > _REDIRECTS_WITHOUT_A_PAUSE and time.monotonic() > until_s
            results, pending = await self._send_by_node(calls, pending, durable), {}
            for index, node, reply in results:
                # These errors prove that the call did not run.
                if isinstance(reply, exceptions.AskError | exceptions.TryAgainError) and not is_last:
                    pending[index] = self._follow_redirect(node, reply)
                replies[index] = self._failure(node, calls[index], reply) if isinstance(reply, Exception) else reply
        return replies

    async def _send_by_node(
        self, calls: Sequence[Call], pending: dict[int, Node | None], durable: bool
    ) -> list[tuple[int, Node, Any]]:
        by_node: defaultdict[Node, list[int | None]] = defaultdict(list)
        for index, ask_target in pending.items():
            # A call for a slot with no master goes to any node, which replies with the error.
            node = ask_target or self._topology.master_of(_slot_of(calls[index])) or self._topology.masters[0]
            by_node[node] += (None, index) if ask_target else (index,)
        pinned = self._pinned.get()
        sent = [
            self._connection_to(node).send(
                [ASKING if index is None else calls[index] for index in indexes],
                durable,
                pinned.get(node, pinned.get(None)) if pinned else None,
            )
            for node, indexes in by_node.items()
        ]
        results = []
        for (node, indexes), replies in zip(by_node.items(), sent, strict=True):
            results += [(i, node, reply) for i, reply in zip(indexes, await replies, strict=True) if i is not None]
        return results

    def _follow_redirect(self, node: Node, redirect: exceptions.ResponseError) -> Node | None:
        if not isinstance(redirect, exceptions.AskError):
            return None
        address = node.redirect_address(redirect.host, redirect.port)
        if isinstance(redirect, exceptions.MovedError):
            self._topology.moved(redirect.slot_id, address)
            return None
        return self._topology.node_at(address)

    def _failure(self, node: Node, call: Call, error: Exception) -> Unavailable:
        if isinstance(error, exceptions.ReadOnlyError):
            self._topology.demoted(node)
        elif isinstance(error, Unavailable | exceptions.ClusterDownError | exceptions.MovedError):
            self._topology.refresh_soon()
        elif isinstance(error, exceptions.OutOfMemoryError):
            return Unavailable("Redis is out of memory", "Storage is full, and accepts no changes until there is room.")
        elif isinstance(error, exceptions.AskError | exceptions.TryAgainError):
            return Unavailable("a slot is being moved")
        elif isinstance(error, exceptions.ResponseError) and is_fault(call, error):
            return self._faults.record_call(call, error)
        return error.copy() if isinstance(error, Unavailable) else Unavailable(str(error))

    def _connection_to(self, node: Node) -> PipelinedConnection:
        connection = self._connections.get(node)
        if connection is None:
            barrier = self._barrier_for(node) if self._barrier_for else None
            connection = PipelinedConnection(partial(self._topology.stream, node, self._name), barrier)
            for retired in [known for known in self._connections if known.retired.is_set()]:
                closing = asyncio.create_task(self._connections.pop(retired).close())
                self._closing.add(closing)
                closing.add_done_callback(self._closing.remove)
            self._connections[node] = connection
        return connection


def _raise_if_failed(replies: list[Any]) -> list[Any]:
    for reply in replies:
        if isinstance(reply, Unavailable):
            raise reply.copy()
    return replies


def _slot_of(call: Call) -> int:
    key = call[3] if call[0] == b"EVALSHA" else call[min(1, len(call) - 1)]
    return slot_of(key if isinstance(key, bytes) else str(key))
