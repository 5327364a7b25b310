"""One atomic change to a ladder: rate.lua.

Ratings depend on the order of results, so a ladder keeps its own log, which any process may append to. It reads the
standings that some results affect, computes the new ones, and stores them only if the log has not grown meanwhile.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import msgspec

from turnkeep import limits
from turnkeep.engine.stored_types import NOTICE, RATED_RESULT, RATING_CHANGE, STANDING, unknown_fields
from turnkeep.ratings.carry_over import Entered, entered_seasons, entering, points_brought
from turnkeep.ratings.elo import Carry, Ladder, Standing
from turnkeep.ratings.log import LogPart, read_in_redis
from turnkeep.ratings.seasons import Seasons, SeasonSlot
from turnkeep.redis import Call, RedisRouter, Script, Slot
from turnkeep.runtime.events import Result

RATE = Script("ratings/rate")

# A write takes about ten round trips whatever its size, so this sets a ladder's top rate. It is reached only in a
# backlog, and rate.lua then blocks Redis for some milliseconds.
RESULTS_PER_WRITE = 100


@dataclass
class Draft:
    seasons: Seasons
    season: SeasonSlot
    log: LogPart
    ladder: Ladder
    entered: Entered
    _stored: dict[str, bytes]
    writes: list[Call] = field(default_factory=list)

    @classmethod
    async def read(cls, router: RedisRouter, slot: Slot, players: Iterable[str], number: int | None = None) -> Self:
        """Whatever else the change depends on must be read after this, so that rate.lua notices a write between."""
        players = list(set(players))
        seasons = await Seasons.read(router, slot, durable=False)
        season = seasons.slot(number)
        log = await read_in_redis(router, season, durable=False)
        standings, factions = await router.call_all(
            [("HMGET", season.key("standings"), *players), ("HGETALL", season.key("factions"))], durable=False
        )
        known = {player: standing for player, standing in zip(players, standings, strict=True) if standing}
        entered = await entered_seasons(router, seasons, players)
        carried = await points_brought(router, seasons, season.number, entered)
        ladder = Ladder(decode_standings(known), decode_standings(by_name(factions)), carried)
        return cls(seasons, season, log, ladder, entered, known | by_name(factions))

    @property
    def has_ended(self) -> bool:
        return self.season.number < self.seasons.current

    def append(self, result: Result) -> list[int]:
        """Adds a result or its voiding to the log, and returns how far each seat's rating moved."""
        self._enter(result.players)
        key, moved = self.season.key, self.ladder.count(result)
        self._log(result)
        when = {"at_ms": result.refund.at_ms, "voided": True} if result.refund else {"at_ms": result.at_ms}
        for seat in result.counted_seats:
            self._note_change(result.players[seat], {"match": result.match, **when}, moved[seat])
        for faction in self.ladder.factions.keys() & result.factions:
            encoded = encode_standing(self.ladder.factions[faction], self._stored.get(faction))
            self.writes.append(("HSET", key("factions"), faction, encoded))
        return moved

    def correct_carry(self, player: str, points: int, match: str, at_ms: int) -> None:
        """For a player who has entered this season, after the match was voided in an earlier one."""
        self.ladder.carry(entry := Carry({player: points}))
        self._log(entry)
        key, total = self.season.key("carried"), self.ladder.carried.get(player)
        self.writes.append(("HSET", key, player, total) if total else ("HDEL", key, player))
        self._note_change(player, {"match": match, "at_ms": at_ms, "voided": True}, points)

    def notify(self, player: str, notice: dict[str, Any]) -> None:
        """An inbox is in another slot, so the notice is stored with the change, and sent afterwards."""
        untold = self.seasons.ladder.key("untold")
        self.writes.append(("SADD", untold, NOTICE.encode({"player": player, "notice": notice})))

    async def store(self, router: RedisRouter) -> bool:
        """False if another process wrote first."""
        season, seasons = self.season, self.seasons.ladder.key("seasons")
        keys = *season.guarded("log"), season.key("ratings"), season.key("banned"), seasons
        # Drafts of later seasons may have read what this one changes.
        writes = [*self.writes, ("HINCRBY", seasons, "revision", 1)] if self.has_ended else self.writes
        words = [word for write in writes for word in (len(write), *write)]
        length = self.log.length - self.log.archived
        return not self.writes or bool(await router.call(RATE(keys, length, self.seasons.revision, *words)))

    def _log(self, entry: Result | Carry) -> None:
        self.writes.append(("RPUSH", self.season.key("log"), RATED_RESULT.encode(msgspec.to_builtins(entry))))

    def _enter(self, players: Sequence[str]) -> None:
        new = [player for player in players if self.season.number not in self.entered[player]]
        for player in new:
            self.entered[player].append(self.season.number)
            self.writes.append(entering(self.seasons.ladder, player, self.entered[player]))
        if brought := {player: self.ladder.carried[player] for player in new if player in self.ladder.carried}:
            self._log(Carry(brought))
            self.writes += (("HSET", self.season.key("carried"), *pair) for pair in brought.items())

    def _note_change(self, player: str, cause: dict[str, Any], change: int) -> None:
        key = self.season.key
        if standing := self.ladder.players.get(player):
            self.writes += [
                ("ZADD", key("ratings"), -standing.rating, player),
                ("HSET", key("standings"), player, encode_standing(standing, self._stored.get(player))),
            ]
        else:
            self.writes += ("ZREM", key("ratings"), player), ("HDEL", key("standings"), player)
        # A history follows the rating that the player had at each time, which a change to an ended season is not.
        if not self.has_ended:
            point = cause | {"rating": self.ladder.standing_of(player).rating, "change": change}
            if self.season.number > 1:
                point["season"] = self.season.number
            history = self.seasons.ladder.key(f"history:{player}")
            self.writes += (
                ("LPUSH", history, RATING_CHANGE.encode(point)),
                ("LTRIM", history, 0, limits.KEPT_RATINGS - 1),
            )


def encode_standing(standing: Standing, replaces: bytes | None = None) -> bytes:
    unknown = unknown_fields(STANDING.decode(replaces), Standing) if replaces else {}
    return STANDING.encode(msgspec.to_builtins(standing) | unknown)


def decode_result(stored: bytes) -> Result | Carry:
    fields = RATED_RESULT.decode(stored)
    return msgspec.convert(fields, Carry) if "carried" in fields else msgspec.convert(fields, Result)


def decode_standings(stored: Mapping[str, bytes]) -> dict[str, Standing]:
    return {name: msgspec.convert(STANDING.decode(standing), Standing) for name, standing in stored.items()}


def by_name(flat: list[bytes]) -> dict[str, bytes]:
    return dict(zip(map(bytes.decode, flat[::2]), flat[1::2], strict=True))
