"""Reads the boards of open challenges and players' match lists, and enforces the quota of open matches.

A player's list is in two parts, which overlap in time: Redis has it until a match is forgotten, and then the archive.
"""

from collections.abc import Sequence
from typing import NamedTuple

from turnkeep.matches.archive import Archive
from turnkeep.matches.archive_index import check_namespace, open_for_reading
from turnkeep.matches.archived_lists import ALL, PUBLIC, ArchivedLists, Entry
from turnkeep.redis import Argument, Keys, RedisRouter, Script

READ_LIST = Script("matches/read_list")
RESERVE_OPEN = Script("redis/clock", "matches/reserve_open")
RELEASE_OPEN = Script("matches/release_open")
CLAIM_EXPIRED = Script("redis/clock", "matches/claim_expired")

_RESERVATION_TTL_MS = 60_000
_CLEAR_AGAIN_MS = 60_000


class Listing(NamedTuple):
    """The score that a match should have in a sorted set, or None if it should not be there."""

    key: str
    match: str
    score: Argument | None


class Lists:
    def __init__(self, router: RedisRouter, keys: Keys, archive: Archive | None = None) -> None:
        self._router = router
        self._keys = keys
        self._archive = archive

    async def open_matches(self, game: str, offset: int, limit: int) -> list[str]:
        return await self.page(self._keys.board(game).key("newest"), offset, limit)

    async def matches_of(self, player: str, offset: int, limit: int, *, private_too: bool) -> list[str]:
        """Newest first. Only a page that reaches back to a forgotten match needs the archive."""
        key, name = self._keys.player(player).key, ALL if private_too else PUBLIC
        flat, *older = await self._router.call(READ_LIST((key(name), key("cursors")), name, offset, offset + limit - 1))
        page = _entries(flat)
        if older:
            archived_ms, newer, in_redis = older
            span = range(max(offset - newer, 0), offset + limit - newer)
            page += await self._merged(player, name, int(archived_ms), _entries(in_redis), span, newest_first=True)
        return [entry.match for entry in page]

    async def oldest_of(self, player: str, offset: int, limit: int) -> list[Entry]:
        """Private ones too. Oldest first, so that new matches do not shift the offsets."""
        key, span = self._keys.player(player).key, range(offset, offset + limit)
        in_redis = _entries(await self._router.call(("ZRANGE", key(ALL), 0, span[-1], "WITHSCORES")))
        # Read second, so that it covers whatever the first read no longer found.
        if (archived_ms := await self._router.call(("HGET", key("cursors"), ALL))) is None:
            return in_redis[offset:]
        return await self._merged(player, ALL, int(archived_ms), in_redis, span, newest_first=False)

    async def recent_of(self, player: str, offset: int, limit: int, *, private_too: bool) -> list[str]:
        """Like `matches_of`, but without the forgotten matches, so it never needs the archive."""
        return await self.page(self._keys.player(player).key(ALL if private_too else PUBLIC), offset, limit)

    async def _merged(
        self, player: str, name: str, until_ms: int, in_redis: list[Entry], span: range, *, newest_first: bool
    ) -> list[Entry]:
        """A span of both parts in one order. `in_redis` has Redis's entries from the start, as far as the span goes."""
        # Even if all of Redis's entries come first, this many of the archive's come before the span.
        skipped = max(span.start - len(in_redis), 0)
        lists, wanted = await self._archived_lists(), range(skipped, span.stop)
        if not (archived := await lists.page(player, name, until_ms, in_redis, wanted, newest_first=newest_first)):
            await check_namespace(self._router, self._keys, self._archive)
        return sorted([*in_redis, *archived], reverse=newest_first)[span.start - skipped : span.stop - skipped]

    async def _archived_lists(self) -> ArchivedLists:
        return ArchivedLists(*await open_for_reading(self._router, self._keys, self._archive))

    async def reserve_open(self, player: str, match_id: str, quota: int) -> bytes | None:
        """Returns the reservation, for `release_open`, or None if the quota is full."""
        keys = self._keys.player(player).guarded("open")
        reservation: bytes | None = await self._router.call(RESERVE_OPEN(keys, match_id, quota, _RESERVATION_TTL_MS))
        return reservation

    async def release_open(self, player: str, match_id: str, reservation: bytes) -> None:
        await self._router.call(RELEASE_OPEN(self._keys.player(player).guarded("open"), match_id, reservation))

    async def claim_expired(self, game: str, count: int) -> list[str]:
        keys = self._keys.board(game).guarded("expiry")
        return [match.decode() for match in await self._router.call(CLAIM_EXPIRED(keys, count, _CLEAR_AGAIN_MS))]

    async def private_among(self, player: str, match_ids: Sequence[str]) -> set[str]:
        """Takes matches that the player has played."""
        key = self._keys.player(player).key
        own, public = await self._router.call_all([("ZMSCORE", key(name), *match_ids) for name in (ALL, PUBLIC)])
        private = {match for match, score in zip(match_ids, public, strict=True) if score is None}
        unlisted = [match for match, score in zip(match_ids, own, strict=True) if score is None]
        if unlisted and await self._router.call(("HEXISTS", key("cursors"), PUBLIC)):
            rows = await (await self._archived_lists()).rows_of({player: unlisted})
            private -= {row.match for row in rows if row.is_public}
        return private

    async def store(self, listings: Sequence[Listing]) -> None:
        await self._router.call_all(
            [("ZREM", key, match) if score is None else ("ZADD", key, score, match) for key, match, score in listings]
        )

    async def page(self, key: str, offset: int, limit: int) -> list[str]:
        members = await self._router.call(("ZRANGE", key, offset, offset + limit - 1, "REV"))
        return [member.decode() for member in members]


def _entries(flat: list[bytes]) -> list[Entry]:
    return [Entry(int(float(at_ms)), match.decode()) for match, at_ms in zip(flat[::2], flat[1::2], strict=True)]
