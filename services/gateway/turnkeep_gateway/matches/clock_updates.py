"""Notifies watchers when their clocks stop and start, and requests outage credit for their matches.

Only watched matches are woken for the credit. The others apply it with their next input, and cost nothing.

A clock that restarted before its credit came would show too little time. So it restarts with its match's next update,
or else once the partition has given all its credit, since a match that is owed nothing sends no update.
"""

import asyncio
from collections import defaultdict
from collections.abc import Iterable

from turnkeep.redis import Partition, RedisErrorLog, Unavailable
from turnkeep.runtime.deployment import Deployment
from turnkeep_gateway.clocks.service import Clocks, ClockStatus
from turnkeep_gateway.matches.feed import Feed
from turnkeep_gateway.matches.feeds import Feeds

_MATCHES_BETWEEN_YIELDS = 50

# Matches whose clocks stop and start together: those of one partition, with a house bot or without.
Group = tuple[Partition, bool]


class ClockUpdates:
    def __init__(self, deployment: Deployment, clocks: Clocks, feeds: Feeds) -> None:
        self._deployment = deployment
        self._clocks = clocks
        self._feeds = feeds
        self._errors = RedisErrorLog("requesting outage credit")
        self._sent: dict[Group, ClockStatus] = {}
        self._awaiting_credit: defaultdict[Partition, dict[Feed, None]] = defaultdict(dict)
        # Set after each heartbeat, which brings the latest outages and pauses.
        self.wake_up = asyncio.Event()

    async def run(self) -> None:
        sent_for = None
        while await self.wake_up.wait():
            self.wake_up.clear()
            for partition in await self._clocks.credited_among(self._awaiting_credit):
                await self._send(feed for feed in self._awaiting_credit.pop(partition) if feed.awaits_credit)
            # Most heartbeats bring nothing new, and working out every partition's status would be most of their cost.
            known = self._clocks.heartbeats.copy(), self._clocks.runners.outage_log
            if known != sent_for and await self._send_changes():
                sent_for = known

    async def _send_changes(self) -> bool:
        """Returns whether it reached every partition. One that fails holds up no other."""
        groups = [(partition, has_bot) for partition in self._deployment.partitions for has_bot in (False, True)]
        statuses = {group: self._clocks.status(group[0], has_bot=group[1]) for group in groups}
        self._sent = {group: self._sent.get(group, ClockStatus()) for group in groups}
        watched: dict[Group, list[Feed]] = {group: [] for group in groups if statuses[group] != self._sent[group]}
        if not watched:
            return True
        async for feeds in self._feeds.in_slices():
            for feed in feeds:
                if (group := (feed.partition, feed.has_bot)) in watched:
                    watched[group].append(feed)
        for group, feeds in watched.items():
            is_owed = feeds and statuses[group].newest_entries != self._sent[group].newest_entries
            if is_owed and not await self._request_credit(group[0], feeds):
                continue
            if not is_owed or statuses[group].held_ms is not None:
                await self._send(feeds)
            self._sent[group] = statuses[group]
        return self._sent == statuses

    async def _request_credit(self, partition: Partition, feeds: list[Feed]) -> bool:
        for feed in feeds:
            feed.awaits_credit = True
        try:
            await self._clocks.request_credit(partition, [feed.match_id for feed in feeds], deferred=True)
        except Unavailable as error:
            self._errors.failed(error)
            return False
        self._errors.succeeded()
        self._awaiting_credit[partition] |= dict.fromkeys(feeds)
        return True

    async def _send(self, feeds: Iterable[Feed]) -> None:
        for number, feed in enumerate(feeds, 1):
            self._feeds.send_clock_status(feed.match_id)
            if number % _MATCHES_BETWEEN_YIELDS == 0:
                await asyncio.sleep(0)
