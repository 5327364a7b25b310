"""The points that players bring into a season.

A reset is applied to one player at a time. Until their first result in a season, their rating is worked out from the
last season that they entered. With that result they enter the new one, and its log records what they brought.
"""

from collections.abc import Awaitable, Callable, Mapping, Sequence

from turnkeep.ratings.elo import START, Ladder
from turnkeep.ratings.seasons import Seasons
from turnkeep.redis import Argument, Call, RedisRouter, Script, Slot

READ_POINTS = Script("ratings/read_points")

# Reads some players' part of a season from the archive. None if the season is not there.
ReadStandings = Callable[[int, Sequence[str]], Awaitable[Ladder | None]]
# By player, the seasons that they have entered, oldest first. Everybody is in the first, and that is not stored.
Entered = Mapping[str, list[int]]


async def entered_seasons(router: RedisRouter, seasons: Seasons, players: Sequence[str]) -> Entered:
    if seasons.current == 1:
        return {player: [1] for player in players}
    stored = await router.call(("HMGET", seasons.ladder.key("entered"), *players), durable=False)
    return {player: [1, *map(int, (own or b"").split())] for player, own in zip(players, stored, strict=True)}


def entering(ladder: Slot, player: str, entered: Sequence[int]) -> Call:
    return "HSET", ladder.key("entered"), player, " ".join(map(str, entered[1:]))


async def points_due(
    router: RedisRouter, seasons: Seasons, into: int, entered: Entered, read_archived: ReadStandings | None = None
) -> dict[str, int]:
    """What each of these players brings into a season, going by the earlier ones as they stand now.

    What they bring into the current season never needs `read_archived`. Without it, those who do are left out.
    """
    if into == 1 or not seasons.resets.percents[into - 2] or not entered:
        return dict.fromkeys(entered, 0)
    last = {player: max(number for number in own if number < into) for player, own in entered.items()}
    words: list[Argument] = []
    for player, number in last.items():
        key = seasons.slot(number).key
        words += player, number, seasons.ladder.key(f"copy:{number}"), key("standings"), key("carried")
    stored = await router.call(READ_POINTS(seasons.ladder.guarded("last-archived"), START, *words))
    final = {player: points for player, points in zip(last, stored, strict=True) if points is not None}
    if read_archived:
        for number in {number for player, number in last.items() if player not in final}:
            players = [player for player in last if last[player] == number and player not in final]
            if (ladder := await read_archived(number, players)) is None:
                # It has just come back to Redis.
                return await points_due(router, seasons, into, entered, read_archived)
            final |= {player: ladder.standing_of(player).rating - START for player in players}
    return {player: seasons.resets.carry(points, last[player], into) for player, points in final.items()}


async def points_brought(
    router: RedisRouter, seasons: Seasons, into: int, entered: Entered, read_archived: ReadStandings | None = None
) -> dict[str, int]:
    """As recorded for those who have entered the season, and as due for the others. Zeros are left out."""
    if into == 1 or not entered:
        return {}
    stored = await router.call(("HMGET", seasons.slot(into).key("carried"), *entered))
    brought = {player: int(points or 0) for player, points in zip(entered, stored, strict=True)}
    absent = {player: own for player, own in entered.items() if into not in own}
    brought |= await points_due(router, seasons, into, absent, read_archived)
    return {player: points for player, points in brought.items() if points}
