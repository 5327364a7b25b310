"""A Redis Cluster of three masters, each with a replica."""

import asyncio
import contextlib
from functools import partial

from turnkeep.redis import Unavailable
from turnkeep_lab.chaos.topology import DOWN_AFTER_MS, Replicated
from turnkeep_lab.local_cluster.processes import HOST, until
from turnkeep_lab.local_cluster.redis_node import Node, NodeFactory
from turnkeep_lab.local_cluster.shards import cluster_url, start_shards

_MASTERS = 3
_KEYS_PER_MIGRATION = 100
_MIGRATION_TIMEOUT_MS = 10_000


class RedisCluster(Replicated):
    replicas = 1

    async def start(self, factory: NodeFactory) -> None:
        self.nodes = await start_shards(
            factory,
            _MASTERS,
            f"cluster-node-timeout {DOWN_AFTER_MS}",
            "cluster-require-full-coverage no",
            "cluster-replica-validity-factor 0",
            "cluster-allow-replica-migration no",
            spares=_MASTERS * self.replicas,
        )
        self.url = cluster_url(self.nodes[:_MASTERS])
        self._ids: dict[Node, bytes] = {node: await node.call("CLUSTER", "MYID") for node in self.nodes}
        for number, replica in enumerate(self.nodes[_MASTERS:]):
            master_id = self._ids[self.nodes[number % _MASTERS]]
            await until(partial(replica.call, "CLUSTER", "REPLICATE", master_id), "the nodes to meet")

    async def masters(self) -> list[Node]:
        owners = {owner for _, _, owner in await self._agreed_ranges()}
        return [node for node in self.nodes if node in owners]

    async def master_of(self, slot: int) -> Node:
        return next(owner for first, last, owner in await self._agreed_ranges() if first <= slot <= last)

    async def is_healthy(self) -> bool:
        for node in self.nodes:
            listing = await node.call("CLUSTER", "NODES")
            has_all = listing.count(b"slave") == _MASTERS * self.replicas
            is_known = has_all and b"fail" not in listing and b"handshake" not in listing
            if not is_known or (await node.fields("CLUSTER", "INFO"))["cluster_state"] != "ok":
                return False
        views = [await self._ranges(node) for node in self.nodes]
        return all(view == views[0] for view in views) and await self._are_replicas_in_sync()

    async def fail_over(self, master: Node) -> None:
        async def is_replaced() -> bool:
            # Repeated, since Redis abandons a manual fail-over after 5 s.
            for replica in await self.replicas_of(master):
                await replica.call("CLUSTER", "FAILOVER")
                await asyncio.sleep(0.5)
            return master not in await self.masters()

        await until(is_replaced, f"a replica to replace {master.name}")

    async def move_slot(self, slot: int, target: Node, pause_s: float = 0) -> None:
        """As `redis-cli --cluster reshard` does. It pauses after the first keys, with the slot on both nodes."""
        source = await self.master_of(slot)
        if source is target:
            return
        await target.call("CLUSTER", "SETSLOT", slot, "IMPORTING", self._ids[source])
        await source.call("CLUSTER", "SETSLOT", slot, "MIGRATING", self._ids[target])
        while keys := await source.call("CLUSTER", "GETKEYSINSLOT", slot, _KEYS_PER_MIGRATION):
            migrate = partial(source.call, "MIGRATE", HOST, target.port, "", 0, _MIGRATION_TIMEOUT_MS, "REPLACE")
            await until(partial(migrate, "KEYS", *keys), f"keys of slot {slot} to move")
            await asyncio.sleep(pause_s)
            pause_s = 0
        for node in dict.fromkeys([target, source, *await self.masters()]):
            await node.call("CLUSTER", "SETSLOT", slot, "NODE", self._ids[target])

    async def _agreed_ranges(self) -> list[tuple[int, int, Node]]:
        """The slot ranges that most nodes report, so that one frozen or stale node does no harm."""
        requests = [asyncio.create_task(self._ranges(node)) for node in self.nodes]
        views = []
        try:
            for reply in asyncio.as_completed(requests):
                with contextlib.suppress(Unavailable):
                    views.append(await reply)
                    if views.count(views[-1]) > len(self.nodes) // 2:
                        return views[-1]
        finally:
            for task in requests:
                task.cancel()
            await asyncio.gather(*requests, return_exceptions=True)
        if not views:
            raise Unavailable("no node of the cluster answers")
        return max(views, key=views.count)

    async def _ranges(self, node: Node) -> list[tuple[int, int, Node]]:
        by_id = {node_id: member for member, node_id in self._ids.items()}
        return [(first, last, by_id[owner[2]]) for first, last, owner, *_ in await node.call("CLUSTER", "SLOTS")]
