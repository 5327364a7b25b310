"""Says why a match in a player's list is not among their wins, losses and draws."""

from collections import defaultdict
from collections.abc import Sequence

from turnkeep import limits
from turnkeep.admin.ladder_archive import ArchivedLadder
from turnkeep.matches.archive import Archive
from turnkeep.ratings.ladders import LadderStore
from turnkeep.redis import Keys, RedisRouter
from turnkeep_gateway.matches.reading import Reading


async def marks_of(
    router: RedisRouter, keys: Keys, archive: Archive | None, player_id: str, readings: Sequence[Reading]
) -> dict[str, str]:
    """By match. The ladder is asked, since a game can decide at its end that a match is unrated."""
    marks = {reading.match_id: "Unrated" for reading in readings if not reading.record.is_rated}
    decided: defaultdict[str, list[str]] = defaultdict(list)
    for reading in readings:
        if reading.record.places and reading.match_id not in marks:
            decided[reading.record.ladder].append(reading.match_id)
    for ladder, match_ids in decided.items():
        marks |= await _marks_on(
            LadderStore(router, keys, ladder), ArchivedLadder(router, keys, archive, ladder), player_id, match_ids
        )
    return marks


async def _marks_on(
    store: LadderStore, archived: ArchivedLadder, player_id: str, match_ids: list[str]
) -> dict[str, str]:
    marks, current = {}, (await store.seasons()).current
    for point in reversed(await store.history(player_id, 0, limits.KEPT_RATINGS)):
        if "voided" in point:
            marks[point["match"]] = "Voided"
        elif (season := point.get("season", 1)) != current:
            marks[point["match"]] = f"Season {season}"
    for item in await store.uncounted(player_id, 0, limits.KEPT_UNCOUNTED):
        if not item["change"]:
            marks.setdefault(item["match"], "Not counted")
    others = set(match_ids) - await store.counted_among(match_ids)
    return marks | dict.fromkeys(others - await archived.counted_among([*others]), "Unrated")
