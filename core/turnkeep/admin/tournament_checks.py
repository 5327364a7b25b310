"""The part of `turnkeep verify` which works out each tournament's standings again from its matches.

The matches must give the pairings' results, those the entrants' histories and scores, and those the order.
"""

import asyncio
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from msgspec.structs import replace

from turnkeep import limits
from turnkeep.admin.transfer.pages import read_pages
from turnkeep.engine.fixtures import seats_by_side
from turnkeep.engine.formats import decode_record
from turnkeep.engine.stored_types import UnknownFormat
from turnkeep.game.record import Record
from turnkeep.matches.archive import Archive
from turnkeep.matches.archive_index import MissingFromArchive
from turnkeep.matches.reading import read_matches
from turnkeep.redis import RedisRouter
from turnkeep.runtime.deployment import Deployment
from turnkeep.runtime.events import FixtureEnded, OutboxEvent
from turnkeep.runtime.mailbox import has_envelopes
from turnkeep.tournaments.forgotten import Forgotten
from turnkeep.tournaments.format import RoundFormat
from turnkeep.tournaments.formats import FORMATS
from turnkeep.tournaments.model import ID_PREFIX, Entrant, Pairing, Tournament, match_id_of, standing_key
from turnkeep.tournaments.outcomes import settled
from turnkeep.tournaments.store import PAGE, Tournaments


@dataclass(frozen=True)
class _Stored:
    tournament: Tournament
    entrants: dict[str, Entrant]
    pairings: list[Pairing]
    standings: set[str]
    playing: set[int]
    # By number, what the organisers' log last set a pairing to.
    corrections: dict[int, Pairing]


class TournamentChecks:
    def __init__(self, router: RedisRouter, deployment: Deployment, archive: Archive | None) -> None:
        self.checked = 0
        self._router = router
        self._deployment = deployment
        self._archive = archive
        self._store = Tournaments(router, deployment, archive)
        # By tournament, the numbers that its matches give themselves.
        self._matches: defaultdict[str, set[int]] = defaultdict(set)
        self._undelivered: set[tuple[str, int]] = set()

    def note_undelivered(self, event: OutboxEvent) -> None:
        if isinstance(event, FixtureEnded):
            self._undelivered.add((event.tournament, event.number))

    def note_match(self, record: Record) -> None:
        if record.fixture:
            self._matches[record.fixture.tournament].add(record.fixture.number)

    async def faults(self, recheck_after_s: float) -> list[str]:
        """A running tournament changes while it is read, so only what is wrong in the same way twice is a fault."""
        heads = self._router.scan(f"{self._deployment.keys.prefix}:{{p[0-9]*}}:match:{ID_PREFIX}*")
        ids = {key.decode().rpartition(":")[2] async for page in heads for key in page}
        forgotten = Forgotten(self._router, self._deployment.keys, self._archive)
        ids |= {str(row[0]) async for rows in forgotten.pages() for row in rows}
        self.checked = len(ids)
        suspects = {
            each: set(found) for each in sorted(ids | self._matches.keys()) if (found := await self._check(each))
        }
        if suspects:
            await asyncio.sleep(recheck_after_s)
        return [
            f"tournament {tournament_id} {fault}"
            for tournament_id, before in suspects.items()
            for fault in await self._check(tournament_id)
            if fault in before
        ]

    async def _check(self, tournament_id: str) -> list[str]:
        try:
            if (stored := await self._read(tournament_id)) is None:
                return ["is missing, and has matches"]
            numbers = self._matches[tournament_id] | set(range(stored.tournament.pairings))
            faults = [f"lacks pairing {number}" for number in sorted(numbers - {p.number for p in stored.pairings})]
            for start in range(0, len(stored.pairings), PAGE):
                faults += await self._check_results(stored, stored.pairings[start : start + PAGE])
            return [*faults, *_standings_faults(stored)]
        except MissingFromArchive:
            return ["has a match or results that are missing from the archive"]
        except (UnknownFormat, ValueError, LookupError, TypeError) as error:
            return [f"cannot be read ({type(error).__name__})"]

    async def _read(self, tournament_id: str) -> _Stored | None:
        store = self._store
        if (tournament := await store.find_anywhere(tournament_id)) is None:
            return None
        entrants = {entrant.id: entrant for entrant in await store.entrants(tournament_id)}
        standings, playing = (
            await store.standing_keys(tournament_id),
            await self._members(store.key("playing", tournament_id)),
        )
        pairings: list[Pairing] = []
        for start in range(0, tournament.pairings, PAGE):
            pairings += await store.numbered(tournament_id, range(tournament.pairings)[start : start + PAGE])
        actions = await store.actions(tournament_id, 0, 2 * limits.TOURNAMENT_ACTIONS)
        corrections = {action.after.number: action.after for action in actions if action.after}
        return _Stored(tournament, entrants, pairings, standings, {*map(int, playing)}, corrections)

    async def _members(self, key: str) -> set[str]:
        return {item[0].decode() async for page in read_pages(self._router, {key: "zset"}) for item in page.items}

    async def _check_results(self, stored: _Stored, pairings: list[Pairing]) -> list[str]:
        tournament, faults = stored.tournament, []
        match_ids = [match_id_of(tournament.id, pairing.number) for pairing in pairings]
        matches = await read_matches(self._router, self._deployment, match_ids, archive=self._archive)
        for pairing, match_id, match in zip(pairings, match_ids, matches, strict=True):
            record = decode_record(match.record) if match else None
            if record and not _has_seated(record, pairing, stored.entrants):
                faults.append(f"has other entrants than those of match {match_id}")
            elif pairing.status == "playing":
                if record and record.ended and not await self._is_result_waiting(tournament.id, pairing.number):
                    faults.append(f"lacks the result of match {match_id}")
            elif pairing != (stored.corrections.get(pairing.number) or _expected(tournament, pairing, record)):
                faults.append(f"has another result for match {match_id}")
        return faults

    async def _is_result_waiting(self, tournament_id: str, number: int) -> bool:
        is_in_outbox = (tournament_id, number) in self._undelivered
        return is_in_outbox or await has_envelopes(self._router, self._deployment, tournament_id)


