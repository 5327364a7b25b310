"""Brings the watches of a feed that are behind back in sync.

It waits for the subscription, reads the match, sends the missed frames or a snapshot, and forwards what was published
meanwhile. A crowd takes many such rounds, and a player joins the next one.
"""

import asyncio
import contextlib
from collections.abc import Callable
from dataclasses import dataclass

import msgspec

from turnkeep.engine.formats import decode_record
from turnkeep.game.record import Record
from turnkeep.matches.reading import StoredMatch
from turnkeep.matches.updates import MatchUpdate, events_for, latest_consecutive
from turnkeep.refusals import Refused, unknown_match
from turnkeep_gateway.clocks.service import Clocks
from turnkeep_gateway.http.problems import as_refusal
from turnkeep_gateway.matches.attendance import Attendance
from turnkeep_gateway.matches.feed import Feed
from turnkeep_gateway.matches.reader import Reader
from turnkeep_gateway.matches.reading import Reading
from turnkeep_gateway.matches.watch import Watch, Watcher
from turnkeep_gateway.overload.admission import Admission

_RETRY_S = 0.5
_CREDIT_WAIT_S = 0.5

# None for a watch that needs a snapshot.
_Missed = dict[Watch, list[MatchUpdate] | None]


@dataclass(eq=False)
class CatchUp:
    reader: Reader
    clocks: Clocks
    admission: Admission
    attendance: Attendance
    unwatch: Callable[[Watcher, str], None]
    set_tracks_presence: Callable[[Feed, bool], None]
    rollbacks: int = 0

    async def run(self, feed: Feed) -> None:
        while behind := feed.next_behind():
            feed.published_meanwhile.clear()
            try:
                await self._serve(feed, behind)
            except Exception as error:
                if self._end_watches(feed, behind, as_refusal(error)):
                    await asyncio.sleep(_RETRY_S)
            if feed.crowd and feed.crowd.behind:
                await feed.low_priority.turn()
        feed.catching_up = None
        feed.published_meanwhile.clear()

    async def _serve(self, feed: Feed, behind: list[Watch]) -> None:
        resyncs = feed.resyncs
        await feed.subscription.confirmed()
        stored, record = await self._read_with_credit(feed)
        feed.has_bot, feed.parked_ms, feed.hold = record.has_bot, stored.parked_ms, stored.hold
        feed.set_seats(record.seats)
        behind = self._admitted(feed, behind, record)
        self.set_tracks_presence(feed, self.reader.tracks_presence(record))
        if self.reader.tracks_departures(record):
            self._note_arrivals(feed, behind, record)
        updates = latest_consecutive(stored.items)
        missed = {
            watch: watch.missed(record.seq, stored.tip, updates)
            for watch in behind
            if record.is_readable_by(watch.viewer)
        }
        self._end_watches(feed, [watch for watch in behind if watch not in missed], unknown_match(feed.match_id))
        reading = await self._read_for_snapshots(feed, missed, stored, record)
        feed.lacks_names |= reading is not None and reading.lacks_names
        if feed.resyncs == resyncs:
            self._sync(feed, missed, updates, stored.tip, record, reading)

    async def _read_with_credit(self, feed: Feed) -> tuple[StoredMatch, Record]:
        """Has the match apply any outage credit first, so that no snapshot shows a clock with too little time."""
        stored = await self.reader.stored(feed.match_id, "frames")
        record = decode_record(stored.record)
        if not self.clocks.is_owed_credit(feed.match_id, record, stored.hold):
            return stored, record
        feed.on_update = asyncio.Event()
        await self.clocks.request_credit(feed.partition, [feed.match_id])
        # With no worker, the credit follows as a frame once there is one.
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(0 if feed.published_meanwhile else _CREDIT_WAIT_S):
                await feed.on_update.wait()
        feed.on_update = None
        stored = await self.reader.stored(feed.match_id, "frames")
        return stored, decode_record(stored.record)

    async def _read_for_snapshots(
        self, feed: Feed, missed: _Missed, stored: StoredMatch, record: Record
    ) -> Reading | None:
        """Returns None if frames are enough. They lack `paused`, so a watch that may have missed a pause needs more."""
        heartbeat = self.clocks.heartbeat_of(feed.partition)
        if not heartbeat.is_paused and heartbeat.resumed_ms < record.created_ms:
            for watch in missed:
                watch.is_paused = watch.is_paused or False
        if None not in missed.values() and all(watch.is_paused == heartbeat.is_paused for watch in missed):
            return None
        can_wait = not any(watch.viewer in record.seats for watch in missed)
        return await self.reader.read_as_stored(feed.match_id, stored, can_wait=can_wait)

    def _admitted(self, feed: Feed, behind: list[Watch], record: Record) -> list[Watch]:
        """On a busy gateway, ends the watches of new spectators. Returns the others."""
        for watch in behind:
            watch.watcher.is_playing |= watch.viewer in record.seats
        try:
            self.admission.check_not_busy()
        except Refused as refusal:
            shed = {watch for watch in behind if not watch.has_begun and watch.viewer not in record.seats}
            self._end_watches(feed, [watch for watch in behind if watch in shed], refusal)
            return [watch for watch in behind if watch not in shed]
        return behind

    def _note_arrivals(self, feed: Feed, watches: list[Watch], record: Record) -> None:
        for watch in watches:
            if watch.watcher.is_socket and feed.has(watch):
                if watch.viewer in record.seats:
                    self.attendance.arrive(feed.match_id, watch.watcher, watch.viewer)
                else:
                    self.attendance.leave(feed.match_id, watch.watcher)

    def _sync(
        self,
        feed: Feed,
        missed: _Missed,
        stored_updates: list[MatchUpdate],
        tip: str,
        record: Record,
        reading: Reading | None,
    ) -> None:
        snapshots: dict[str, bytes] = {}
        status = self.clocks.status(feed.partition, has_bot=feed.has_bot, parked_ms=feed.parked_ms, hold=feed.hold)
        held_ms = None if status.held_ms is None else max(status.held_ms, record.changed_ms)
        for watch, updates in missed.items():
            if not feed.has(watch):
                continue
            feed.mark_in_sync(watch)
            if held_ms is not None:
                watch.send_hold(feed.match_id, held_ms)
            for update in updates or ():
                feed.forward(update, watch)
            if reading and (updates is None or watch.is_paused != reading.is_paused):
                audience = watch.viewer if watch.viewer in reading.views.private else ""
                if audience not in snapshots:
                    heading = {"op": "snapshot", "match": feed.match_id, "tip": tip}
                    snapshots[audience] = msgspec.json.encode(heading | reading.seen_by(watch.viewer))
                snapshot = snapshots[audience]
                if watch.is_lost(record.seq, tip, stored_updates):
                    self.rollbacks += 1
                    snapshot = snapshot[:-1] + b',"rolled_back":true}'
                elif events := events_for(watch.viewer, watch.since(stored_updates)):
                    snapshot = b'%s,"events":%s}' % (snapshot[:-1], msgspec.json.encode(events))
                watch.seq, watch.tip, watch.is_paused = record.seq, tip, reading.is_paused
                watch.watcher.send(snapshot)
            for update in feed.published_meanwhile:
                if watch.is_in_sync and update.seq > watch.seq:
                    feed.forward(update, watch)
            watch.send_hold(feed.match_id, held_ms)
            if watch.is_paused != status.is_paused:
                feed.mark_behind(watch)

    def _end_watches(self, feed: Feed, watches: list[Watch], refusal: Refused) -> bool:
        """Returns whether any is kept: a watch that has begun waits through an outage, and its client need not act."""
        is_any_left = False
        for watch in watches:
            if not feed.has(watch):
                continue
            if watch.has_begun and refusal.code == "unavailable":
                is_any_left = True
            else:
                self.unwatch(watch.watcher, feed.match_id)
                watch.watcher.watch_ended(feed.match_id, refusal)
        return is_any_left
