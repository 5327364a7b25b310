"""The scans that `turnkeep verify` needs. Code that serves players never scans."""

from collections.abc import AsyncIterator, Sequence
from typing import NamedTuple

from turnkeep.admin.ladder_archive import ArchivedLadder
from turnkeep.admin.season_copies import SeasonCopy, ladder_of
from turnkeep.matches.archive import Archive
from turnkeep.matches.archive_index import forgotten_ids
from turnkeep.matches.lists import Listing, Lists
from turnkeep.ratings.draft import decode_result, decode_standings
from turnkeep.ratings.elo import Carry, Ladder
from turnkeep.ratings.log import read_entries, read_in_redis
from turnkeep.ratings.seasons import Resets, Seasons, SeasonSlot
from turnkeep.redis import Keys, Partition, RedisRouter, Slot
from turnkeep.redis.keys import owner_of
from turnkeep.runtime.events import Result
from turnkeep.runtime.mailbox import is_match_id

_PAGE = 1000


class StoredSeason(NamedTuple):
    log: list[Result | Carry]
    standings: Ladder
    ratings: dict[str, int]
    banned: set[str]
    # If it is archived, the copy's id, and whether its rows have the places that their ratings give.
    copy_id: int | None = None
    is_in_order: bool = True


class StoredLadder(NamedTuple):
    seasons: list[StoredSeason]
    resets: Resets
    counted: set[str]
    # By player, the seasons after the first that they have entered.
    entered: dict[str, set[int]]
    # By player, their latest archived season, its copy's id, and their points at its end.
    last_archived: dict[str, tuple[int, ...]]

    @property
    def log(self) -> list[Result]:
        """Of all seasons."""
        return [entry for season in self.seasons for entry in season.log if isinstance(entry, Result)]


class Scans:
    def __init__(self, router: RedisRouter, keys: Keys, archive: Archive | None = None) -> None:
        self._archive = archive
        self._router = router
        self._keys = keys

    async def match_ids(self, partitions: Sequence[Partition]) -> set[str]:
        found = self._router.scan(f"{self._keys.prefix}:{{p[0-9]*}}:match:*")
        ids = {key.decode().rpartition(":")[2] async for page in found for key in page}
        # In the order in which a match moves, so one that moves meanwhile is found by at least one scan.
        for partition in partitions:
            ids |= await self._members(partition.key("archived"))
        if partitions:
            ids |= {
                match_id async for page in forgotten_ids(self._router, self._keys, self._archive) for match_id in page
            }
        return {match_id for match_id in ids if is_match_id(match_id)}

    async def listed(self, key: str) -> set[str]:
        return {*await self._pairs("ZSCAN", key)}

    async def mode_ladders(self) -> set[str]:
        """Found by their logs, since the lists of modes are among what is checked."""
        found = self._router.scan(self._keys.ladder("*.*").key("*log"))
        return {owner_of(key.decode()) async for page in found for key in page}

    async def ladder(self, name: str) -> StoredLadder | None:
        """None if results or bans came in while it was being read, or a season ended."""
        slot, archived = self._keys.ladder(name), ArchivedLadder(self._router, self._keys, self._archive, name)
        seasons = await Seasons.read(self._router, slot)
        # Read first, so that none of these matches was counted after the end of the log that is read.
        counted = await self._members(slot.key("counted")) | await archived.counted()
        entered = {
            one: set(map(int, own.split())) for one, own in (await self._pairs("HSCAN", slot.key("entered"))).items()
        }
        stored = [await self._season(seasons.slot(number), archived) for number in range(1, seasons.current + 1)]
        # Read after the seasons, which it must cover.
        pairs = await self._pairs("HSCAN", slot.key("last-archived"))
        last_archived = {one: tuple(map(int, own.split())) for one, own in pairs.items()}
        if None in stored or (await Seasons.read(self._router, slot)).revision != seasons.revision:
            return None
        return StoredLadder([*filter(None, stored)], seasons.resets, counted, entered, last_archived)

    async def _season(self, season: SeasonSlot, archived: ArchivedLadder) -> StoredSeason | None:
        key = season.key
        length = (await read_in_redis(self._router, season)).length
        banned, applied = await self._bans(season)
        players, factions, carried = [
            await self._pairs("HSCAN", key(one)) for one in ("standings", "factions", "carried")
        ]
        ratings = {player: -int(score) for player, score in (await self._pairs("ZSCAN", key("ratings"))).items()}
        if (await read_in_redis(self._router, season)).length != length or await self._bans(season) != (
            banned,
            applied,
        ):
            return None
        log: list[Result | Carry] = []
        for start in range(0, length, _PAGE):
            page = await read_entries(self._router, season, start, min(length - start, _PAGE), archived.entries)
            log += map(decode_result, page)
        if copy := await archived.whole.copy_of(season.number):
            return await _copied_season(copy, log, factions)
        brought = {player: int(points) for player, points in carried.items()}
        return StoredSeason(
            log, Ladder(decode_standings(players), decode_standings(factions), brought), ratings, banned
        )

    async def _bans(self, season: Slot) -> tuple[set[str], bytes | None]:
        key = season.key
        return {*await self._pairs("ZSCAN", key("banned"))}, await self._router.call(("GET", key("bans-applied")))

    async def wrong_among(self, listings: Sequence[Listing]) -> list[Listing]:
        scores = await self._router.call_all([("ZSCORE", listing.key, listing.match) for listing in listings])
        found = zip(listings, scores, strict=True)
        return [listing for listing, score in found if (score is None) != (listing.score is None)]

    async def repair(self, listings: Sequence[Listing]) -> None:
        await Lists(self._router, self._keys).store(listings)

    async def _members(self, key: str) -> set[str]:
        return {member.decode() async for page in self._scan("SSCAN", key) for member in page}

    async def _pairs(self, command: str, key: str) -> dict[str, bytes]:
        pages = self._scan(command, key)
        return {name.decode(): value async for page in pages for name, value in zip(page[::2], page[1::2], strict=True)}

    async def _scan(self, command: str, key: str) -> AsyncIterator[list[bytes]]:
        cursor = None
        while cursor != b"0":
            cursor, page = await self._router.call((command, key, cursor or b"0", "COUNT", _PAGE))
            yield page


async def _copied_season(copy: SeasonCopy, log: list[Result | Carry], factions: dict[str, bytes]) -> StoredSeason:
    rows = [row async for page in copy.pages() for row in page]
    ladder = ladder_of(rows)
    ladder.factions = decode_standings(factions)
    ratings = {player: own.rating for player, own in ladder.players.items()}
    first_with: dict[int, int] = {}
    in_order = enumerate(sorted(ratings, key=lambda player: (-ratings[player], player)))
    places = [(player, place, first_with.setdefault(ratings[player], place)) for place, player in in_order]
    return StoredSeason(log, ladder, ratings, set(), copy.id, places == [row[:3] for row in rows if row.standing])
