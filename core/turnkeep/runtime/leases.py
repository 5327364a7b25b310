"""Partition leases, and the list of live workers that share the partitions: lease.lua and register_process.lua."""

import secrets
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Literal, Self

from turnkeep.redis import Keys, Partition, RedisRouter, Script, Unavailable

LEASE = Script("redis/clock", "runtime/partition", "runtime/outage_log", "runtime/lease")
REGISTER_WORKER = Script("redis/clock", "runtime/drop_dead_workers", "runtime/register_process")
REGISTER_PROCESS = Script("redis/clock", "runtime/register_process")

LEASE_TTL_MS = 2000

# The games that a worker has, each with a version.
Offer = set[tuple[str, int]]


@dataclass(frozen=True, eq=False)
class Lease:
    partition: Partition
    token: str

    @classmethod
    def for_worker(cls, partition: Partition, worker_id: str) -> Self:
        return cls(partition, f"{worker_id} {secrets.token_hex(8)}")

    @property
    def worker_id(self) -> str:
        """Empty if the token is not a worker's."""
        return self.token.rpartition(" ")[0]


class Renewal(Enum):
    LOST = 0
    # Envelopes, timers or held messages are waiting for a round.
    HAS_WORK = 1
    IDLE = 2


async def renew(router: RedisRouter, leases: Sequence[Lease]) -> list[Renewal | Unavailable]:
    calls = [LEASE(lease.partition.script_keys, "renew", lease.token, LEASE_TTL_MS) for lease in leases]
    return [reply if isinstance(reply, Unavailable) else Renewal(reply) for reply in await router.try_all(calls)]


async def update(
    router: RedisRouter, action: Literal["take", "release", "cut"], leases: Sequence[Lease]
) -> list[bool | Unavailable]:
    """For each lease, whether its token held it or has now taken it."""
    calls = [LEASE(lease.partition.script_keys, action, lease.token, LEASE_TTL_MS) for lease in leases]
    return [reply if isinstance(reply, Unavailable) else reply == 1 for reply in await router.try_all(calls)]


async def register_worker(
    router: RedisRouter, keys: Keys, worker_id: str, offer: Offer, *, drops_dead: bool
) -> dict[str, Offer]:
    """Returns the live workers, including this one."""
    channels = worker_channel(keys, "") if drops_dead else ""
    call = REGISTER_WORKER(keys.cluster.guarded("workers"), _encode_worker(worker_id, offer), LEASE_TTL_MS, channels)
    return _decode_workers(await router.call(call))


async def present_workers(router: RedisRouter, keys: Keys, now_ms: int) -> dict[str, Offer]:
    return _decode_workers(await router.call(("ZRANGE", keys.cluster.key("workers"), now_ms, "+inf", "BYSCORE")))


async def unregister_worker(router: RedisRouter, keys: Keys, worker_id: str, offer: Offer) -> None:
    await router.call(("ZREM", keys.cluster.key("workers"), _encode_worker(worker_id, offer)))


async def request_rebalance(router: RedisRouter, keys: Keys) -> None:
    await router.call(("SPUBLISH", rebalance_channel(keys), ""))


def worker_channel(keys: Keys, worker_id: str) -> str:
    """Nothing is said on it. Its subscription shows that the worker's process exists."""
    return keys.cluster.key(f"worker:{worker_id}")


def rebalance_channel(keys: Keys) -> str:
    return keys.cluster.key("rebalance")


async def unleased(router: RedisRouter, partitions: Sequence[Partition]) -> list[Partition]:
    leased = await router.try_all([("EXISTS", partition.key("lease")) for partition in partitions])
    return [partition for partition, is_leased in zip(partitions, leased, strict=True) if is_leased == 0]


async def held_by_others(router: RedisRouter, partitions: Sequence[Partition], workers: Collection[str]) -> list[Lease]:
    """The leases of workers other than these."""
    tokens = await router.try_all([("GET", partition.key("lease")) for partition in partitions])
    held = (Lease(each, token.decode()) for each, token in zip(partitions, tokens, strict=True) if type(token) is bytes)
    return [lease for lease in held if lease.worker_id and lease.worker_id not in workers]


async def running_matches(
    router: RedisRouter, partitions: Sequence[Partition]
) -> dict[Partition, dict[tuple[str, int], int]]:
    """For each partition, the number of running matches by game and version."""
    counts = await router.call_all([("HGETALL", partition.key("running")) for partition in partitions])
    return {
        partition: {_decode_rules(name.decode()): int(count) for name, count in zip(flat[::2], flat[1::2], strict=True)}
        for partition, flat in zip(partitions, counts, strict=True)
    }


def _decode_rules(name: str) -> tuple[str, int]:
    game, _, version = name.partition(":")
    return game, int(version)


def _encode_worker(worker_id: str, offer: Offer) -> str:
    return " ".join([worker_id, *(f"{game}:{version}" for game, version in sorted(offer))])


def _decode_workers(members: list[bytes]) -> dict[str, Offer]:
    split = (member.decode().split() for member in members)
    return {worker_id: set(map(_decode_rules, games)) for worker_id, *games in split}
