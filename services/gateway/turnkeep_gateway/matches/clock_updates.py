"""Notifies watchers when their clocks stop and start, and requests outage credit for their matches.

Only watched matches apply the credit at once. The others apply it with their next input, and cost nothing.
"""

import asyncio
from collections import defaultdict

from turnkeep.redis import Partition, RedisErrorLog
from turnkeep.runtime.deployment import Deployment
from turnkeep_gateway.clocks.service import Clocks, ClockStatus
from turnkeep_gateway.matches.feeds import Feeds

_MATCHES_BETWEEN_YIELDS = 50
# A clock that restarted before its credit came would briefly show too little time.
_CREDIT_ARRIVES_S = 0.2

# Matches whose clocks stop and start together: those of one partition, with a house bot or without.
Group = tuple[Partition, bool]


class ClockUpdates:
    def __init__(self, deployment: Deployment, clocks: Clocks, feeds: Feeds) -> None:
        self._deployment = deployment
        self._clocks = clocks
        self._feeds = feeds
        self._sent: dict[Group, ClockStatus] = {}
        # Set after each heartbeat, which brings the latest outages and pauses.
        self.wake_up = asyncio.Event()

    async def run(self) -> None:
        errors = RedisErrorLog("requesting outage credit")
        sent_for = None
        while await self.wake_up.wait():
            self.wake_up.clear()
            # Most heartbeats bring nothing new, and working out every partition's status would be most of their cost.
            if (known := (self._clocks.heartbeats.copy(), self._clocks.runners.outage_log)) != sent_for:
                with errors.attempt():
                    await self._send_changes()
                    sent_for = known

    async def _send_changes(self) -> None:
        groups = [(partition, has_bot) for partition in self._deployment.partitions for has_bot in (False, True)]
        statuses = {group: self._clocks.status(group[0], has_bot=group[1]) for group in groups}
        changed = {group: status for group, status in statuses.items() if status != self._sent.get(group)}
        if not changed:
            return
        watched: defaultdict[Group, list[str]] = defaultdict(list)
        async for feeds in self._feeds.in_slices():
            for feed in feeds:
                watched[feed.partition, feed.has_bot].append(feed.match_id)
        credited = {group: self._sent.get(group, ClockStatus()).newest_entries for group in changed}
        if owed := [group for group in changed if watched[group] and changed[group].newest_entries != credited[group]]:
            for group in owed:
                await self._clocks.request_credit(group[0], watched[group], "last")
            await asyncio.sleep(_CREDIT_ARRIVES_S)
        for number, match_id in enumerate((match_id for group in changed for match_id in watched[group]), 1):
            self._feeds.send_clock_status(match_id)
            if number % _MATCHES_BETWEEN_YIELDS == 0:
                await asyncio.sleep(0)
        self._sent = statuses
