"""A move's way back: passes one match's published updates to its watchers on this gateway, with no gaps.

`publish` takes the update, and `forward` gives each watcher its frame (`send_frame` in ws/connection.py). That is all
that happens while a watch is in sync: the update's previous tip is the watch's tip.

A new watch is behind, and so is one that meets a gap, another history, a new seat or a lost subscription. It then waits
for catch_up.py.

The players and the first few spectators are in front, and are served at once. Any others are in the crowd (crowd.py).
"""

import asyncio
from collections.abc import Callable, Coroutine, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from turnkeep.matches.updates import BOTS_CHANGED, EVERYONE, MatchUpdate
from turnkeep.redis import Partition, Subscription
from turnkeep.runtime.lockouts import Hold
from turnkeep_gateway.clocks.service import ClockStatus
from turnkeep_gateway.matches.crowd import Crowd, Delivery
from turnkeep_gateway.matches.watch import Watch, Watcher
from turnkeep_gateway.overload.low_priority import LowPriority

FRONT_WATCHES = 32
CROWD_PER_CATCH_UP = 128


@dataclass(slots=True, eq=False)
class Feed:
    match_id: str
    partition: Partition
    catch_up: Callable[["Feed"], Coroutine[Any, Any, None]]
    low_priority: LowPriority
    subscription: Subscription = field(init=False)
    front: dict[Watcher, Watch] = field(default_factory=dict)
    crowd: Crowd | None = None
    # As of the last catch-up.
    seats: Sequence[str | None] = ()
    has_bot: bool = False
    parked_ms: int | None = None
    hold: Hold | None = None
    # Whether a snapshot went out without a name that was on a lost shard.
    lacks_names: bool = False
    # Whether its watchers' clocks restart with the next update.
    awaits_credit: bool = False

    catching_up: asyncio.Task[None] | None = None
    published_meanwhile: list[MatchUpdate] = field(default_factory=list)
    on_update: asyncio.Event | None = None
    # Counted, so that a catch-up whose read came before one does not mark a watch as in sync.
    resyncs: int = 0

    def publish(self, update: MatchUpdate) -> None:
        if self.catching_up:
            self.published_meanwhile.append(update)
            if self.on_update:
                self.on_update.set()
        for watch in self.front.values():
            if watch.is_in_sync:
                self.forward(update, watch)
        if self.crowd:
            self._queue(self.crowd, partial(self.forward, update))
        if self.parked_ms is not None or update.needs_snapshot == BOTS_CHANGED:
            self.resync()

    def forward(self, update: MatchUpdate, watch: Watch) -> None:
        viewer = watch.viewer
        if update.previous_tip == watch.tip and update.needs_snapshot not in (viewer, EVERYONE):
            watch.seq, watch.tip = update.seq, update.tip
            watch.watcher.send_frame(self.match_id, update.seq, update.private.get(viewer, update.public))
        elif update.tip != watch.tip:
            self.mark_behind(watch)

    def send_clock_status(self, status: ClockStatus) -> None:
        def send(watch: Watch) -> None:
            watch.send_hold(self.match_id, status.held_ms)
            if watch.is_paused != status.is_paused:
                self.mark_behind(watch)

        self.awaits_credit = False
        for watch in self.front.values():
            if watch.is_in_sync:
                send(watch)
        if self.crowd:
            self._queue(self.crowd, send)

    def _queue(self, crowd: Crowd, delivery: Delivery) -> None:
        if crowd.is_full:
            crowd.mark_all_behind()
            self._start_catch_up()
        else:
            crowd.queue(delivery)

    # Who watches

    @property
    def is_watched(self) -> bool:
        return bool(self.front or (self.crowd and self.crowd.watches))

    def watch_of(self, watcher: Watcher) -> Watch | None:
        return self.front.get(watcher) or (self.crowd.watches.get(watcher) if self.crowd else None)

    def has(self, watch: Watch) -> bool:
        """False once it has ended, or its watcher has watched again."""
        return self.watch_of(watch.watcher) is watch

    def add(self, watch: Watch) -> None:
        self.remove(watch.watcher)
        if len(self.front) < FRONT_WATCHES or watch.viewer in self.seats:
            self.front[watch.watcher] = watch
        else:
            self.crowd = self.crowd or Crowd(self.low_priority)
            self.crowd.watches[watch.watcher] = watch
        self.mark_behind(watch)

    def remove(self, watcher: Watcher) -> None:
        if watch := self.front.pop(watcher, None) or (self.crowd and self.crowd.remove(watcher)):
            watch.is_in_sync = False

    def set_seats(self, seats: Sequence[str | None]) -> None:
        """Brings the players among the crowd to the front."""
        seated, self.seats = set(seats).difference(self.seats), tuple(seats)
        if self.crowd and seated:
            for watch in [watch for watch in self.crowd.watches.values() if watch.viewer in seated]:
                self.add(watch)

    # Who is behind

    def mark_behind(self, watch: Watch) -> None:
        watch.is_in_sync = False
        if self.crowd and watch.watcher in self.crowd.watches:
            self.crowd.behind[watch.watcher] = watch
        self._start_catch_up()

    def mark_in_sync(self, watch: Watch) -> None:
        watch.is_in_sync = watch.has_begun = True
        if self.crowd:
            self.crowd.behind.pop(watch.watcher, None)
            watch.first_delivery = self.crowd.deliveries

    def next_behind(self) -> list[Watch]:
        """As many as one catch-up serves."""
        in_front = [watch for watch in self.front.values() if not watch.is_in_sync]
        return in_front + self.crowd.longest_behind(CROWD_PER_CATCH_UP) if self.crowd else in_front

    def resync(self) -> None:
        self.resyncs += 1
        for watch in self.front.values():
            watch.is_in_sync = False
        if self.crowd:
            self.crowd.mark_all_behind()
        self._start_catch_up()

    def resend_snapshots(self) -> None:
        self.lacks_names = False
        for watch in (*self.front.values(), *(self.crowd.watches.values() if self.crowd else ())):
            watch.tip = None
        self.resync()

    def _start_catch_up(self) -> None:
        if self.catching_up is None:
            self.catching_up = asyncio.create_task(self.catch_up(self))
