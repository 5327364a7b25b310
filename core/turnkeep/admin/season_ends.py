"""Ends ladders' seasons, on a call or on a schedule, and tells webhook receivers.

An end first waits for the results that are on their way to the ladder, so a match that is over by then counts in the
season in which it was played. A scheduled end is also made before any later result is rated.
Every step can be repeated, and any number of processes may take it at once.
"""

import asyncio
import hashlib
import time
from collections.abc import Awaitable, Callable, Sequence
from functools import partial

from turnkeep import limits
from turnkeep.admin.ladder_archive import list_ladder
from turnkeep.engine.stored_types import RATED_RESULT, SEASON
from turnkeep.jobs.webhook_events import Announcement, WebhookEvents
from turnkeep.ratings.ladders import LadderStore
from turnkeep.ratings.log import results_in_outboxes
from turnkeep.ratings.modes import split_ladder
from turnkeep.ratings.schedules import Schedule
from turnkeep.ratings.seasons import EndedSeason, Seasons, schedule_in
from turnkeep.redis import RedisRouter, Unavailable
from turnkeep.refusals import Refused
from turnkeep.runtime.deployment import Deployment
from turnkeep.runtime.events import Result

_TRIES = 20
_POLL_S = 0.02
_MATCHES_PER_READ = 500

# Returns once these results are on the ladder.
_Settle = Callable[[Sequence[Result]], Awaitable[None]]


