"""The lists of running matches: each player's, and each game's, with and without the private ones.

Outbox events keep them, and release 0.1 can neither read nor write those. So after the version switch a worker adds the
matches that began earlier, and until it has, a player's are picked from the list of all their matches.
"""

import contextlib
from collections.abc import Callable, Iterator, Sequence

from turnkeep import limits
from turnkeep.accounts.players import Players
from turnkeep.engine.formats import decode_record
from turnkeep.engine.stored_types import OUTBOX_EVENT, UnknownFormat
from turnkeep.game.bots import is_bot
from turnkeep.game.record import Record
from turnkeep.matches.lists import Listing, Lists
from turnkeep.redis import Keys, RedisRouter, StorageFault, Unavailable
from turnkeep.runtime.deployment import Deployment
from turnkeep.runtime.mailbox import is_match_id
from turnkeep.runtime.seal import unless_sealed

# Reading this many records counts as one request.
_RECORDS_PER_READ = 100


def running_listings(keys: Keys, match_id: str, record: Record, players: Sequence[str]) -> Iterator[Listing]:
    """What the lists of the game and of these players should say of a match."""
    at_ms = record.created_ms if record.status == "running" else None
    public_at_ms = None if record.private else at_ms
    yield Listing(keys.board(record.game).key("live"), match_id, public_at_ms)
    yield Listing(keys.board(record.game).key("all-live"), match_id, at_ms)
    for player in players:
        yield Listing(keys.player(player).key("running"), match_id, at_ms)
        yield Listing(keys.player(player).key("public-running"), match_id, public_at_ms)


class UnfinishedMatches:
    """Lists of ids, newest first."""

    def __init__(self, router: RedisRouter, deployment: Deployment) -> None:
        self._router = router
        self._deployment = deployment
        self._keys = deployment.keys
        self._lists = Lists(router, deployment.keys)
        self._adopted = deployment.keys.cluster.key("running-adopted")

    async def are_all_listed(self) -> bool:
        return bool(await self._router.call(("EXISTS", self._adopted)))

    async def live(self, game: str, offset: int, limit: int) -> list[str]:
        OUTBOX_EVENT.require(2)
        return await self._lists.page(self._keys.board(game).key("live"), offset, limit)

    async def all_live(self, games: Sequence[str], offset: int, limit: int) -> tuple[int, list[str]]:
        """How many matches of these games are running, private ones too, and a page of them."""
        keys = [self._keys.board(game).key("all-live") for game in games]
        sizes = await self._router.call_all([("ZCARD", key) for key in keys])
        calls = [("ZRANGE", key, 0, offset + limit - 1, "REV", "WITHSCORES") for key in keys]
        pages = await self._router.call_all(calls)
        scored = [pair for page in pages for pair in zip(map(float, page[1::2]), page[::2], strict=True)]
        return sum(sizes), [match.decode() for _, match in sorted(scored, reverse=True)[offset:][:limit]]

    async def all_live_before(
        self, games: Sequence[str], before_ms: int | None, about: int
    ) -> tuple[list[str], int | None]:
        """The newest running matches created before then, and the time to pass for the next ones, if there may be any.

        Unlike an offset, a time skips no match when newer ones end. Those of one millisecond stay together.
        """
        keys = [self._keys.board(game).key("all-live") for game in games]
        newest = "+inf" if before_ms is None else f"({before_ms}"
        calls = [("ZREVRANGEBYSCORE", key, newest, "-inf", "WITHSCORES", "LIMIT", 0, about) for key in keys]
        times = sorted((float(at) for page in await self._router.call_all(calls) for at in page[1::2]), reverse=True)
        oldest_ms = int(times[about - 1]) if len(times) >= about else None
        pages = await self._router.call_all([("ZREVRANGEBYSCORE", key, newest, oldest_ms or "-inf") for key in keys])
        return [match.decode() for page in pages for match in page], oldest_ms

    async def running_of(
        self, player: str, offset: int, limit: int, charge: Callable[[int], None], *, private_too: bool
    ) -> list[str]:
        if await self.are_all_listed():
            key = self._keys.player(player).key("running" if private_too else "public-running")
            return await self._lists.page(key, offset, limit)
        found: dict[str, Record] = {}
        start = 0
        while len(found) < offset + limit:
            listed = await self._lists.recent_of(player, start, _RECORDS_PER_READ, private_too=private_too)
            found |= {match: own for match, own in (await self.records(listed)).items() if own.status == "running"}
            if len(listed) < _RECORDS_PER_READ:
                break
            charge(1)
            start += _RECORDS_PER_READ
        return [*found][offset:][:limit]

    async def posted_by(self, player: str, offset: int, limit: int, *, private_too: bool) -> list[str]:
        """The matches that they created, and that still take players."""
        listed = await self._lists.page(self._keys.player(player).key("open"), 0, limits.OPEN_MATCHES_PER_PLAYER)
        records, now_ms = await self.records(listed), self._deployment.now_ms()
        shown = [
            match for match, own in records.items() if own.takes_players_at(now_ms) and (private_too or not own.private)
        ]
        return sorted(shown, key=lambda match: -records[match].created_ms)[offset:][:limit]

    async def adopt_older(self) -> None:
        """Lists the matches that began before the version switch. It scans only once, and is safe beside play."""
        if await self.are_all_listed():
            return
        async with self._deployment.fixed_layout(self._router):
            async for page in self._router.scan(f"{self._keys.prefix}:{{p[0-9]*}}:match:*"):
                match_ids = [*filter(is_match_id, (key.decode().rpartition(":")[2] for key in page))]
                for start in range(0, len(match_ids), _RECORDS_PER_READ):
                    await self._adopt(match_ids[start : start + _RECORDS_PER_READ])
        await self._router.call(("SET", self._adopted, 1))

    async def _adopt(self, match_ids: list[str]) -> None:
        listings = await self._listings(match_ids)
        await self._lists.store(listings)
        # A match may have ended between the read and the write, or a player been deleted.
        added = {listing for listing in listings if listing.score is not None}
        outdated = added.difference(await self._listings([*{listing.match for listing in added}]))
        await self._lists.store([listing._replace(score=None) for listing in outdated])

    async def _listings(self, match_ids: list[str]) -> list[Listing]:
        # An open match is left to its events, which a write from here could undo.
        records = {match: own for match, own in (await self.records(match_ids)).items() if own.status != "open"}
        seated = {player for record in records.values() for player in record.seats if player}
        existing = {*await Players(self._router, self._keys).names([*seated]), *filter(is_bot, seated)}
        return [
            listing
            for match, record in records.items()
            for listing in running_listings(self._keys, match, record, [*existing.intersection(record.seats)])
        ]

    async def records(self, match_ids: Sequence[str]) -> dict[str, Record]:
        """Leaves out the matches that are compacted, and so long over, and those that cannot be read."""
        heads = [("HGET", self._deployment.partition_of(match).key(f"match:{match}"), "record") for match in match_ids]
        records = {}
        for match, stored in zip(match_ids, await self._router.try_all([*map(unless_sealed, heads)]), strict=True):
            if isinstance(stored, Unavailable) and not isinstance(stored, StorageFault):
                raise stored
            if isinstance(stored, bytes):
                with contextlib.suppress(UnknownFormat, ValueError):
                    records[match] = decode_record(stored)
        return records
