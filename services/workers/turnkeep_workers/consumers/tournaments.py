"""Carries a tournament's pairings to new matches, and their results back. Every step can repeat.

A pairing's number fixes its match's id, and a tournament takes a result only for a pairing that is being played.
"""

import asyncio
import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from operator import attrgetter
from typing import Any

from turnkeep import limits
from turnkeep.engine.catalog import Catalog
from turnkeep.engine.fixtures import result_of
from turnkeep.engine.formats import decode_record
from turnkeep.game.record import SERVER, Brought
from turnkeep.jobs.webhook_events import Announcement, WebhookEvents
from turnkeep.matches.reading import read_from_redis
from turnkeep.player_data.documents import read_for_rules
from turnkeep.process.logs import log
from turnkeep.process.watchdog import Watchdog
from turnkeep.redis import RedisRouter
from turnkeep.refusals import Refused
from turnkeep.runtime.deployment import Deployment
from turnkeep.runtime.events import FixtureEnded, FixturesDue, FixturesPaired, RoundDue, TournamentChanged
from turnkeep.runtime.outbox import EventBatch
from turnkeep.runtime.seal import unless_sealed
from turnkeep.tournaments.archived import list_ended
from turnkeep.tournaments.commands import Checked, Command, Results, envelope_for, queue
from turnkeep.tournaments.creation import create_command, rules_for
from turnkeep.tournaments.model import Tournament, match_id_of
from turnkeep.tournaments.planning import plan_round
from turnkeep.tournaments.store import PAGE, Tournaments
from turnkeep_workers.consumers.consumer import Consumer, events_in, oldest_ms

# An actor handles at least one envelope in a round, however long that takes.
_RESULTS_PER_ENVELOPE = 32
# A round's matches are created a few at a time, or other matches' moves would wait behind them all.
_CREATED_AT_ONCE = 10
_BETWEEN_CREATIONS_S = 0.015
# The largest fields get more at a time, so that a batch ends well within a delivery's time limit.
_MOST_GROUPS_PER_BATCH = 250
_NEVER_MS = 2**53


