"""Reads what the archive has of the tournaments that Redis has forgotten: their heads and their entries in lists.

A list that has lost entries to the archive has the member MARK, whose score is minus the highest of theirs.
The list of all tournaments gets it for a private one too, so it also says whether an unknown id may be in the archive.
"""

import asyncio
from collections.abc import AsyncIterator, Sequence
from typing import NamedTuple

import msgspec

from turnkeep.engine.stored_types import RECORD, TOURNAMENT
from turnkeep.ids import new_id
from turnkeep.matches.archive import Archive, ArchiveUnavailable
from turnkeep.matches.archive_index import check_namespace, open_for_reading
from turnkeep.matches.archive_rows import TOURNAMENTS, Row
from turnkeep.matches.creation_ids import ARCHIVE_WAIT_S, CreationId, CreationIds
from turnkeep.redis import Call, Keys, RedisRouter, Unavailable
from turnkeep.runtime.deployment import Deployment
from turnkeep.tournaments.model import ID_PREFIX, Tournament, is_tournament_id

MARK = "archived"
# A list's score is the status's index times this, plus a time. So it only ever rises, and no late write undoes a newer.
SCORES_PER_STATUS = 2**44


class Head(NamedTuple):
    # Those of its hash in Redis.
    fields: dict[str, str]
    log: list[str]

    @classmethod
    def in_row(cls, row: Row) -> "Head":
        return msgspec.json.decode(str(row[-1]), type=cls)

    @property
    def text(self) -> str:
        return msgspec.json.encode(self).decode()

    @property
    def tournament(self) -> Tournament:
        return TOURNAMENT.decode_struct(self.fields["state"].encode(), Tournament)


def list_key(keys: Keys, game: str | None) -> str:
    return (keys.board(game) if game else keys.cluster).key("tournaments")


def own_list_key(keys: Keys, player: str) -> str:
    return keys.player(player).key("tournaments")


def mark_call(key: str, score: int) -> Call:
    return "ZADD", key, "LT", -score, MARK


class Forgotten:
    """Ask it after looking in Redis. It makes no query while Redis has forgotten no tournament."""

    def __init__(self, router: RedisRouter, keys: Keys, archive: Archive | None) -> None:
        self._router = router
        self._keys = keys
        self._archive = archive

    async def ended_ms(self) -> int:
        """No forgotten tournament ended later. It is 0 while none is forgotten."""
        return await self._highest(list_key(self._keys, None)) % SCORES_PER_STATUS

    async def heads(self, ids: Sequence[str]) -> dict[str, Head]:
        if not ids or not await self.ended_ms():
            return {}
        rows = await TOURNAMENTS.get(*await self.open(), (), ids)
        if len(rows) < len(ids):
            await check_namespace(self._router, self._keys, self._archive)
        return {str(row[0]): Head.in_row(row) for row in rows}

    async def pages(self) -> AsyncIterator[list[Row]]:
        if await self.ended_ms():
            async for page in TOURNAMENTS.pages(*await self.open()):
                yield page

    async def ended(self, game: str | None, lowest: int, offset: int, limit: int) -> list[str]:
        """A page of the list's ended tournaments, from both places."""
        source = "turnkeep_tournaments WHERE shelf = ? AND score > 0" + (" AND game = ?" if game else "")
        return await self._page(list_key(self._keys, game), lowest, source, [game] if game else [], offset, limit)

    async def of_player(self, player: str, offset: int, limit: int) -> list[str]:
        source = "turnkeep_tournament_players WHERE shelf = ? AND player = ?"
        return await self._page(own_list_key(self._keys, player), 0, source, [player], offset, limit)

    async def open(self) -> tuple[Archive, str]:
        return await open_for_reading(self._router, self._keys, self._archive)

    async def _page(self, key: str, lowest: int, source: str, values: Row, offset: int, limit: int) -> list[str]:
        """Newest first. Redis alone has the entries above the mark, and those below it may be in both places."""
        highest, mark = -1, await self._highest(key)
        while mark != highest:
            highest, above = mark, f"({mark}" if mark else lowest
            count, newer, flat = await self._router.call_all(
                [
                    ("ZCOUNT", key, above, "+inf"),
                    ("ZRANGE", key, "+inf", above, "BYSCORE", "REV", "LIMIT", offset, limit),
                    ("ZRANGE", key, lowest, highest, "BYSCORE", "WITHSCORES"),
                ]
            )
            mark = await self._highest(key)
        ids = [*map(bytes.decode, newer)]
        if not highest or len(ids) == limit:
            return ids
        older = [(int(float(score)), each.decode()) for each, score in zip(flat[::2], flat[1::2], strict=True)]
        # Written out, since there may be more than a statement can have values. An id needs no escaping.
        known = ", ".join(["''", *(f"'{each}'" for _, each in older if is_tournament_id(each))])
        statement = f"""SELECT score, id FROM {source} AND score <= ? AND id NOT IN ({known})
            ORDER BY score DESC, id DESC LIMIT ? OFFSET ?"""
        # Any of Redis's may come before the page, so that many more rows are read.
        start = max(0, offset - count)
        skipped = max(0, start - len(older))
        archive, namespace = await self.open()
        values = namespace, *values, highest, limit + len(older), skipped
        if not (rows := await archive.transact(lambda run: run(statement, values))):
            await check_namespace(self._router, self._keys, archive)
        merged = sorted([*older, *((score, each) for score, each in rows)], reverse=True)
        return [*ids, *(each for _, each in merged[start - skipped :])][:limit]

    async def _highest(self, key: str) -> int:
        return -int(float(await self._router.call(("ZSCORE", key, MARK)) or 0))


class TournamentIds(CreationIds):
    """A forgotten tournament's id must not come back, since its matches' ids derive from it."""

    def __init__(self, router: RedisRouter, deployment: Deployment, archive: Archive | None) -> None:
        super().__init__(router, deployment, archive)
        self._forgotten = Forgotten(router, deployment.keys, archive)

    def random_id(self) -> str:
        return ID_PREFIX + new_id()

    async def _own(self, match_id: str) -> CreationId:
        # No tournament is created before the version switch.
        return await self.exactly(match_id) if RECORD.in_use > 1 else CreationId(match_id, 0)

    async def is_archived(self, match_id: str, unused_ms: int) -> bool:
        try:
            if await self._forgotten.ended_ms() < max(unused_ms, 1):
                return False
            async with asyncio.timeout(ARCHIVE_WAIT_S):
                return bool(await self._forgotten.heads([match_id]))
        except TimeoutError:
            raise ArchiveUnavailable("The archive is too busy or too slow.") from None
        except Unavailable as error:
            # From another shard than the tournament's.
            raise ArchiveUnavailable(error.cause) from None