def _has_seated(record: Record, pairing: Pairing, entrants: Mapping[str, Entrant]) -> bool:
    """A seat may be empty, since a match can begin as a challenge."""
    sides = seats_by_side(record.teams or range(len(record.seats)))
    return len(sides) == len(pairing.entrants) and all(
        entrant_id in entrants and record.seats[seat] in (None, *entrants[entrant_id].players)
        for seats, entrant_id in zip(sides, pairing.entrants, strict=True)
        for seat in seats
    )


def _expected(tournament: Tournament, pairing: Pairing, record: Record | None) -> Pairing | None:
    """What a finished pairing that nobody has corrected must be. None if it cannot have finished."""
    paired = Pairing(pairing.number, pairing.round, pairing.entrants)
    if len(pairing.entrants) == 1:
        return replace(paired, status="bye")
    ended_ms = record.changed_ms if record and record.ended else None
    if pairing.status == "uncounted":
        is_late = tournament.ends_ms is not None and (ended_ms is None or ended_ms > tournament.ends_ms)
        is_over = tournament.status == "ended" or tournament.is_closing
        return (
            replace(paired, status="uncounted")
            if (is_late and is_over) or tournament.end_reason == "cancelled"
            else None
        )
    if record is None:
        return replace(paired, status="void")
    return settled(paired, record) if record.ended else None


def _standings_faults(stored: _Stored) -> Iterator[str]:
    running = {pairing.number: pairing for pairing in stored.pairings if pairing.status == "playing"}
    yield from (f"lists pairing {number} wrongly as live or not" for number in sorted(stored.playing ^ running.keys()))
    playing = {entrant_id: number for number, pairing in running.items() for entrant_id in pairing.entrants}
    recomputed = _recomputed(stored)
    for entrant in recomputed:
        own, key = stored.entrants[entrant.id], standing_key(entrant)
        if own.history != entrant.history or own.playing != playing.get(entrant.id):
            yield f"has other matches for entrant {entrant.id} than its {len(entrant.history)} finished pairings"
        elif standing_key(own) != key:
            yield f"gives entrant {entrant.id} {_score_text(own)}, and its matches give {_score_text(entrant)}"
        elif key not in stored.standings:
            yield f"does not rank entrant {entrant.id} by {_score_text(entrant)}"
    expected = {standing_key(entrant) for entrant in (*recomputed, *stored.entrants.values())}
    yield from (f"has a stray standing: {key}" for key in sorted(stored.standings - expected))


def _recomputed(stored: _Stored) -> list[Entrant]:
    """The entrants, best seed first, with the histories and scores that the pairings give."""
    tournament, histories = stored.tournament, defaultdict[str, list[Pairing]](list)
    for pairing in stored.pairings:
        if pairing.status not in ("playing", "uncounted"):
            for entrant_id in pairing.entrants:
                histories[entrant_id].append(pairing)
    format = FORMATS[tournament.terms.format]
    entrants = [replace(entrant, history=histories[entrant.id]) for entrant in stored.entrants.values()]
    for entrant in entrants:
        score = format.score(tournament.terms, entrant)
        entrant.points, entrant.tiebreaks = score.points, score.tiebreaks or entrant.tiebreaks
    # Before the end, tie-breaks that depend on the whole field are those of an earlier moment.
    if isinstance(format, RoundFormat) and tournament.end_reason == "finished" and not tournament.is_planning:
        field = [entrant for entrant in entrants if entrant.history or entrant.status != "removed"]
        for entrant, tiebreaks in zip(field, format.tiebreaks(tournament.terms, field) or (), strict=False):
            entrant.tiebreaks = tiebreaks
    return entrants


def _score_text(entrant: Entrant) -> str:
    return f"{entrant.points:g} points and tie-breaks [{', '.join(f'{value:g}' for value in entrant.tiebreaks)}]"
