"""Asks Sentinel or Redis Cluster where the masters are."""

import asyncio
from abc import ABC, abstractmethod
from typing import Any, NamedTuple

from redis.asyncio.connection import AbstractConnection
from redis.exceptions import RedisError

from turnkeep.store.keys import SLOTS
from turnkeep.store.scripts import Call
from turnkeep.store.urls import Address, RedisUrl, new_connection

_ANSWER_WAIT_S = 0.5
_CONNECT_WAIT_S = 1.5


class NoAnswer(Exception):
    """Nobody said where the masters are."""


class Shard(NamedTuple):
    first_slot: int
    last_slot: int
    master: Address


class Scout(ABC):
    def __init__(self, options: dict[str, Any]) -> None:
        self._options = options
        self._connections: dict[Address, AbstractConnection] = {}

    @abstractmethod
    async def find(self, *, in_doubt: bool) -> list[Shard]: ...

    async def close(self) -> None:
        for connection in list(self._connections.values()):
            await connection.disconnect(nowait=True)

    async def _ask(self, address: Address, *calls: Call) -> list[Any]:
        if address not in self._connections:
            self._connections[address] = new_connection(self._options, address, "turnkeep-scout")
        connection = self._connections[address]
        try:
            async with asyncio.timeout(_ANSWER_WAIT_S if connection.is_connected else _CONNECT_WAIT_S):
                await connection.send_packed_command(connection.pack_commands(calls), check_health=False)
                return [await connection.read_response() for _ in calls]
        except (RedisError, OSError) as error:
            await connection.disconnect(nowait=True)
            raise NoAnswer(f"{address[0]}:{address[1]}: {str(error) or 'timed out'}") from None


class SentinelScout(Scout):
    def __init__(self, url: RedisUrl) -> None:
        super().__init__(url.sentinel_options)
        self._sentinels = url.seeds
        self._name = url.master_name

    async def find(self, *, in_doubt: bool) -> list[Shard]:
        """Asks them all, since one that was cut off still names the old master."""
        opinions = await asyncio.gather(*map(self._opinion, self._sentinels))
        if known := [opinion for opinion in opinions if not isinstance(opinion, NoAnswer)]:
            return [Shard(0, SLOTS - 1, max(known)[1])]
        raise NoAnswer(f"no sentinel names the master {self._name!r} ({opinions[0]})")

    async def _opinion(self, sentinel: Address) -> tuple[int, Address] | NoAnswer:
        # During a fail-over MASTER has the new epoch beside the old address, so the address is asked for after it.
        calls = ("SENTINEL", "MASTER", self._name), ("SENTINEL", "GET-MASTER-ADDR-BY-NAME", self._name)
        try:
            fields, (host, port) = await self._ask(sentinel, *calls)
        except NoAnswer as error:
            return error
        return int(fields[fields.index(b"config-epoch") + 1]), (host.decode(), int(port))


class ClusterScout(Scout):
    def __init__(self, url: RedisUrl) -> None:
        super().__init__(url.options)
        self._seeds = url.seeds
        self._to_ask = list(url.seeds)

    async def find(self, *, in_doubt: bool) -> list[Shard]:
        """Keeps to one node while all is well, since nodes learn of a change at different times."""
        if in_doubt:
            self._to_ask.append(self._to_ask.pop(0))
        for _ in self._to_ask[1:]:
            try:
                return await self._ask_the_first()
            except NoAnswer:
                self._to_ask.append(self._to_ask.pop(0))
        return await self._ask_the_first()

    async def _ask_the_first(self) -> list[Shard]:
        asked = self._to_ask[0]
        (ranges,) = await self._ask(asked, ("CLUSTER", "SLOTS"))
        if not ranges:
            raise NoAnswer(f"{asked[0]}:{asked[1]} knows of no slots")

        def address(node: list[Any]) -> Address:
            # A node with no endpoint of its own is reached as the one that was asked.
            return node[0].decode() if node[0] else asked[0], node[1]

        known = {*self._seeds, *(address(node) for each in ranges for node in each[2:])}
        self._to_ask = [each for each in self._to_ask if each in known] + sorted(known.difference(self._to_ask))
        for gone in self._connections.keys() - known:
            await self._connections.pop(gone).disconnect(nowait=True)
        return [Shard(first, last, address(master)) for first, last, master, *_ in ranges]
