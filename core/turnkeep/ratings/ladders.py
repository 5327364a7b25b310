"""Reads a ladder, and records results on it.

The set of counted matches makes a result count once, and so in one season, however often it is delivered.
admin/ladder_archive.py says why that still holds when its old members have moved to the archive.

A mode's ladder has a slot of its own. It is added to the lists of modes before a result is stored, so that a crash
between the two leaves no ladder unlisted.
"""

import copy
import itertools
from collections import Counter
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any, NamedTuple

from msgspec.structs import replace

from turnkeep import limits
from turnkeep.engine.stored_types import RATED_RESULT, RATING_CHANGE
from turnkeep.ratings import bans
from turnkeep.ratings.backgrounds import background_writes, qualified_earlier, read_background, smallest_takings
from turnkeep.ratings.carry_over import ReadStandings, entered_seasons, points_brought
from turnkeep.ratings.draft import RESULTS_PER_WRITE, Draft, by_name, decode_standings
from turnkeep.ratings.elo import START, Ladder, Standing
from turnkeep.ratings.explanations import explanation, uncounted_notice
from turnkeep.ratings.modes import listings_of
from turnkeep.ratings.seasons import Seasons
from turnkeep.redis import Keys, RedisRouter, Script, Unavailable
from turnkeep.runtime.events import Adjustment, Result

READ_LADDER = Script("redis/clock", "ratings/read_ladder")

# A try fails only because another worker has written, so the ladder as a whole always makes progress.
TRIES_PER_WRITE = 5
_DAY_MS = 24 * 3600 * 1000

# Reads the results for a ladder that are in outboxes now.
ReadWaiting = Callable[[], Awaitable[Sequence[Result]]]


class Row(NamedTuple):
    rank: int
    player: str
    standing: Standing


class Page(NamedTuple):
    size: int
    rows: list[Row]


def ranked(standings: Mapping[str, Standing], offset: int, rank: int) -> list[Row]:
    """Takes a stretch of a ladder, with the offset and the rank of its first row."""
    rows: list[Row] = []
    for position, (player, standing) in enumerate(standings.items(), offset + 1):
        if rows and standing.rating != rows[-1].standing.rating:
            rank = position
        rows.append(Row(rank, player, standing))
    return rows


