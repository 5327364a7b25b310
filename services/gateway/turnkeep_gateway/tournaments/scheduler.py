"""Creates recurring tournaments. Every gateway does, and turnkeep/tournaments/series.py says why that is safe."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass

import orjson
import structlog
from msgspec.structs import replace

from turnkeep import limits
from turnkeep.game.record import SERVER
from turnkeep.redis import RedisErrorLog, Unavailable
from turnkeep.refusals import Refused
from turnkeep.tournaments.series import Series, SeriesStore
from turnkeep.tournaments.terms import Request
from turnkeep_gateway.http.problems import as_refusal
from turnkeep_gateway.tournaments.organising import Organising

log = structlog.get_logger()

_POLL_S = 1
_RETRY_MS = 2000


@dataclass(eq=False)
class Scheduler:
    store: SeriesStore
    organising: Organising
    now_ms: Callable[[], int]

    async def run(self) -> None:
        errors = RedisErrorLog("creating recurring tournaments")
        while True:
            await asyncio.sleep(_POLL_S)
            with errors.attempt():
                for name in await self.store.due(self.now_ms()):
                    try:
                        await self.catch_up(name)
                    except Unavailable:
                        raise
                    except Exception as error:
                        # This logs it. A series that cannot be read must not stop the others, or the gateway.
                        as_refusal(error)

    async def catch_up(self, name: str) -> None:
        while (old := await self.store.find(name)) and (due_ms := old.series.due_ms) is not None:
            if due_ms > self.now_ms():
                return
            try:
                new = await self._advanced(old.series)
            except Refused as refusal:
                if refusal.detail != old.series.error:
                    log.warning("a recurring tournament cannot be created", series=name, why=refusal.detail)
                new = replace(old.series, error=refusal.detail, retry_ms=self.now_ms() + _RETRY_MS)
            await self.store.swap(name, old, new)

    async def _advanced(self, series: Series) -> Series:
        try:
            chosen = await self.organising.service.ids.for_key(series.next_id)
        except Refused as refusal:
            if refusal.code != "id_reused":
                raise
            return replace(series, next=series.next + 1, last_created=series.next_id, error=None, retry_ms=0)
        schedule, now_ms = series.schedule, self.now_ms()
        if await self.organising.service.store.find(chosen.id) is None:
            # Of those whose start has passed, only the last is still held, or an outage would end in a pile of them.
            if (last := schedule.last_by(now_ms)) > series.next:
                return replace(series, next=last, missed=series.missed + last - series.next)
            if (starts_ms := schedule.start_of(series.next)) <= now_ms:
                starts_ms = now_ms + min(schedule.opens_s, limits.LATE_OCCURRENCE_OPENS_S) * 1000
            request = Request.model_validate_json(orjson.dumps(series.request | {"starts_ms": starts_ms}))
            try:
                await self.organising.create(chosen, SERVER, request, series.name)
            except Refused as refusal:
                # Another gateway has just created it, with another late start.
                if refusal.code != "id_reused":
                    raise
        return replace(series, next=series.next + 1, last_created=chosen.id, error=None, retry_ms=0)
