"""Delivers notices to the sockets that follow an inbox. Its followers share reads, a hundred at a time.

Pub/sub only signals that there is something new. Notices are always read from the inbox, from each follower's own
cursor, so a lost message delays a notice until the next resubscription and cannot lose it.
"""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Protocol

import orjson

from turnkeep.messaging.notices import Notice, newest_notices, notices_after
from turnkeep.redis import RedisRouter, Subscriber, Subscription, Unavailable
from turnkeep_gateway.overload.low_priority import LowPriority

_RETRY_S = 0.5
# How often to ask again about notices that a follower must wait for.
_WITHHELD_S = 1
# So that a crowded chat room does not hold up moves.
FOLLOWERS_PER_READ = 100
_NOTICES_PER_TURN = 200

# Awaited before a follower gets new notices. It unfollows if they have lost access, and may raise Unavailable.
Recheck = Callable[[], Awaitable[None]]
# Gives what each viewer is to see of new notices. A viewer who is left out is offered the same notices again later.
Present = Callable[[Sequence[Notice], Collection[str | None]], Awaitable[dict[str | None, list[Notice]]]]


class Follower(Protocol):
    @property
    def viewer(self) -> str: ...

    def send(self, message: bytes) -> None: ...


@dataclass(slots=True, eq=False)
class _Cursor:
    after: int | None
    recheck: Recheck | None
    viewer: str | None
    has_begun: bool = False


@dataclass(slots=True)
class _Inbox:
    key: str
    address: dict[str, str | None]
    present: Present | None
    subscription: Subscription = field(init=False)
    cursors: dict[Follower, _Cursor] = field(default_factory=dict)
    # Those who may have something to read, longest waiting first.
    due: dict[Follower, _Cursor] = field(default_factory=dict)
    reading: asyncio.Task[None] | None = None
    next_offer: asyncio.TimerHandle | None = None


class Inboxes:
    def __init__(self, router: RedisRouter, subscriber: Subscriber, low_priority: LowPriority) -> None:
        self._low_priority = low_priority
        self._router = router
        self._subscriber = subscriber
        self._inboxes: dict[str, _Inbox] = {}

    def separate(self) -> "Inboxes":
        """For another protocol. The followers of one inbox all get the first one's `address` and `present`."""
        return Inboxes(self._router, self._subscriber, self._low_priority)

    def follow(
        self,
        follower: Follower,
        key: str,
        address: dict[str, str | None],
        after: int | None,
        recheck: Recheck | None = None,
        present: Present | None = None,
        viewer: str | None = None,
    ) -> None:
        inbox = self._inboxes.get(key)
        if inbox is None:
            inbox = self._inboxes[key] = _Inbox(key, address, present)
            inbox.subscription = self._subscriber.subscribe(key, lambda _: self._wake(inbox), lambda: self._wake(inbox))
        inbox.cursors[follower] = inbox.due[follower] = _Cursor(after, recheck, viewer)
        self._start_reading(inbox)

    def unfollow(self, follower: Follower, key: str) -> None:
        inbox = self._inboxes[key]
        del inbox.cursors[follower]
        inbox.due.pop(follower, None)
        if not inbox.cursors:
            del self._inboxes[key]
            self._subscriber.unsubscribe(inbox.subscription)

    def _wake(self, inbox: _Inbox) -> None:
        inbox.due |= inbox.cursors
        self._start_reading(inbox)

    def _start_reading(self, inbox: _Inbox) -> None:
        if inbox.reading is None:
            inbox.reading = asyncio.create_task(self._read(inbox))

    async def _read(self, inbox: _Inbox) -> None:
        try:
            while followers := list(islice(inbox.due, FOLLOWERS_PER_READ)):
                try:
                    await self._deliver(inbox, {follower: inbox.due.pop(follower) for follower in followers})
                except Unavailable:
                    inbox.due |= inbox.cursors
                    await asyncio.sleep(_RETRY_S)
                if inbox.due:
                    await self._low_priority.turn()
        finally:
            inbox.reading = None

    async def _deliver(self, inbox: _Inbox, cursors: dict[Follower, _Cursor]) -> None:
        await inbox.subscription.confirmed()
        if newcomers := {follower: cursor for follower, cursor in cursors.items() if not cursor.has_begun}:
            newest = max((notice.number for notice in await newest_notices(self._router, inbox.key, 0, 1)), default=0)
            for follower, cursor in newcomers.items():
                cursor.after, cursor.has_begun = newest if cursor.after is None else min(cursor.after, newest), True
                follower.send(orjson.dumps({"op": "following", **inbox.address, "after": cursor.after}))
        oldest = min(cursor.after or 0 for cursor in cursors.values())
        notices = await notices_after(self._router, inbox.key, oldest)
        # After the read, so that whoever lost access before a notice was added is found to have lost it.
        for cursor in cursors.values() if notices else ():
            if cursor.recheck and notices[-1].number > (cursor.after or 0):
                await cursor.recheck()
        if notices:
            await self._send(inbox, cursors, notices)

    async def _send(self, inbox: _Inbox, cursors: dict[Follower, _Cursor], notices: list[Notice]) -> None:
        newest = notices[-1].number
        behind = {follower: cursor for follower, cursor in cursors.items() if (cursor.after or 0) < newest}
        viewers = {cursor.viewer for cursor in behind.values()}
        shown = await inbox.present(notices, viewers) if inbox.present else dict.fromkeys(viewers, notices)
        # By identity, so that a notice which viewers see alike is encoded once.
        messages: dict[int, bytes] = {}
        per_turn = max(1, _NOTICES_PER_TURN // len(notices))
        for number, (follower, cursor) in enumerate(behind.items(), 1):
            if number % per_turn == 0:
                await self._low_priority.turn()
            if cursor.viewer not in shown:
                continue
            for notice in shown[cursor.viewer]:
                is_new = notice.number > (cursor.after or 0) and notice.caller != follower.viewer
                if is_new and inbox.cursors.get(follower) is cursor:
                    if id(notice) not in messages:
                        messages[id(notice)] = orjson.dumps(
                            {"op": "notice", **inbox.address, "notice": notice.as_json()}
                        )
                    follower.send(messages[id(notice)])
            cursor.after = newest
        if len(shown) < len(viewers) and inbox.next_offer is None:
            inbox.next_offer = asyncio.get_running_loop().call_later(_WITHHELD_S, self._offer_again, inbox)

    def _offer_again(self, inbox: _Inbox) -> None:
        inbox.next_offer = None
        self._wake(inbox)