@dataclass(eq=False)
class TournamentConsumers:
    router: RedisRouter
    deployment: Deployment
    catalog: Catalog
    watchdog: Watchdog
    webhooks: WebhookEvents

    def __post_init__(self) -> None:
        self._store = Tournaments(self.router, self.deployment)

    def all(self) -> list[Consumer[Any]]:
        """Each batch is of one tournament."""
        consumer = partial(Consumer, group_of=attrgetter("tournament"))
        return [
            # One consumer, so that a match which a check does not find is one that will never exist.
            consumer("fixtures", (FixturesPaired, FixturesDue), self._create_and_check),
            consumer("fixture_results", (FixtureEnded,), self._report),
            consumer("rounds", (RoundDue,), self._plan),
            consumer("tournaments", (TournamentChanged,), self._announce),
        ]

    async def _create_and_check(self, batch: EventBatch[FixturesPaired | FixturesDue]) -> None:
        events = events_in(batch)
        tournament = await self._store.find(events[0].tournament)
        if tournament is None or tournament.status != "running":
            return
        matches = sum(len(event.fixtures) for event in events if isinstance(event, FixturesPaired))
        at_once = max(_CREATED_AT_ONCE, matches // _MOST_GROUPS_PER_BATCH)
        for event in events:
            if isinstance(event, FixturesPaired):
                await self._create(tournament, event, at_once, oldest_ms(batch))
            else:
                await self._check(event)

    async def _create(self, tournament: Tournament, event: FixturesPaired, at_once: int, paired_ms: int) -> None:
        """Player data is read now, since it may have changed since the players entered."""
        players = [player for fixture in event.fixtures for side in fixture.sides for player in side]
        # If this worker has no version of the game, it raises, and the round waits for one that has.
        game = rules_for(self.catalog, self.deployment.rollouts, tournament.terms)
        options = await self._store.options_of(tournament.id, players)
        data = await read_for_rules(self.router, self.deployment.keys, game, players)
        brought = {player: Brought(options.get(player, {}), data.get(player)) for player in players}
        envelopes = []
        for fixture in event.fixtures:
            create = partial(create_command, self.catalog, game, tournament.id, tournament.terms, fixture, brought)
            # The next check makes a pairing void if it got no match.
            with contextlib.suppress(Refused):
                envelopes.append(self.watchdog.evaluate("", "options", create))
        for envelope in envelopes:
            envelope.unused_ms = paired_ms
        for start in range(0, len(envelopes), at_once):
            await queue(self.router, self.deployment, envelopes[start : start + at_once])
            await asyncio.sleep(_BETWEEN_CREATIONS_S)

    async def _check(self, event: FixturesDue) -> None:
        ended, up_to = [], event.up_to
        for start in range(0, len(event.numbers), PAGE):
            ids = {number: match_id_of(event.tournament, number) for number in event.numbers[start : start + PAGE]}
            # The mailboxes first, since a commit empties one and creates its match in one step.
            mailboxes = [self._store.key("mailbox", each) for each in ids.values()]
            waiting = await self.router.call_all([unless_sealed(("XLEN", mailbox)) for mailbox in mailboxes])
            found = await read_from_redis(self.router, self.deployment, [*ids.values()])
            for (number, match_id), is_coming, stored in zip(ids.items(), waiting, found, strict=True):
                result = partial(FixtureEnded, event.tournament, match_id, number)
                if stored and (record := decode_record(stored.record)).ended:
                    ended.append(result(record.changed_ms, *result_of(record)))
                elif event.is_last:
                    # As a result that is too late, so that a large field's last pairings are closed over many rounds.
                    ended.append(result(_NEVER_MS, (), ()))
                elif stored is None and is_coming:
                    up_to = min(up_to, number)
                elif stored is None:
                    log.error("a tournament's match could not be created", id=event.tournament, match=match_id)
                    ended.append(result(0, (), ()))
        await self._send(event.tournament, [*_in_parts(ended), Checked(up_to, event.is_last)])

    async def _report(self, batch: EventBatch[FixtureEnded]) -> None:
        ended = events_in(batch)
        await self._send(ended[0].tournament, [*_in_parts(ended)])

    async def _plan(self, batch: EventBatch[RoundDue]) -> None:
        """It plans for the latest request, whichever one this is."""
        tournament = await self._store.find(events_in(batch)[0].tournament)
        if tournament and tournament.is_planning:
            planned = await plan_round(tournament, await self._store.entrants(tournament.id))
            await self._send(tournament.id, [planned])

    async def _announce(self, batch: EventBatch[TournamentChanged]) -> None:
        if (tournament := await self._store.find(events_in(batch)[0].tournament)) is None:
            return
        await self._store.put_in_lists(tournament)
        if tournament.status == "ended" and not tournament.is_planning:
            await list_ended(self.router, self.deployment, tournament.id, self.deployment.now_ms())
            await self.webhooks.post([Announcement("tournament.finished", await self._final_places(tournament))])

    async def _final_places(self, tournament: Tournament) -> dict[str, Any]:
        places = [
            {"rank": rank, "players": entrant.players, "points": entrant.points, "tiebreaks": entrant.tiebreaks}
            for offset in range(0, min(tournament.entrants, limits.WEBHOOK_PLACES), PAGE)
            for rank, entrant in await self._store.standings(tournament.id, offset, PAGE)
            if entrant.status != "removed"
        ]
        terms = tournament.terms
        about = {"tournament": tournament.id, "game": terms.game, "format": terms.format, "series": terms.series}
        end = {"reason": tournament.end_reason, "at_ms": tournament.ended_ms, "revision": tournament.revision}
        return about | end | {"entrants": tournament.entrants, "places": places[: limits.WEBHOOK_PLACES]}

    async def _send(self, tournament_id: str, commands: Sequence[Command]) -> None:
        """One at a time, or a full mailbox could take a later one and not an earlier."""
        for command in commands:
            await queue(self.router, self.deployment, [envelope_for(tournament_id, SERVER, command)])


def _in_parts(ended: list[FixtureEnded]) -> Iterator[Results]:
    return (
        Results(ended[start : start + _RESULTS_PER_ENVELOPE]) for start in range(0, len(ended), _RESULTS_PER_ENVELOPE)
    )
