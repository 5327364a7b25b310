"""Renews the presence of the players who are connected to this gateway, in games that track it and in parties."""

import asyncio
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass

from turnkeep.redis import Partition, RedisErrorLog, RedisRouter
from turnkeep.runtime.deployment import Deployment
from turnkeep.runtime.presence import note_presence
from turnkeep_gateway.matches.feeds import Feeds

_EVERY_S = 1
_SEATS_PER_CALL = 200
# Lets Redis, too, run moves in between.
_PAUSE_S_PER_SEAT = 0.000_01

# An actor's id and a player's.
Seat = tuple[str, str]


@dataclass(eq=False)
class PresenceRenewal:
    router: RedisRouter
    deployment: Deployment
    feeds: Feeds
    in_parties: Collection[Seat]

    async def run(self) -> None:
        """No call waits for another, so a master that is down delays no renewal on the others."""
        errors = RedisErrorLog("renewing presence")
        async with asyncio.TaskGroup() as tasks:
            while True:
                await asyncio.sleep(_EVERY_S)
                tasks.create_task(self._renew(errors))

    async def _renew(self, errors: RedisErrorLog) -> None:
        calls = []
        for seats in await self._by_partition():
            for start in range(0, len(seats), _SEATS_PER_CALL):
                some = seats[start : start + _SEATS_PER_CALL]
                calls.append(asyncio.create_task(note_presence(self.router, self.deployment, "seen", some)))
                await asyncio.sleep(len(some) * _PAUSE_S_PER_SEAT)
        with errors.attempt():
            for failure in filter(None, await asyncio.gather(*calls, return_exceptions=True)):
                raise failure

    async def _by_partition(self) -> Collection[list[Seat]]:
        seats: defaultdict[Partition, list[Seat]] = defaultdict(list)
        async for feeds in self.feeds.in_slices(only_tracking_presence=True):
            for feed in feeds:
                viewers = {watch.viewer for watch in feed.front.values()}
                seats[feed.partition] += [(feed.match_id, seat) for seat in feed.seats if seat and seat in viewers]
        for number, seat in enumerate(list(self.in_parties), 1):
            seats[self.deployment.partition_of(seat[0])].append(seat)
            if number % _SEATS_PER_CALL == 0:
                await asyncio.sleep(0)
        return seats.values()
