"""Who owns a partition, and which workers there are to share them: lease.lua and attend.lua."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self

from turnkeep.store import scripts
from turnkeep.store.keys import Keys, Partition
from turnkeep.store.link import Link

LEASE_TTL_MS = 2000


@dataclass(frozen=True, eq=False)
class Lease:
    partition: Partition
    token: str

    @classmethod
    def for_worker(cls, partition: Partition, worker_id: str) -> Self:
        return cls(partition, f"{worker_id} {secrets.token_hex(8)}")


async def ask(link: Link, action: Literal["take", "renew", "release"], leases: Sequence[Lease]) -> list[bool]:
    """For each lease, whether its token held it or has now taken it."""
    calls = [scripts.LEASE(each.partition.script_keys, action, each.token, LEASE_TTL_MS) for each in leases]
    return [reply == 1 for reply in await link.call_all(calls)]


async def attend(link: Link, keys: Keys, worker_id: str) -> list[str]:
    """The workers that are present, this one among them, in an order that all of them agree on."""
    present = await link.call(scripts.ATTEND(keys.cluster.guarded("workers"), worker_id, LEASE_TTL_MS))
    return sorted(worker.decode() for worker in present)


async def leave(link: Link, keys: Keys, worker_id: str) -> None:
    await link.call(("ZREM", keys.cluster.key("workers"), worker_id))


async def call_for_rebalance(link: Link, keys: Keys) -> None:
    await link.call(("SPUBLISH", rebalance_channel(keys), ""))


def rebalance_channel(keys: Keys) -> str:
    return keys.cluster.key("rebalance")


async def unleased(link: Link, partitions: Sequence[Partition]) -> list[Partition]:
    leased = await link.call_all([("EXISTS", partition.key("lease")) for partition in partitions])
    return [partition for partition, is_leased in zip(partitions, leased, strict=True) if not is_leased]
