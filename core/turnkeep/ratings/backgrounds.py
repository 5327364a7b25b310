"""Reads and writes the part of a ladder's Background that some results need.

It outlives seasons. But the points taken from an opponent are stored with their season, and shrink at each reset as the
rating that they gave does. So rivals start afresh after a full reset, and a soft one
does not let a ring keep its gains and repeat them.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from turnkeep import limits
from turnkeep.engine.stored_types import RATING_CHANGE
from turnkeep.ratings.draft import by_name
from turnkeep.ratings.elo import Standing
from turnkeep.ratings.fairness import Background, sources_of
from turnkeep.ratings.seasons import Seasons
from turnkeep.redis import Call, RedisRouter
from turnkeep.runtime.events import Result

_PER_COMMAND = 1000


async def read_background(router: RedisRouter, seasons: Seasons, results: Sequence[Result]) -> Background:
    ladder = seasons.ladder
    sources: defaultdict[str, list[str]] = defaultdict(list)
    for player, source in {pair for result in results for pair in sources_of(result)}:
        sources[player].append(source)
    qualified, beaten, *taken = await router.call_all(
        [
            ("HMGET", ladder.key("established"), *sources),
            ("HMGET", ladder.key("beaten"), *sources),
            *(("HMGET", ladder.key(f"taken:{player}"), *own) for player, own in sources.items()),
        ],
        durable=False,
    )
    return Background(
        {player: int(at_ms) for player, at_ms in zip(sources, qualified, strict=True) if at_ms},
        {player: tuple(ids.decode().split()) for player, ids in zip(sources, beaten, strict=True) if ids},
        {
            (player, source): _points_left(seasons, points)
            for (player, own), found in zip(sources.items(), taken, strict=True)
            for source, points in zip(own, found, strict=True)
            if points
        },
    )


async def qualified_earlier(
    router: RedisRouter, seasons: Seasons, background: Background, standings: Mapping[str, Standing]
) -> dict[str, int]:
    """For players whose matches were not judged: under release 0.1, or with the rate limits off.

    And for those whose matches are spread over seasons, since a standing counts only one season's.
    """
    enough = limits.ESTABLISHED_MATCHES
    candidates = [one for one, own in standings.items() if own.matches >= enough or seasons.current > 1]
    players = [one for one in candidates if one not in background.qualified_ms]
    points = await router.call_all(
        [("LINDEX", seasons.ladder.key(f"history:{one}"), -enough) for one in players], durable=False
    )
    return {one: RATING_CHANGE.decode(point)["at_ms"] for one, point in zip(players, points, strict=True) if point}


def background_writes(seasons: Seasons, old: Background, new: Background) -> Iterator[Call]:
    ladder = seasons.ladder
    for player, at_ms in new.qualified_ms.items() - old.qualified_ms.items():
        yield "HSET", ladder.key("established"), player, at_ms
    for player, opponents in new.beaten.items() - old.beaten.items():
        yield "HSET", ladder.key("beaten"), player, " ".join(opponents)
    for (player, source), points in new.taken.items():
        if points != old.taken.get((player, source), 0):
            key = ladder.key(f"taken:{player}")
            value = f"{points} {seasons.current}" if seasons.current > 1 else points
            yield ("HSET", key, source, value) if points else ("HDEL", key, source)


async def smallest_takings(router: RedisRouter, seasons: Seasons, old: Background, new: Background) -> list[Call]:
    """The writes that cut a record of points taken, if it is full, to the half with the most points.

    Half at once, since two accomplices could otherwise push each other out after every game.
    """
    changed = {source for source, points in new.taken.items() if points != old.taken.get(source, 0)}
    keys = {player: seasons.ladder.key(f"taken:{player}") for player, _ in changed}
    sizes = await router.call_all([("HLEN", key) for key in keys.values()], durable=False)
    full = [player for player, size in zip(keys, sizes, strict=True) if size >= limits.KEPT_OPPONENTS]
    writes: list[Call] = []
    records = await router.call_all([("HGETALL", keys[player]) for player in full], durable=False)
    for player, flat in zip(full, records, strict=True):
        points = {source: _points_left(seasons, stored) for source, stored in by_name(flat).items()}
        smallest = sorted(points, key=points.__getitem__)[: -(limits.KEPT_OPPONENTS // 2)]
        dropped = [source for source in smallest if (player, source) not in changed]
        writes += (
            ("HDEL", keys[player], *dropped[at : at + _PER_COMMAND]) for at in range(0, len(dropped), _PER_COMMAND)
        )
    return writes


def _points_left(seasons: Seasons, stored: bytes) -> int:
    points, _, season = stored.partition(b" ")
    return seasons.resets.carry(int(points), int(season or 1), seasons.current)
