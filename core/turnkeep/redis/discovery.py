"""Asks Sentinel or Redis Cluster where the masters are, and Sentinel also which replicas it could promote."""

import asyncio
from abc import ABC, abstractmethod
from typing import Any, NamedTuple

from redis.asyncio.connection import AbstractConnection
from redis.exceptions import RedisError, ResponseError

from turnkeep.redis.keys import SLOTS
from turnkeep.redis.replicas import Replica
from turnkeep.redis.scripts import Call
from turnkeep.redis.urls import Address, RedisUrl, new_connection

_REPLY_TIMEOUT_S = 0.5
_CONNECT_TIMEOUT_S = 1.5
# A sentinel pings everyone each second. Its report that a replica is down counts only if a majority of sentinels have
# replied to it since. Otherwise it may be the one that is cut off.
_REPLICA_SILENT_MS = 3000
_SENTINEL_SILENT_MS = 1800


class DiscoveryFailed(Exception):
    """No node reported where the masters are."""


class Shard(NamedTuple):
    first_slot: int
    last_slot: int
    master: Address


class _SentinelReport(NamedTuple):
    epoch: int
    master: Address
    # By name. None if this user may not list them.
    replicas: dict[bytes, Replica] | None


class Discovery(ABC):
    # While no call fails.
    refresh_every_s: float

    def __init__(self, options: dict[str, Any]) -> None:
        self._options = options
        self._connections: dict[Address, AbstractConnection] = {}

    @abstractmethod
    async def find(self, *, after_failure: bool) -> list[Shard]: ...

    async def close(self) -> None:
        for connection in list(self._connections.values()):
            await connection.disconnect(nowait=True)

    async def _query(self, address: Address, *calls: Call, optional: tuple[Call, ...] = ()) -> list[Any]:
        if address not in self._connections:
            self._connections[address] = new_connection(self._options, address, "turnkeep-discovery")
        connection = self._connections[address]
        try:
            async with asyncio.timeout(_REPLY_TIMEOUT_S if connection.is_connected else _CONNECT_TIMEOUT_S):
                await connection.send_packed_command(connection.pack_commands(calls + optional), check_health=False)
                replies = [await connection.read_response() for _ in calls]
                return replies + [await _reply_or_none(connection) for _ in optional]
        except (RedisError, OSError) as error:
            await connection.disconnect(nowait=True)
            raise DiscoveryFailed(f"{address[0]}:{address[1]}: {str(error) or 'timed out'}") from None


class SentinelDiscovery(Discovery):
    # An old master that is cut off from the sentinels answers normally.
    refresh_every_s = 0.5

    def __init__(self, url: RedisUrl) -> None:
        super().__init__(url.sentinel_options)
        self._sentinels = url.seeds
        self._name = url.master_name
        # By master. A former master's entry stays unchanged, for connections that still use it.
        self.replicas: dict[Address, list[Replica] | None] = {}

    async def find(self, *, after_failure: bool) -> list[Shard]:
        """Asks every sentinel, because one that was cut off still reports the old master."""
        reports = await asyncio.gather(*map(self._report_from, self._sentinels))
        if known := [report for report in reports if not isinstance(report, DiscoveryFailed)]:
            master = max(known, key=lambda report: report[:2]).master
            self.replicas[master] = _combined([report.replicas for report in known if report.master == master])
            return [Shard(0, SLOTS - 1, master)]
        raise DiscoveryFailed(f"no sentinel names the master {self._name!r} ({reports[0]})")

    async def _report_from(self, sentinel: Address) -> _SentinelReport | DiscoveryFailed:
        # During a fail-over MASTER has the new epoch beside the old address, so the address is asked for after it.
        calls = ("SENTINEL", "MASTER", self._name), ("SENTINEL", "GET-MASTER-ADDR-BY-NAME", self._name)
        lists = ("SENTINEL", "REPLICAS", self._name), ("SENTINEL", "SENTINELS", self._name)
        try:
            fields, (host, port), replicas, peers = await self._query(sentinel, *calls, optional=lists)
        except DiscoveryFailed as error:
            return error
        seen = None if replicas is None or peers is None else _replicas_seen(replicas, peers, (host, port))
        return _SentinelReport(int(_fields(fields)[b"config-epoch"]), (host.decode(), int(port)), seen)


class ClusterDiscovery(Discovery):
    # A node refuses a slot that it has lost, and every slot once it is cut off. So a failure comes first.
    refresh_every_s = 3

    def __init__(self, url: RedisUrl) -> None:
        super().__init__(url.options)
        self._seeds = url.seeds
        self._candidates = list(url.seeds)

    async def find(self, *, after_failure: bool) -> list[Shard]:
        """Keeps asking the same node until a call fails, because nodes learn of a change at different times."""
        if after_failure:
            self._candidates.append(self._candidates.pop(0))
        for _ in self._candidates[1:]:
            try:
                return await self._query_first_candidate()
            except DiscoveryFailed:
                self._candidates.append(self._candidates.pop(0))
        return await self._query_first_candidate()

    async def _query_first_candidate(self) -> list[Shard]:
        asked = self._candidates[0]
        (ranges,) = await self._query(asked, ("CLUSTER", "SLOTS"))
        if not ranges:
            raise DiscoveryFailed(f"{asked[0]}:{asked[1]} knows of no slots")

        def address(node: list[Any]) -> Address:
            # A node with no endpoint of its own has the host of the node that was asked.
            return node[0].decode() if node[0] else asked[0], node[1]

        known = {*self._seeds, *(address(node) for slots in ranges for node in slots[2:])}
        self._candidates = [node for node in self._candidates if node in known] + sorted(
            known.difference(self._candidates)
        )
        for gone in self._connections.keys() - known:
            await self._connections.pop(gone).disconnect(nowait=True)
        return [Shard(first, last, address(master)) for first, last, master, *_ in ranges]


async def _reply_or_none(connection: AbstractConnection) -> Any:
    try:
        return await connection.read_response()
    except ResponseError:
        return None


def _fields(flat: list[bytes]) -> dict[bytes, bytes]:
    return dict(zip(flat[::2], flat[1::2], strict=True))


def _replicas_seen(replicas: list[Any], peers: list[Any], master: tuple[bytes, bytes]) -> dict[bytes, Replica]:
    reachable = sum(int(peer[b"last-ok-ping-reply"]) < _SENTINEL_SILENT_MS for peer in map(_fields, peers))
    has_majority = 2 * (reachable + 1) > len(peers) + 1
    seen = {}
    for replica in map(_fields, replicas):
        # "?" is a master that was replaced, and has not come back as a replica.
        is_down = int(replica[b"last-ok-ping-reply"]) > _REPLICA_SILENT_MS or replica[b"master-host"] == b"?"
        # While a fail-over is being finished, the new master is still on this list. One with no port was an export
        # or a backup tool, which a sentinel remembers for good.
        if (replica[b"ip"], replica[b"port"]) != master and replica[b"port"] != b"0":
            seen[replica[b"name"]] = Replica(not (is_down and has_majority), replica[b"slave-priority"] != b"0")
    return seen


def _combined(views: list[dict[bytes, Replica] | None]) -> list[Replica] | None:
    """Any sentinel may lead a fail-over, so a replica is up if one of them says so."""
    given = [view for view in views if view is not None]
    by_name = [[view[name] for view in given if name in view] for name in {name for view in given for name in view}]
    combined = [Replica(any(r.is_up for r in seen), any(r.is_promotable for r in seen)) for seen in by_name]
    return combined if given else None
