"""A gateway's feeds: one for each match that it has a watcher of, subscribed to that match's updates."""

import asyncio
from collections.abc import AsyncIterator
from functools import partial

from turnkeep.engine.stored_types import UnknownFormat
from turnkeep.matches.updates import decode_update
from turnkeep.redis import Subscriber
from turnkeep.runtime.deployment import Deployment
from turnkeep.runtime.lockouts import HOLD_CHANGED
from turnkeep_gateway.clocks.service import Clocks
from turnkeep_gateway.matches.attendance import ROLL_CALL, Attendance
from turnkeep_gateway.matches.catch_up import CatchUp
from turnkeep_gateway.matches.feed import Feed
from turnkeep_gateway.matches.reader import Reader
from turnkeep_gateway.matches.watch import Watch, Watcher
from turnkeep_gateway.overload.admission import Admission
from turnkeep_gateway.overload.low_priority import LowPriority

_FEEDS_PER_TURN = 200


class Feeds:
    def __init__(
        self,
        deployment: Deployment,
        subscriber: Subscriber,
        reader: Reader,
        clocks: Clocks,
        admission: Admission,
        attendance: Attendance,
        low_priority: LowPriority,
    ) -> None:
        self._attendance = attendance
        self._clocks = clocks
        self._deployment = deployment
        self._subscriber = subscriber
        self._low_priority = low_priority
        self._catch_up = CatchUp(reader, clocks, admission, attendance, self.unwatch, self._set_tracks_presence)
        self._feeds: dict[str, Feed] = {}
        # Listed apart, since they are visited every second.
        self._tracking_presence: dict[Feed, None] = {}
        deployment.on_new_layout.append(self._follow_moved_actors)

    def __len__(self) -> int:
        return len(self._feeds)

    @property
    def rollbacks(self) -> int:
        return self._catch_up.rollbacks

    def watch(
        self,
        watcher: Watcher,
        match_id: str,
        viewer: str,
        after: int = 0,
        tip: str | None = None,
        held: bool = False,
        paused: bool | None = None,
    ) -> None:
        """`held` means that the client stopped its clocks by itself. It then learns whether they stay stopped.

        `paused` is what its copy of the match says, which may be a pause that a fail-over has since taken back.
        """
        feed = self._feeds.get(match_id)
        if feed is None:
            partition = self._deployment.partition_of(match_id)
            feed = self._feeds[match_id] = Feed(match_id, partition, self._catch_up.run, self._low_priority)
            feed.subscription = self._subscriber.subscribe(
                feed.partition.feed_channel(match_id), partial(self._on_published, feed), feed.resync
            )
        earlier = feed.watch_of(watcher)
        is_held = None if held else earlier is not None and earlier.is_held
        feed.add(Watch(watcher, viewer, after, tip, is_paused=paused, is_held=is_held))

    def unwatch(self, watcher: Watcher, match_id: str) -> None:
        feed = self._feeds[match_id]
        feed.remove(watcher)
        self._attendance.leave(match_id, watcher)
        if not feed.is_watched:
            del self._feeds[match_id]
            self._set_tracks_presence(feed, False)
            self._subscriber.unsubscribe(feed.subscription)

    def _set_tracks_presence(self, feed: Feed, tracks_presence: bool) -> None:
        if tracks_presence and feed.is_watched:
            self._tracking_presence[feed] = None
        else:
            self._tracking_presence.pop(feed, None)

    def _follow_moved_actors(self) -> None:
        """Parties and tournaments have feed channels on this subscriber too."""
        partition_of = self._deployment.partition_of

        def current(channel: str) -> str:
            _, is_feed, actor_id = channel.partition("}:feed:")
            return partition_of(actor_id).feed_channel(actor_id) if is_feed else channel

        for feed in self._feeds.values():
            feed.partition = partition_of(feed.match_id)
        self._subscriber.rename(current)

    def _on_published(self, feed: Feed, message: bytes) -> None:
        if message == ROLL_CALL:
            self._attendance.answer_roll_call(feed.match_id)
            return
        if message == HOLD_CHANGED:
            feed.resync()
            return
        try:
            update = decode_update(message)
        except UnknownFormat:
            feed.resync()
        else:
            feed.publish(update)
            if feed.awaits_credit:
                self.send_clock_status(feed.match_id)

    async def in_slices(self, *, only_tracking_presence: bool = False) -> AsyncIterator[list[Feed]]:
        """Every feed that there is now, with a turn of the event loop between slices."""
        feeds = list(self._tracking_presence if only_tracking_presence else self._feeds.values())
        for start in range(0, len(feeds), _FEEDS_PER_TURN):
            if start:
                await asyncio.sleep(0)
            yield feeds[start : start + _FEEDS_PER_TURN]

    def is_watching(self, player: str, match_id: str) -> bool:
        """For one of the match's players."""
        feed = self._feeds.get(match_id)
        return feed is not None and any(watch.viewer == player for watch in feed.front.values())

    def send_clock_status(self, match_id: str) -> None:
        """Notifies a match's watchers that its clocks have stopped or started, and whether an operator paused them."""
        if feed := self._feeds.get(match_id):
            status = self._clocks.status(feed.partition, has_bot=feed.has_bot, parked_ms=feed.parked_ms, hold=feed.hold)
            feed.send_clock_status(status)

    def note_parked(self, match_id: str) -> None:
        """Called when a command finds the match parked. Its watchers' clocks then stop until its next change."""
        if (feed := self._feeds.get(match_id)) and feed.parked_ms is None:
            feed.resync()

    async def resend_missing_names(self) -> None:
        async for feeds in self.in_slices():
            for feed in feeds:
                if feed.lacks_names:
                    feed.resend_snapshots()

    def resend_snapshots(self) -> None:
        for feed in self._feeds.values():
            feed.resend_snapshots()
