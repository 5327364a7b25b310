"""Takes back one player's results on a ladder.

Each is undone for all who played in it, by a new entry in the log that holds the refunds. No other match is rated
again, so nobody else's rating moves. The log does not store how far a result moved anyone, so it is replayed for that.

A result is undone in the season in which it counted. Later seasons then correct what its players brought into them.
"""

import itertools
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Protocol

from msgspec.structs import replace

from turnkeep.ratings.carry_over import entered_seasons, points_due
from turnkeep.ratings.draft import Draft, decode_result
from turnkeep.ratings.elo import Carry, Ladder, Standing
from turnkeep.ratings.explanations import voided_notice
from turnkeep.ratings.log import read_entries
from turnkeep.ratings.queue import pause_rating
from turnkeep.ratings.seasons import Seasons
from turnkeep.redis import Keys, RedisRouter, Slot, Unavailable
from turnkeep.runtime.events import Refund, Result

# Small, so that a gateway goes on serving between two pages.
_PAGE = 200
_LOST_RACES = 100
# Each write sends its players a notice, so these are fewer and larger than a worker's.
_PER_WRITE = 100


class Archived(Protocol):
    """What the archive has of a ladder."""

    async def entries(self, season: int, numbers: range) -> list[bytes]: ...

    async def standings(self, season: int, players: Sequence[str]) -> Ladder | None: ...

    async def restore(self, season: int) -> bool:
        """Brings a season's standings back to Redis. False if they are there."""


async def void_on_ladder(
    router: RedisRouter, keys: Keys, name: str, player: str, now_ms: int, archived: Archived
) -> int:
    """Returns how many results it voided. A repeat, also after an interruption, does only what is left."""
    slot, voided, number = keys.ladder(name), 0, 1
    # Those who played in the seasons so far, each with the last such match.
    affected: dict[str, str] = {}
    # Read at each step, since a season may end meanwhile.
    while number <= (seasons := await Seasons.read(router, slot)).current:
        players = list(affected)
        for start in range(0, len(players), _PER_WRITE):
            some = {one: affected[one] for one in players[start : start + _PER_WRITE]}
            await _correct_carries(router, slot, number, some, now_ms, archived)
        if number in (await entered_seasons(router, seasons, [player]))[player]:
            count, played = await _void_in_season(router, seasons, number, name, player, now_ms, archived)
            voided += count
            affected |= played
        number += 1
    return voided


async def _void_in_season(
    router: RedisRouter, seasons: Seasons, number: int, name: str, player: str, now_ms: int, archived: Archived
) -> tuple[int, dict[str, str]]:
    """Returns how many it voided, and all who played in the player's matches, each with the last of them."""
    replayed = Ladder()
    due: dict[str, Result] = {}
    played: dict[str, str] = {}
    length = voided = lost_races = 0
    while lost_races < _LOST_RACES:
        page = await read_entries(router, seasons.slot(number), length, _PAGE, archived.entries)
        length += len(page)
        for entry in map(decode_result, page):
            if isinstance(entry, Carry):
                replayed.carry(entry)
            elif player in entry.players and not entry.refund:
                due[entry.match] = _count_and_reverse(replayed, entry, now_ms)
                played |= dict.fromkeys(entry.players, entry.match)
            else:
                replayed.count(entry)
                due.pop(entry.match, None)
        if len(page) == _PAGE:
            continue
        if not (batch := list(itertools.islice(due.values(), _PER_WRITE))):
            return voided, played
        draft = await Draft.read(router, seasons.ladder, (one for each in batch for one in each.players), number)
        if draft.has_ended and await archived.restore(number):
            continue
        _append_all(draft, name, batch, now_ms)
        if draft.log.length == length and await draft.store(router):
            voided += len(batch)
        else:
            lost_races += 1
            await pause_rating(router, seasons.ladder)
    raise Unavailable(f"workers wrote to a ladder first, {_LOST_RACES} times")


async def _correct_carries(
    router: RedisRouter, slot: Slot, number: int, matches: dict[str, str], now_ms: int, archived: Archived
) -> None:
    """Those who have not entered the season need nothing, since what they bring is still to be worked out."""
    for _ in range(_LOST_RACES):
        draft = await Draft.read(router, slot, matches, number)
        entered = {player: own for player, own in draft.entered.items() if number in own}
        due = await points_due(router, draft.seasons, number, entered, archived.standings)
        copied = await archived.standings(number, [*entered]) if draft.has_ended and entered else None
        carried = (copied or draft.ladder).carried
        changes = {player: change for player, points in due.items() if (change := points - carried.get(player, 0))}
        if changes and copied:
            await archived.restore(number)
            continue
        for player, change in changes.items():
            draft.correct_carry(player, change, matches[player], now_ms)
        # With no write, rate.lua would not notice that the season was moving while it was read.
        is_unchanged = changes or (await Seasons.read(router, slot)).revision == draft.seasons.revision
        if is_unchanged and await draft.store(router):
            return
        await pause_rating(router, slot)
    raise Unavailable(f"workers wrote to a ladder first, {_LOST_RACES} times")


def _count_and_reverse(ladder: Ladder, result: Result, now_ms: int) -> Result:
    before = {name: replace(ladder.factions.get(name) or Standing()) for name in result.factions}
    players = tuple(-change for change in ladder.count(result))
    factions = {
        name: old.rating - new.rating
        for name, old in before.items()
        if (new := ladder.factions.get(name)) and new.matches > old.matches
    }
    return replace(result, refund=Refund(now_ms, players, factions))


def _append_all(draft: Draft, name: str, voidings: list[Result], now_ms: int) -> None:
    matches: defaultdict[str, list[str]] = defaultdict(list)
    changes: Counter[str] = Counter()
    for voiding in voidings:
        moved = draft.append(voiding)
        for seat in voiding.counted_seats:
            matches[voiding.players[seat]].append(voiding.match)
            changes[voiding.players[seat]] += moved[seat]
    past = draft.season.number if draft.has_ended else None
    for player, own in matches.items():
        draft.notify(player, voided_notice(name, own, now_ms, changes[player], past))
