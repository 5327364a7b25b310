"""Creates the matches that pools have paired, settles tickets, and withdraws those that must no longer be paired.

A pairing fixes its match's id, so it can repeat.
"""

import asyncio
import contextlib
from collections import defaultdict
from collections.abc import Iterable
from functools import partial

import orjson

from turnkeep.engine.catalog import Catalog
from turnkeep.engine.formats import Arrangement
from turnkeep.game.record import SERVER, Brought
from turnkeep.jsontext import canonical
from turnkeep.matchmaking.history import History
from turnkeep.matchmaking.tickets import Settlement, Tickets, withdraw_ticket
from turnkeep.player_data.documents import read_for_rules
from turnkeep.redis import Partition, RedisRouter, Unavailable
from turnkeep.refusals import Refused
from turnkeep.runtime import mailbox
from turnkeep.runtime.deployment import Deployment
from turnkeep.runtime.events import PartyChanged, PlayersOccupied, PlayersPaired, TicketWithdrawn
from turnkeep.runtime.mailbox import Envelope
from turnkeep.runtime.outbox import EventBatch
from turnkeep_workers.consumers.consumer import events_in, oldest_ms


async def pair(
    router: RedisRouter, deployment: Deployment, catalog: Catalog, batch: EventBatch[PlayersPaired | TicketWithdrawn]
) -> None:
    pairings = [event for event in events_in(batch) if isinstance(event, PlayersPaired)]
    brought = await asyncio.gather(*(_brought(router, deployment, catalog, paired) for paired in pairings))
    # Only a ticket's first outcome is sent, so that a later one cannot win if the first fails.
    settlements: dict[tuple[str, str], Settlement] = {}
    for event in events_in(batch):
        if isinstance(event, PlayersPaired):
            for held in event.tickets.items():
                settlements.setdefault(held, Settlement(*held, "paired", event.match))
        else:
            settlements.setdefault((event.player, event.ticket), Settlement(event.player, event.ticket, event.status))
    # The match comes first, so that a player who sees the ticket paired finds the match, or at least its mailbox.
    await _submit(router, deployment, map(partial(_create_command, oldest_ms(batch)), pairings, brought))
    await History(router, deployment.keys).note_seats(pairings)
    await Tickets(router, deployment.keys).settle(settlements.values())


async def withdraw_outdated(router: RedisRouter, deployment: Deployment, batch: EventBatch[PartyChanged]) -> None:
    tickets, events = Tickets(router, deployment.keys), events_in(batch)
    roster_seqs = {event.party: event.roster_seq for event in events}
    players = {player for event in events for player in (*event.members, *event.released)}
    outdated = {
        held.ticket.id: held.envelope("leave")
        for held in await asyncio.gather(*map(tickets.waiting, players))
        if held and (party := held.ticket.party) and party.roster_seq < roster_seqs.get(party.id, 0)
    }
    await _submit(router, deployment, outdated.values())


async def withdraw_occupied(router: RedisRouter, deployment: Deployment, batch: EventBatch[PlayersOccupied]) -> None:
    # In this order, and a gateway stores a ticket before it reads the history, so one of the two notices the other.
    await History(router, deployment.keys).note_playing(events := events_in(batch))
    players = dict.fromkeys(player for event in events for player in event.players)
    await asyncio.gather(*(withdraw_ticket(router, deployment, player) for player in players))


async def _submit(router: RedisRouter, deployment: Deployment, envelopes: Iterable[Envelope]) -> None:
    by_partition: defaultdict[Partition, list[Envelope]] = defaultdict(list)
    for envelope in envelopes:
        by_partition[deployment.partition_of(envelope.actor_id)].append(envelope)
    for _, refusal in await mailbox.submit(router, by_partition):
        raise refusal if isinstance(refusal, Unavailable) else Unavailable(refusal.detail)


async def _brought(
    router: RedisRouter, deployment: Deployment, catalog: Catalog, paired: PlayersPaired
) -> dict[str, Brought]:
    """Player data is read now, since it may have changed while the tickets waited."""
    players, personal, game = [*paired.tickets][: 1 if paired.is_challenge else None], paired.personal or {}, None
    # Rules that have been removed must fail only their own matches.
    with contextlib.suppress(Refused):
        game = catalog.version(paired.game, paired.version)
    data = await read_for_rules(router, deployment.keys, game, players) if game else {}
    return {
        player: Brought(personal.get(player, {}), data.get(player))
        for player in players
        if player in personal or player in data
    }


def _create_command(paired_ms: int, paired: PlayersPaired, brought: dict[str, Brought]) -> Envelope:
    players, options = paired.seats or list(paired.tickets), orjson.loads(paired.options)
    envelope = Envelope("create", paired.game, SERVER, "", "pairing", version=paired.version, unused_ms=paired_ms)
    if paired.is_challenge:
        envelope.player, options["opponent"] = players
    else:
        envelope.arrangement = Arrangement(players, {})
    envelope.actor_id, envelope.params = paired.match, canonical(options)
    envelope.brought, envelope.tickets = brought or None, paired.paired
    return envelope