class SeasonEnds:
    def __init__(self, router: RedisRouter, deployment: Deployment) -> None:
        self._router = router
        self._deployment = deployment
        self._keys = deployment.keys
        self._listed = deployment.keys.cluster.key("season-ladders")
        self._webhooks = WebhookEvents(router, deployment)

    async def end(
        self, ladder: str, carry_percent: int, season: int | None = None, idempotency_key: str | None = None
    ) -> EndedSeason:
        """If the key has been used, or `season` has ended, it ends nothing and gives the earlier answer."""
        call_id = idempotency_key and hashlib.blake2b(idempotency_key.encode(), digest_size=16).hexdigest()
        for _ in range(_TRIES):
            seasons = await self._read(ladder)
            earlier = await seasons.ended_by(self._router, call_id) if call_id else None
            if earlier or seasons.slot(season).number < seasons.current:
                return await self._repeated(ladder, earlier, season, carry_percent)
            await self._prepare(ladder, seasons)
            await self._wait_for(ladder, await self._in_outboxes(ladder))
            now_ms = self._deployment.now_ms()
            if ended := await seasons.end(self._router, now_ms, carry_percent, seasons.schedule, call_id):
                return ended
        raise Unavailable(f"others changed a ladder's seasons first, {_TRIES} times")

    async def schedule(self, ladder: str, schedule: Schedule | None) -> None:
        if schedule:
            await self._list(ladder)
        for _ in range(_TRIES):
            seasons = await self._read(ladder)
            if seasons.schedule == schedule or await seasons.reschedule(self._router, schedule):
                return
        raise Unavailable(f"others changed a ladder's seasons first, {_TRIES} times")

    async def due(self) -> list[str]:
        """The ladders whose season is due to end, or has ended unannounced."""
        ladders = sorted(name.decode() for name in await self._router.call(("SMEMBERS", self._listed), durable=False))
        reads = [("HMGET", self._keys.ladder(one).key("seasons"), "schedule", "resets", "announced") for one in ladders]
        found = zip(ladders, await self._router.call_all(reads, durable=False), strict=True)
        return [
            ladder
            for ladder, (schedule, resets, announced) in found
            if self._is_due(schedule_in(schedule)) or len((resets or b"").split()) > int(announced or 0)
        ]

    async def end_if_due(self, ladder: str) -> None:
        seasons = await self._read(ladder)
        if (schedule := seasons.schedule) and self._is_due(schedule):
            await self._end_as_scheduled(ladder, seasons, schedule, partial(self._wait_for, ladder))

    async def end_before(self, ladder: str, at_ms: int, record: _Settle) -> None:
        """For whoever is about to rate a match that ended then. It cannot wait for itself, so it gives `record`."""
        for _ in range(_TRIES):
            seasons = await Seasons.read(self._router, self._keys.ladder(ladder), durable=False)
            if not (schedule := seasons.schedule) or at_ms < schedule.ends_ms:
                return
            try:
                await self._end_as_scheduled(ladder, seasons, schedule, record)
            except Refused as refusal:
                if refusal.code != "too_many_seasons":
                    raise
                return
        raise Unavailable(f"others changed a ladder's seasons first, {_TRIES} times")

    async def announce(self, ladder: str) -> None:
        """The leaders are stored before they are sent, so that a repeat has the same body, and so the same id."""
        router, seasons = self._router, await self._read(ladder)
        key, store = seasons.ladder.key("seasons"), LadderStore(router, self._keys, ladder)
        announced = int(await router.call(("HGET", key, "announced")) or 0)
        for ended in await seasons.ended(router, range(announced + 1, seasons.current)):
            page, field = await store.page(0, limits.SEASON_LEADERS, season=ended.season), f"leaders:{ended.season}"
            leaders = [{"rank": row.rank, "player": row.player, "rating": row.standing.rating} for row in page.rows]
            await router.call(("HSETNX", key, field, SEASON.encode({"size": page.size, "leaders": leaders})))
            about = {"ladder": ladder, "game": split_ladder(ladder)[0], "season": ended.season}
            terms = {"started_ms": ended.started_ms, "at_ms": ended.ended_ms, "carry_percent": ended.carry_percent}
            standings = SEASON.decode(await router.call(("HGET", key, field)))
            await self._webhooks.post([Announcement("season.ended", about | terms | standings)])
            await router.call(("HSET", key, "announced", ended.season))

    async def _read(self, ladder: str) -> Seasons:
        return await Seasons.read(self._router, self._keys.ladder(ladder))

    def _is_due(self, schedule: Schedule | None) -> bool:
        return schedule is not None and schedule.ends_ms <= self._deployment.now_ms()

    async def _repeated(self, ladder: str, by_key: int | None, season: int | None, carry_percent: int) -> EndedSeason:
        (ended,) = await (await self._read(ladder)).ended(self._router, [by_key or season or 0])
        if ended.carry_percent != carry_percent or season not in (None, ended.season):
            raise Refused(
                "id_reused" if by_key else "season_ended",
                f"{'This key has ended season' if by_key else 'It is too late to end season'} {ended.season}, "
                f"which carried {ended.carry_percent}% over.",
            )
        return ended

    async def _end_as_scheduled(self, ladder: str, seasons: Seasons, schedule: Schedule, settle: _Settle) -> None:
        await self._prepare(ladder, seasons)
        # A call may have ended a season since this end was due.
        ends_ms = max(schedule.ends_ms, await seasons.started_ms(self._router) or 0)
        await settle([result for result in await self._in_outboxes(ladder) if result.at_ms < ends_ms])
        following = schedule.after(max(ends_ms, self._deployment.now_ms()))
        await seasons.end(self._router, ends_ms, schedule.carry_percent, following, None)

    async def _prepare(self, ladder: str, seasons: Seasons) -> None:
        if seasons.current >= limits.SEASONS_PER_LADDER:
            raise Refused("too_many_seasons", f"A ladder has at most {limits.SEASONS_PER_LADDER:,} seasons.")
        await self._list(ladder)

    async def _list(self, ladder: str) -> None:
        """Before the ladder's own slot changes, so that a crash between the two hides nothing from the workers."""
        # A worker of release 0.1 would go on rating in the first season.
        RATED_RESULT.require(2)
        is_listed, count = await self._router.call_all([("SISMEMBER", self._listed, ladder), ("SCARD", self._listed)])
        if not is_listed and count >= limits.LADDERS_WITH_SEASONS:
            raise Refused("too_many_seasons", f"At most {limits.LADDERS_WITH_SEASONS:,} ladders can have seasons.")
        await self._router.call(("SADD", self._listed, ladder))
        await list_ladder(self._router, self._keys, ladder)

    async def _wait_for(self, ladder: str, results: Sequence[Result]) -> None:
        waiting, counted = [result.match for result in results], self._keys.ladder(ladder).key("counted")
        until_s = time.monotonic() + limits.SEASON_END_WAIT_MS / 1000
        while batch := waiting[:_MATCHES_PER_READ]:
            if all(await self._router.call(("SMISMEMBER", counted, *batch))):
                del waiting[: len(batch)]
            elif time.monotonic() < until_s:
                await asyncio.sleep(_POLL_S)
            else:
                detail = "The season cannot end yet: workers have not rated all of its finished matches."
                raise Refused("unavailable", detail, retry_after_ms=1000)

    async def _in_outboxes(self, ladder: str) -> list[Result]:
        return await results_in_outboxes(self._router, self._deployment.partitions, ladder)
