"""A ladder's seasons.

Each season has its own log, standings and ranking, under keys that have its number. So ending one moves nothing: it is
one write to the ladder's `seasons` hash, after which rate.lua refuses every change that was worked out before it. What
must outlive a season has no number: the counted matches, players' histories, and what fairness.py knows.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import msgspec

from turnkeep.engine.stored_types import SEASON
from turnkeep.ratings.schedules import Schedule
from turnkeep.redis import Argument, RedisRouter, Script, Slot
from turnkeep.refusals import Refused

CHANGE_SEASONS = Script("ratings/change_seasons")


class SeasonSlot(Slot):
    """One season's keys. The first season's have no number, since release 0.1 named them."""

    def __init__(self, ladder: Slot, number: int) -> None:
        self._base = ladder.key("" if number == 1 else f"season:{number}:")
        self.number = number


class EndedSeason(msgspec.Struct, frozen=True):
    season: int
    # None for the first, which has no start.
    started_ms: int | None
    ended_ms: int
    carry_percent: int


class Resets(NamedTuple):
    """For each ended season, the percentage of a rating's distance from START that went into the next."""

    percents: tuple[int, ...] = ()

    @property
    def current(self) -> int:
        return len(self.percents) + 1

    def carry(self, points: int, earned_in: int, into: int) -> int:
        """What is left of the points after each reset between two seasons. Rounds towards 0."""
        size = abs(points)
        for percent in self.percents[earned_in - 1 : into - 1]:
            size = size * percent // 100
        return size if points > 0 else -size


@dataclass(frozen=True)
class Seasons:
    """A ladder's `seasons` hash at one instant."""

    ladder: Slot
    # Grows with each end, each change of the schedule, each change to an ended season, and each move to the archive.
    revision: int
    resets: Resets
    schedule: Schedule | None
    # The latest end of a match that has moved from `counted` to the archive, or -1.
    forgotten_ms: int

    @classmethod
    async def read(cls, router: RedisRouter, ladder: Slot, *, durable: bool = True) -> Self:
        call = "HMGET", ladder.key("seasons"), "revision", "resets", "schedule", "forgotten_ms"
        revision, percents, schedule, forgotten_ms = await router.call(call, durable=durable)
        resets = Resets(tuple(map(int, (percents or b"").split())))
        return cls(ladder, int(revision or 0), resets, schedule_in(schedule), int(forgotten_ms or -1))

    @property
    def current(self) -> int:
        return self.resets.current

    def slot(self, number: int | None = None) -> SeasonSlot:
        """The current season's, unless another is given."""
        if number is not None and not 1 <= number <= self.current:
            raise Refused("unknown_season", f"There is no season {number}. This ladder is in season {self.current}.")
        return SeasonSlot(self.ladder, number or self.current)

    async def ended(self, router: RedisRouter, numbers: Sequence[int]) -> list[EndedSeason]:
        fields = [f"ended:{number}" for number in numbers]
        stored = await router.call(("HMGET", self.ladder.key("seasons"), *fields)) if fields else []
        return [msgspec.convert(SEASON.decode(season), EndedSeason) for season in stored]

    async def started_ms(self, router: RedisRouter) -> int | None:
        """Of the current season."""
        return (await self.ended(router, [self.current - 1]))[0].ended_ms if self.current > 1 else None

    async def end(
        self, router: RedisRouter, now_ms: int, carry_percent: int, schedule: Schedule | None, call_id: str | None
    ) -> EndedSeason | None:
        """Ends the current season, and leaves this schedule. None if the hash has changed since it was read."""
        ended = EndedSeason(self.current, await self.started_ms(router), now_ms, carry_percent)
        fields: dict[str, Argument] = {
            "resets": " ".join(map(str, (*self.resets.percents, carry_percent))),
            f"ended:{self.current}": _encoded(ended),
            "schedule": _encoded(schedule),
        }
        if call_id:
            fields[f"call:{call_id}"] = self.current
        return ended if await self._change(router, fields) else None

    async def ended_by(self, router: RedisRouter, call_id: str) -> int | None:
        number = await router.call(("HGET", self.ladder.key("seasons"), f"call:{call_id}"))
        return int(number) if number else None

    async def reschedule(self, router: RedisRouter, schedule: Schedule | None) -> bool:
        """False if the hash has changed since it was read."""
        return await self._change(router, {"schedule": _encoded(schedule)})

    async def _change(self, router: RedisRouter, fields: dict[str, Argument]) -> bool:
        words = (word for pair in fields.items() for word in pair)
        return bool(await router.call(CHANGE_SEASONS(self.ladder.guarded("seasons"), self.revision, *words)))


def schedule_in(stored: bytes | None) -> Schedule | None:
    return msgspec.convert(SEASON.decode(stored), Schedule) if stored else None


def _encoded(value: EndedSeason | Schedule | None) -> bytes:
    return SEASON.encode(msgspec.to_builtins(value)) if value else b""
