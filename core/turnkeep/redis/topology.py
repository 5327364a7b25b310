"""Where Redis is: which node is the master of each slot, as far as this process knows.

All connections of a process share one `Topology`, so they leave an old master together.
"""

import asyncio
import math
import time
from collections.abc import Callable
from functools import partial
from typing import Self

from redis.asyncio.connection import AbstractConnection

from turnkeep.redis.discovery import ClusterDiscovery, Discovery, DiscoveryFailed, SentinelDiscovery, Shard
from turnkeep.redis.errors import Unavailable
from turnkeep.redis.keys import SLOTS
from turnkeep.redis.replicas import ReplicaCount, attached_in, read_info, replicas_in_cluster
from turnkeep.redis.scripts import Call
from turnkeep.redis.stream import OnReplies, SocketlessStream, Stream
from turnkeep.redis.urls import Address, new_connection, read_url

TIMEOUT_S = 2.0
IN_MEMORY = "memory"

_REFRESH_AFTER_FAILURE_EVERY_S = 0.1

Opener = Callable[[Address | None, str], AbstractConnection]


class Node:
    """One server, for as long as it is considered a master. An address of None means the one in the URL."""

    def __init__(self, address: Address | None) -> None:
        self.address = address
        self.retired = asyncio.Event()
        self.replicas = ReplicaCount()

    def redirect_address(self, host: str, port: int) -> Address:
        """The address in a MOVED or ASK from this node. An empty host means the node's own."""
        return host or (self.address[0] if self.address else ""), port


class Topology:
    def __init__(
        self, description: str, opener: Opener, discovery: Discovery | None = None, stream_class: type[Stream] = Stream
    ) -> None:
        self.description = description
        self.is_cluster = isinstance(discovery, ClusterDiscovery)
        self.masters: list[Node] = []
        # In a cluster, the masters that a gateway's last heartbeat could not use. None stands for slots that have none.
        self.lost: frozenset[Node | None] = frozenset()
        self.replica_info_calls: list[Call] = [("INFO", "replication")]
        if self.is_cluster:
            self.replica_info_calls.append(("CLUSTER", "NODES"))
        self._open = opener
        self._stream_class = stream_class
        self.discovery = discovery
        self._nodes: dict[Address | None, Node] = {}
        self._by_slot: list[Node | None] = [None] * SLOTS
        self._shards: list[Shard] = []
        self._refreshing: asyncio.Task[None] | None = None
        self._refreshed_s = -math.inf
        self._saw_failure = False
        self._discovery_error = "the masters are not known yet"
        if discovery is None:
            self._set_masters([self.node_at(None)] * SLOTS)

    @classmethod
    def from_url(cls, text: str) -> Self:
        url = read_url(text)
        discovery: Discovery | None = None
        if url.kind != "single":
            discovery = SentinelDiscovery(url) if url.kind == "sentinel" else ClusterDiscovery(url)
        return cls(url.description, partial(new_connection, url.options), discovery)

    @classmethod
    def in_memory(cls) -> Self:
        """A fake Redis inside this process, which persists nothing."""
        import fakeredis

        client = fakeredis.FakeAsyncRedis(server=fakeredis.FakeServer(), protocol=2, socket_timeout=None)
        connect: Callable[[], AbstractConnection] = client.connection_pool.make_connection
        return cls(IN_MEMORY, lambda _address, _name: connect(), stream_class=SocketlessStream)

    def connection(self, node: Node, name: str) -> AbstractConnection:
        return self._open(node.address, name)

    def stream(self, node: Node, name: str, on_replies: OnReplies) -> Stream:
        return self._stream_class(self.connection(node, name), on_replies)

    def master_of(self, slot: int) -> Node | None:
        return self._by_slot[slot]

    def is_lost(self, slot: int) -> bool:
        return self._by_slot[slot] in self.lost

    def node_at(self, address: Address | None) -> Node:
        if address not in self._nodes:
            self._nodes[address] = Node(address)
        return self._nodes[address]

    async def refresh_if_stale(self) -> None:
        """Refreshes the topology in the background when it is stale. Waits for that only if no master is known."""
        if self.discovery is None:
            return
        interval_s = _REFRESH_AFTER_FAILURE_EVERY_S if self._saw_failure else self.discovery.refresh_every_s
        if self._refreshing is None and time.monotonic() > self._refreshed_s + interval_s:
            self._refreshing = asyncio.create_task(self._refresh(self.discovery))
        if not self.masters and self._refreshing:
            await asyncio.wait([self._refreshing])
        if not self.masters:
            raise Unavailable(self._discovery_error)

    def update_replicas(self, node: Node, replies: list[bytes]) -> None:
        """Takes the node's replies to `replica_info_calls`."""
        known = replicas_in_cluster(replies[1]) if self.is_cluster else None
        if isinstance(self.discovery, SentinelDiscovery) and node.address:
            known = self.discovery.replicas.get(node.address)
        node.replicas.update(attached_in(read_info(replies[0])), known, time.monotonic())

    def refresh_soon(self) -> None:
        """A node has failed, so a fail-over may be near."""
        self._saw_failure = True

    def moved(self, slot: int, address: Address) -> None:
        self._by_slot[slot], self._shards = self.node_at(address), []
        self.refresh_soon()

    def demoted(self, node: Node) -> None:
        """The node replied as a replica. Replacing it forces a reconnect, which resolves its DNS name again."""
        if self._nodes.get(node.address) is node:
            self._nodes[node.address] = Node(node.address)
            self._set_masters([self._nodes[node.address] if old is node else old for old in self._by_slot])
            node.retired.set()
        self.refresh_soon()

    async def close(self) -> None:
        """Closes discovery's connections. They reopen on demand."""
        if refreshing := self._refreshing:
            refreshing.cancel()
            await asyncio.wait([refreshing])
            self._refreshing, self._refreshed_s = None, -math.inf
        if self.discovery:
            await self.discovery.close()

    async def _refresh(self, discovery: Discovery) -> None:
        after_failure, self._saw_failure = self._saw_failure, False
        try:
            shards = sorted(await discovery.find(after_failure=after_failure))
        except DiscoveryFailed as error:
            self._discovery_error, self._saw_failure = str(error), True
        else:
            if shards != self._shards:
                self._shards = shards
                by_slot: list[Node | None] = [None] * SLOTS
                for first, last, master in shards:
                    by_slot[first : last + 1] = [self.node_at(master)] * (last + 1 - first)
                self._set_masters(by_slot)
        finally:
            self._refreshing, self._refreshed_s = None, time.monotonic()

    def _set_masters(self, by_slot: list[Node | None]) -> None:
        self._by_slot = by_slot
        self.masters = [node for node in dict.fromkeys(by_slot) if node]
        for address, node in list(self._nodes.items()):
            if node not in self.masters:
                self._nodes.pop(address).retired.set()