class LadderStore:
    """Knows only Redis. WholeLadder, in admin/season_copies.py, also reads the seasons that are archived."""

    def __init__(self, router: RedisRouter, keys: Keys, name: str) -> None:
        self._router = router
        self._keys = keys
        self._name = name
        self._slot = keys.ladder(name)

    async def seasons(self) -> Seasons:
        return await Seasons.read(self._router, self._slot)

    async def page(self, offset: int, limit: int, around: str = "", season: int | None = None) -> Page:
        """Banned players are left out, and take no rank. Without `season`, here and below, it is the current one."""
        slot = (await self.seasons()).slot(season)
        keys = tuple(map(slot.key, ("ratings", "standings", "bans-applied", "banned")))
        while True:
            newest = await bans.newest_change(self._router, self._keys)
            if not isinstance(reply := await self._router.call(READ_LADDER(keys, offset, limit, around, newest)), int):
                break
            await bans.catch_up(self._router, self._keys, slot, applied=reply)
        size, offset, rank, *flat = reply
        return Page(size, ranked(decode_standings(by_name(flat)), offset, rank))

    async def size(self) -> int:
        return (await self.page(0, 1)).size

    async def position_of(self, player: str, season: int | None = None) -> int | None:
        """The offset of their row, which ties can put far below their rank."""
        slot = (await self.seasons()).slot(season)
        position: int | None = await self._router.call(("ZRANK", slot.key("ratings"), player))
        return position

    async def players(self, offset: int, limit: int, season: int | None = None) -> list[str]:
        """In the ladder's order."""
        key = (await self.seasons()).slot(season).key("ratings")
        return [player.decode() for player in await self._router.call(("ZRANGE", key, offset, offset + limit - 1))]

    async def counted_among(self, match_ids: Sequence[str]) -> set[str]:
        """Those whose results have reached the ladder, and have not moved to the archive."""
        found = await self._router.call(("SMISMEMBER", self._slot.key("counted"), *match_ids))
        return {*itertools.compress(match_ids, found)}

    async def rating_of(self, player: str) -> int:
        return (await self.ratings_of([player]))[0]

    async def ratings_of(self, players: Sequence[str]) -> list[int]:
        return [standing.rating for standing in await self.standings_of(players)]

    async def standings_of(self, players: Sequence[str], season: int | None = None) -> list[Standing]:
        """Also of those who are banned, or have no result in the season and so only the rating that they bring."""
        router, seasons = self._router, await self.seasons()
        slot = seasons.slot(season)
        stored = await router.call(("HMGET", slot.key("standings"), *players))
        ladder = Ladder(decode_standings({player: own for player, own in zip(players, stored, strict=True) if own}))
        if absent := [player for player in players if player not in ladder.players]:
            entered = await entered_seasons(router, seasons, absent)
            ladder.carried = await points_brought(router, seasons, slot.number, entered, self._read_archived)
        return [ladder.standing_of(player) for player in players]

    @property
    def _read_archived(self) -> ReadStandings | None:
        return None

    async def past_seasons_of(self, player: str) -> list[int]:
        """The ended seasons in which the player has a standing, newest first."""
        seasons = await self.seasons()
        past = [
            one for one in (await entered_seasons(self._router, seasons, [player]))[player] if one < seasons.current
        ]
        found = await self._router.call_all([("HEXISTS", seasons.slot(one).key("standings"), player) for one in past])
        return [*itertools.compress(past, found)][::-1]

    async def factions(self, season: int | None = None) -> dict[str, Standing]:
        slot = (await self.seasons()).slot(season)
        return decode_standings(by_name(await self._router.call(("HGETALL", slot.key("factions")))))

    async def history(self, player: str, offset: int, limit: int) -> list[dict[str, Any]]:
        """Newest first."""
        points = await self._router.call(("LRANGE", self._slot.key(f"history:{player}"), offset, offset + limit - 1))
        return [RATING_CHANGE.decode(point) for point in points]

    async def rating_since(self, point: dict[str, Any], at_ms: int) -> int:
        """What the resets up to `at_ms` left of the rating at a point of a history."""
        seasons, earned_in = await self.seasons(), point.get("season", 1)
        ended = await seasons.ended(self._router, range(earned_in, seasons.current))
        into = earned_in + sum(season.ended_ms <= at_ms for season in ended)
        return START + seasons.resets.carry(point["rating"] - START, earned_in, into)

    async def uncounted(self, player: str, offset: int, limit: int) -> list[dict[str, Any]]:
        """The player's matches that did not count in full, newest first."""
        call = "ZRANGE", self._slot.key(f"uncounted:{player}"), offset, offset + limit - 1, "REV"
        items = map(RATING_CHANGE.decode, await self._router.call(call))
        return [item | {"detail": explanation(item["reason"], item["change"])} for item in items]

    async def record(
        self,
        results: Sequence[Result],
        per_pair_per_day: int | None,
        *,
        limits_gains: bool = False,
        read_waiting: ReadWaiting | None = None,
    ) -> None:
        """Raises Unavailable if other workers keep writing first. The caller then retries later.

        A result that may be a forgotten one counts only if `read_waiting` finds it.
        """
        players = {player for result in results for player in result.players}
        if listings := listings_of(self._keys, self._name, players):
            await self._router.call_all([("ZADD", key, 0, mode) for key, mode in listings])
        for start in range(0, len(results), RESULTS_PER_WRITE):
            for _ in range(TRIES_PER_WRITE):
                batch = results[start : start + RESULTS_PER_WRITE]
                draft = await Draft.read(self._router, self._slot, (one for each in batch for one in each.players))
                admitted = await self._admit(draft, batch, per_pair_per_day, read_waiting)
                if limits_gains and admitted:
                    await self._append_judged(draft, admitted)
                else:
                    for result in admitted:
                        draft.append(result)
                if await draft.store(self._router):
                    break
            else:
                raise Unavailable(f"other workers wrote to a ladder first, {TRIES_PER_WRITE} times in a row")

    async def _admit(
        self, draft: Draft, results: Sequence[Result], per_pair_per_day: int | None, read_waiting: ReadWaiting | None
    ) -> list[Result]:
        """Marks the results as counted, and returns those that are new and within the daily limit."""
        key = self._slot.key
        pair_keys = list({self._pair_key(result) for result in results}) if per_pair_per_day else []
        counted, *met = await self._router.call_all(
            [
                ("SMISMEMBER", key("counted"), *(result.match for result in results)),
                *(("GET", pair_key) for pair_key in pair_keys),
            ]
        )
        times_met = Counter({pair_key: int(times or 0) for pair_key, times in zip(pair_keys, met, strict=True)})
        fresh = {result.match: result for result, is_old in zip(results, counted, strict=True) if not is_old}
        if old := {result.match for result in fresh.values() if result.at_ms <= draft.seasons.forgotten_ms}:
            for match_id in old.difference(result.match for result in (await read_waiting() if read_waiting else ())):
                del fresh[match_id]
        admitted = []
        for result in fresh.values():
            draft.writes.append(("SADD", key("counted"), result.match))
            if per_pair_per_day:
                pair_key = self._pair_key(result)
                if times_met[pair_key] >= per_pair_per_day:
                    if RATED_RESULT.in_use > 1:
                        draft.writes.append(("ZADD", key("unlogged"), result.at_ms, result.match))
                        for seat in range(len(result.players)):
                            self._explain(draft, result, Adjustment(seat, 0, "daily_limit"))
                    continue
                times_met[pair_key] += 1
                draft.writes.append(("SET", pair_key, times_met[pair_key], "PX", 2 * _DAY_MS))
            admitted.append(result)
        return admitted

    async def _append_judged(self, draft: Draft, results: Sequence[Result]) -> None:
        stored = await read_background(self._router, draft.seasons, results)
        background = copy.deepcopy(stored)
        standings = {player: draft.ladder.standing_of(player) for player in draft.entered}
        background.qualified_ms |= await qualified_earlier(self._router, draft.seasons, stored, standings)
        for result in results:
            adjusted = background.judge(result, {one: draft.ladder.standing_of(one) for one in result.players})
            draft.append(replace(result, adjusted=adjusted))
            for adjustment in adjusted:
                self._explain(draft, result, adjustment)
        draft.writes += background_writes(draft.seasons, stored, background)
        draft.writes += await smallest_takings(self._router, draft.seasons, stored, background)

    def _explain(self, draft: Draft, result: Result, adjustment: Adjustment) -> None:
        player = result.players[adjustment.seat]
        key = self._slot.key(f"uncounted:{player}")
        item = {"match": result.match, "at_ms": result.at_ms, "change": adjustment.change, "reason": adjustment.reason}
        draft.writes += [
            ("ZADD", key, result.at_ms, RATING_CHANGE.encode(item)),
            ("ZREMRANGEBYRANK", key, 0, -limits.KEPT_UNCOUNTED - 1),
        ]
        draft.notify(player, uncounted_notice(self._name, result, adjustment))

    def _pair_key(self, result: Result) -> str:
        return self._slot.key(f"met:{meeting_of(result)}")


def meeting_of(result: Result) -> str:
    """What the daily limit counts by: the UTC day and the players, in whatever seats and teams."""
    return f"{result.at_ms // _DAY_MS}:{'-'.join(sorted(result.players))}"
