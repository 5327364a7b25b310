"""Finds the matches and seats of one partition whose players may be locked out by the loss of a shard."""

import asyncio
import contextlib
from collections.abc import Callable

from turnkeep import limits
from turnkeep.accounts.sessions import Sessions
from turnkeep.engine.formats import decode_record
from turnkeep.engine.stored_types import UnknownFormat
from turnkeep.game.bots import is_bot
from turnkeep.game.record import Record
from turnkeep.redis import Keys, Partition, RedisRouter, StorageFault, Unavailable
from turnkeep.runtime import lockouts
from turnkeep.runtime.lockouts import CONNECTED_FOR_MS, Lockout
from turnkeep.runtime.mailbox import is_match_id
from turnkeep.runtime.seal import unless_sealed

# A check covers every timer and absence that falls due within this time.
LOOK_AHEAD_MS = 2500

# The partition's clocks stand still until the first scan is done, so that one takes larger steps.
_FIRST_SCAN_PAGE = 1000
_SCAN_PAGE = 100
_MOST_KNOWN_PLAYERS = 200_000

# An actor's id and a player's.
Seat = tuple[str, str]


class LockoutCheck:
    """For one set of lost shards."""

    def __init__(self, router: RedisRouter, keys: Keys, is_lost: Callable[[str], bool]) -> None:
        self._router = router
        self._keys = keys
        self._is_lost = is_lost
        self._sessions = Sessions(router, keys)
        # Whether a player needs a lost shard. No new token can be stored on one, so a False stays true.
        self._needs_lost_shard: dict[str, bool] = {}

    async def check(self, partition: Partition, lockout: Lockout) -> None:
        """Looks at what is due soon, at players who have just left, and at the next page of all matches with timers."""
        timers, soon_ms = partition.key("timers"), lockout.now_ms + LOOK_AHEAD_MS
        lapsed_ms = lockout.checked_ms - CONNECTED_FOR_MS, lockout.now_ms - CONNECTED_FOR_MS
        due, (cursor, page), lapsed, absent = await self._router.call_all(
            [
                ("ZRANGEBYSCORE", timers, "-inf", soon_ms),
                ("ZSCAN", timers, lockout.cursor or 0, "COUNT", _SCAN_PAGE if lockout.checked_ms else _FIRST_SCAN_PAGE),
                ("ZRANGEBYSCORE", partition.key("connected"), *lapsed_ms),
                ("ZRANGEBYSCORE", partition.key("presence"), "-inf", soon_ms),
            ]
        )
        actor_ids = dict.fromkeys(each.decode().partition(" ")[0] for each in (*due, *page[::2], *lapsed, *absent))
        records = await self._records(partition, [*filter(is_match_id, actor_ids)])
        seats = [(actor_id, player) for actor_id, player in (seat.decode().split() for seat in absent)]
        presence, away_ms = partition.key("presence"), soon_ms + limits.AWAY_AFTER_MS
        postponed = map(" ".join, await self._locked_out(seats, lockout, records))
        await self._router.call_all(
            [unless_sealed(("ZADD", presence, "XX", "GT", away_ms, seat)) for seat in postponed]
        )
        timed = {match_id: record for match_id, record in records.items() if record.timers}
        holds = await self._holds(partition, lockout, timed)
        await lockouts.finish_check(self._router, partition, lockout, cursor, holds)

    async def _records(self, partition: Partition, match_ids: list[str]) -> dict[str, Record]:
        """Leaves out a match that cannot be read. Its worker parks it, which stops its clocks."""
        calls = [("HGET", partition.key(f"match:{match_id}"), "record") for match_id in match_ids]
        records = {}
        for match_id, stored in zip(match_ids, await self._router.try_all(calls), strict=True):
            if isinstance(stored, Unavailable) and not isinstance(stored, StorageFault):
                raise stored.copy()
            if isinstance(stored, bytes):
                with contextlib.suppress(UnknownFormat, ValueError):
                    records[match_id] = decode_record(stored)
        return records

    async def _holds(self, partition: Partition, lockout: Lockout, records: dict[str, Record]) -> dict[str, int | None]:
        seats = [(match_id, player) for match_id, record in records.items() for player in _people_in(record)]
        members = map(" ".join, seats)
        scores = await self._router.call(("ZMSCORE", partition.key("connected"), *members)) if seats else []
        seen_ms = {seat: int(float(score or 0)) for seat, score in zip(seats, scores, strict=True)}
        unconnected = [seat for seat in seats if seen_ms[seat] <= lockout.now_ms - CONNECTED_FOR_MS]
        bots_wait = self._is_lost(self._keys.jobs.key(""))
        holds = {
            match_id: lockout.since_ms if record.has_bot and bots_wait else None for match_id, record in records.items()
        }
        for match_id, player in await self._locked_out(unconnected, lockout, records):
            since_ms = max(lockout.since_ms, seen_ms[match_id, player])
            holds[match_id] = min(holds[match_id] or since_ms, since_ms)
        return holds

    async def _locked_out(self, seats: list[Seat], lockout: Lockout, records: dict[str, Record]) -> list[Seat]:
        known = {player: self._needs_lost_shard.get(player) for _, player in seats}
        unknown = [player for player, is_needed in known.items() if is_needed is None]
        found = dict(zip(unknown, await asyncio.gather(*map(self._needs_a_lost_shard, unknown)), strict=True))
        if len(self._needs_lost_shard) > _MOST_KNOWN_PLAYERS:
            self._needs_lost_shard.clear()
        self._needs_lost_shard |= found
        known |= found
        return [
            (actor_id, player)
            for actor_id, player in seats
            if known[player] or (actor_id in records and _may_be_untold(player, records[actor_id], lockout))
        ]

    async def _needs_a_lost_shard(self, player: str) -> bool:
        """In doubt, yes. A player with no token must sign in, which may need any shard."""
        if self._is_lost(self._keys.player(player).key("")):
            return True
        try:
            digests = await self._sessions.token_digests(player)
        except (Unavailable, UnknownFormat, ValueError):
            return True
        return not digests or any(self._is_lost(self._keys.token(digest)) for digest in digests)


def _may_be_untold(player: str, record: Record, lockout: Lockout) -> bool:
    """Whether the player may not know of the match. Its notice can wait behind those for the lost shard."""
    if record.fixture:
        return all(record.seats[seat] != player for seat in record.fixture.acted)
    return record.created_ms > lockout.since_ms


def _people_in(record: Record) -> list[str]:
    seats = enumerate(record.seats)
    return [player for seat, player in seats if player and not is_bot(player) and seat not in record.forfeited]
