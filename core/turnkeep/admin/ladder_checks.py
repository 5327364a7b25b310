"""The part of `turnkeep verify` that checks that each rated match counts once, on its own ladder and in one season."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field

from msgspec.structs import replace

from turnkeep.admin.scans import Scans, StoredLadder
from turnkeep.matches.archive_index import MissingFromArchive
from turnkeep.matches.lists import Listing
from turnkeep.ratings import elo
from turnkeep.ratings.ladders import meeting_of
from turnkeep.ratings.modes import listings_of, split_ladder
from turnkeep.redis import Keys
from turnkeep.runtime.events import MatchRated, OutboxEvent, Result

_TRIES = 20


@dataclass
class Findings:
    results: int = 0
    repaired: int = 0
    faults: list[str] = field(default_factory=list)


class LadderChecks:
    def __init__(self, scans: Scans, keys: Keys) -> None:
        self._scans = scans
        self._keys = keys
        self._ended: set[str] = set()
        self._rated: defaultdict[str, dict[str, Result]] = defaultdict(dict)
        self._undelivered: set[str] = set()

    def note_undelivered(self, event: OutboxEvent) -> None:
        if isinstance(event, MatchRated):
            self._undelivered.add(event.result.match)

    def note_ended(self, match_id: str, events: Iterable[OutboxEvent]) -> None:
        """Takes the events of an ended match's replay."""
        self._ended.add(match_id)
        for event in events:
            if isinstance(event, MatchRated):
                self._rated[event.ladder][match_id] = event.result

    async def run(self, games: Collection[str], *, repair: bool) -> Findings:
        findings = Findings()
        for name in sorted(self._rated.keys() | await self._scans.mode_ladders() | set(games)):
            if split_ladder(name)[0] in games:
                try:
                    faults = await self._check(name, findings, repair=repair)
                except MissingFromArchive:
                    faults = ["has results that are missing from the archive"]
                findings.faults += (f"ladder {name} {fault}" for fault in faults)
        return findings

    async def _check(self, name: str, findings: Findings, *, repair: bool) -> list[str]:
        for _ in range(_TRIES):
            if stored := await self._scans.ladder(name):
                break
        else:
            return [f"changed during each of {_TRIES} reads, and is unchecked"]
        findings.results += sum(not result.refund for result in stored.log)
        faults = [*self._miscounts(self._rated[name], stored), *_wrong_standings(stored)]
        players = {player for season in stored.seasons for player in season.standings.players}
        listings = listings_of(self._keys, name, players) if stored.log else []
        unlisted = await self._scans.wrong_among([Listing(key, mode, 0) for key, mode in listings])
        if not repair:
            return faults + [f"is missing from {listing.key}" for listing in unlisted]
        await self._scans.repair(unlisted)
        findings.repaired += len(unlisted)
        return faults

    def _miscounts(self, rated: dict[str, Result], stored: StoredLadder) -> Iterator[str]:
        times = Counter(result.match for result in stored.log if not result.refund)
        yield from (f"counts match {match} {count} times" for match, count in times.items() if count > 1)
        voided = Counter(result.match for result in stored.log if result.refund)
        yield from (f"voids match {match} more often than it counts it" for match in voided - times)
        # The daily limit leaves a result out of the log, but only after another of the same players on that day.
        meetings = set(map(meeting_of, stored.log))
        for match, result in sorted(rated.items()):
            if match in self._undelivered and match not in stored.counted:
                continue
            if match not in stored.counted or (match not in times and meeting_of(result) not in meetings):
                yield f"lacks the result of match {match}"
        for result in stored.log:
            if result.match in self._ended and result.match not in rated:
                yield f"counts match {result.match}, which is not rated on it"
            elif result.match in rated and rated[result.match] != replace(result, adjusted=(), refund=None):
                yield f"has another result for match {result.match}"


def _wrong_standings(stored: StoredLadder) -> Iterator[str]:
    # Each player's distance from START at the end of the last season that they entered, with that season.
    last: dict[str, tuple[int, int]] = {}
    for number, season in enumerate(stored.seasons, 1):
        where = f" in season {number}" if len(stored.seasons) > 1 else ""
        replayed = elo.replay(season.log)
        ratings = {player: own.rating for player, own in replayed.players.items() if player not in season.banned}
        if (replayed, ratings) != (season.standings, season.ratings) or not season.is_in_order:
            yield f"is not what its log gives{where}"
        for player in sorted({*replayed.players, *replayed.carried}) if season.copy_id is not None else ():
            noted = stored.last_archived.get(player, (0,))
            if noted[0] <= number and noted != (
                number,
                season.copy_id,
                replayed.standing_of(player).rating - elo.START,
            ):
                yield f"has not kept the final rating of {player}{where}"
        for player in sorted({one for entry in season.log if isinstance(entry, Result) for one in entry.players}):
            points, earned_in = last.get(player, (0, 1))
            if replayed.carried.get(player, 0) != stored.resets.carry(points, earned_in, number):
                yield f"has the wrong starting rating for {player}{where}: if a voiding was cut off, run it again"
            # The current season's log was read later than `entered`.
            if 1 < number < len(stored.seasons) and number not in stored.entered.get(player, ()):
                yield f"does not list {player} as having played{where}"
            last[player] = replayed.standing_of(player).rating - elo.START, number
