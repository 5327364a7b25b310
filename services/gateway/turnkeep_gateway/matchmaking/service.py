"""The gateway's side of matchmaking: enters a ticket in its pool, waits for its outcome, and withdraws it."""

import asyncio
import contextlib
import hashlib
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from msgspec.structs import replace

from turnkeep import limits
from turnkeep.accounts.players import Player
from turnkeep.engine.stored_types import TICKET
from turnkeep.ids import derived_id, is_id, new_id
from turnkeep.jsontext import canonical
from turnkeep.matchmaking.formats import Roster, Ticket
from turnkeep.matchmaking.tickets import HeldTicket, Settlement, Tickets, is_kept, keep_ticket
from turnkeep.parties.store import Parties
from turnkeep.player_data.documents import read_for_rules
from turnkeep.process.tasks import sleep_unless_woken
from turnkeep.process.watchdog import Watchdog
from turnkeep.ratings import elo
from turnkeep.redis import RedisRouter, Unavailable
from turnkeep.redis.pubsub import ChannelWaiters
from turnkeep.refusals import Refused, quoted
from turnkeep.runtime.deployment import Deployment
from turnkeep.runtime.dispatcher import Dispatcher
from turnkeep.runtime.mailbox import has_envelopes
from turnkeep_gateway.matches.creation import Creation
from turnkeep_gateway.matches.reader import Reader
from turnkeep_gateway.matchmaking.eligibility import Eligibility
from turnkeep_gateway.matchmaking.pool_aliases import shared_pool
from turnkeep_gateway.matchmaking.terms import Applicant, read_terms
from turnkeep_gateway.overload.admission import Admission
from turnkeep_gateway.ratings.service import Ladders

_POLL_EVERY_S = 2
_POLL_MATCH_EVERY_S = 0.02
_ANSWER_WAIT_S = limits.ANSWER_WAIT_MS / 1000

_HasLeft = Callable[[], Awaitable[bool]]


class _Request(NamedTuple):
    game: str
    options: dict[str, Any]
    rating_range: tuple[int, int] | None
    party: str | None
    session: str
    versions: tuple[int, ...]

    @property
    def digest(self) -> str:
        # Without a party it is the same as in release 0.1, whose gateways may get the same request.
        parts = [*self[: 3 if self.party is None else 4], *self.versions]
        return hashlib.blake2b(canonical({"": parts}), digest_size=8).hexdigest()


@dataclass(eq=False)
class Matchmaking:
    router: RedisRouter
    durable_router: RedisRouter
    deployment: Deployment
    dispatcher: Dispatcher
    waiters: ChannelWaiters
    creation: Creation
    reader: Reader
    ladders: Ladders
    admission: Admission
    watchdog: Watchdog

    def __post_init__(self) -> None:
        self.tickets = Tickets(self.durable_router, self.deployment.keys)
        self._parties = Parties(self.durable_router, self.deployment)
        has_quotas = self.creation.has_quotas
        self._eligibility = Eligibility(self.durable_router, self.deployment, self.reader, has_quotas=has_quotas)

    async def enter(
        self,
        player: Player,
        game_name: str,
        options: dict[str, Any],
        rating_range: tuple[int, int] | None,
        key: str | None,
        party: str | None = None,
        session: str = "",
        versions: list[int] | None = None,
    ) -> HeldTicket:
        """The ticket replaces its players' waiting ones. A repeat with the same key enters only once.

        `session` is the digest of the caller's token, whose sign-out withdraws the ticket.
        """
        ticket_id = new_id() if key is None else derived_id(player.id, f"ticket {key}")
        request = _Request(game_name, options, rating_range, party, session, tuple(sorted({*(versions or ())})))
        held = key and await self.tickets.read(player.id, ticket_id)
        held = held or await self._issue(player.id, ticket_id, request)
        if held.request_digest != request.digest:
            raise Refused("id_reused", "You have used this id for a different ticket.")
        if held.status == "waiting":
            await keep_ticket(self.router, self.deployment, held.pool, player.id)
            try:
                for member in (member for member in held.ticket.players if member != player.id):
                    await self._hold(member, held.ticket, held.pool, held.request_digest)
                # Any later change of the party, or start of a clock, finds these records and withdraws the ticket.
                is_playing = await self._eligibility.is_any_playing(held.ticket.players, held.ticket.game)
                if is_playing or await self._is_outdated(held.ticket):
                    return await self._once_match_exists(await self._withdraw(player.id, held))
                await self._send_to_pool("enter", held)
            except Refused as refusal:
                if refusal.code in ("pool_full", "already_paired"):
                    await self._send_to_pool("leave", held)
                raise
        return await self._once_match_exists(held)

    async def wait(self, player: Player, ticket_id: str, wait_s: float, has_left: _HasLeft | None = None) -> HeldTicket:
        """Returns once the ticket has an outcome, the time is up or the caller `has_left`. Waiting keeps it alive."""
        held = await self._read(player.id, ticket_id)
        held = await self._wait_for_outcome(player.id, held, wait_s, keeps_alive=True, has_left=has_left)
        return await self._once_match_exists(held)

    async def peek(self, player: Player, ticket_id: str) -> HeldTicket:
        """Reads the ticket, without waiting or keeping it alive."""
        return await self._once_match_exists(await self._read(player.id, ticket_id))

    async def cancel(self, player: Player, ticket_id: str) -> HeldTicket:
        """Withdraws the ticket. The result may show that it was paired first."""
        return await self._once_match_exists(await self._withdraw(player.id, await self._read(player.id, ticket_id)))

    async def withdraw_outdated(self, party_id: str, sender_id: str) -> None:
        """Follows a player's command to a party, so that once it is answered the old members cannot be paired.

        If this fails, a consumer withdraws the ticket a moment later.
        """
        with contextlib.suppress(Refused):
            party = await self._parties.find(party_id)
            for player_id in dict.fromkeys([sender_id, party.leader if party and party.leader else sender_id]):
                if (held := await self.tickets.waiting(player_id)) and await self._is_outdated(held.ticket):
                    await self._withdraw(player_id, held)

    async def update_blocks(self, player_id: str) -> None:
        """Tells the pool of a change in the blocks of a player who is waiting."""
        if held := await self.tickets.waiting(player_id):
            ticket = replace(held.ticket, blocked=await self._eligibility.blocked_by(held.ticket.players))
            try:
                await self.dispatcher.send_command(held._replace(ticket=ticket).envelope("reblock"))
            except Refused as refusal:
                # The pool has gone, and the ticket with it.
                if refusal.code != "unknown_match":
                    raise

    async def _issue(self, player_id: str, ticket_id: str, request: _Request) -> HeldTicket:
        self.admission.check_new_match()
        game = self.creation.draw(request.game, ticket_id, request.options, request.versions or None)
        now_ms = self.deployment.now_ms()
        roster, chosen = None, {player_id: dict[str, Any]()}
        if request.party is not None:
            party = await self._parties.read(request.party)
            party.check_leader(player_id)
            chosen |= {member_id: member.options.get(game.name, {}) for member_id, member in party.members.items()}
            roster = Roster(party.id, party.roster_seq, tuple(chosen))
        data = await read_for_rules(self.router, self.deployment.keys, game, chosen)
        applicants = [Applicant(player, options, data.get(player)) for player, options in chosen.items()]
        terms = self.watchdog.evaluate(
            "", "setup", lambda: read_terms(self.creation.catalog, game, request.options, applicants, now_ms)
        )
        if roster or terms.seating or terms.personal or request.versions:
            TICKET.require(2)
        preferences = await self._eligibility.admit([*chosen], game.name)
        ratings = await self.ladders.store(terms.ladder).ratings_of([*chosen])
        lowest, highest = request.rating_range or (0, elo.HIGHEST)
        ticket = Ticket(
            id=ticket_id,
            player=player_id,
            issued_ms=now_ms,
            game=game.name,
            version=game.version,
            seats=terms.seats,
            options=terms.options,
            is_personal=terms.is_challenge,
            rating=sum(ratings) // len(ratings),
            lowest=lowest,
            highest=highest,
            seating=terms.seating,
            party=roster,
            personal=terms.personal,
            versions=request.versions,
        )
        if TICKET.in_use > 1:
            ticket = replace(ticket, **preferences._asdict())
        pool = await shared_pool(self.router, self.deployment.keys, terms.pools)
        await self._hold(player_id, ticket, pool, request.digest, request.session)
        return await self._read(player_id, ticket_id)

    async def _hold(self, player_id: str, ticket: Ticket, pool: str, request_digest: str, session: str = "") -> None:
        """Makes it the player's waiting ticket, after withdrawing any other."""
        while other_id := await self.tickets.hold(player_id, ticket, pool, request_digest, session):
            if (other := await self.tickets.read(player_id, other_id)) is None:
                await self.tickets.settle([Settlement(player_id, other_id, "cancelled")])
            elif ticket.party is None and other.ticket.player != player_id and await self._is_party_waiting(other):
                raise Refused("party_queued", f"Your party waits on ticket {other_id}. Cancel it, or leave the party.")
            elif match := (await self._withdraw(player_id, other)).match:
                if player_id != ticket.player:
                    raise Refused("already_paired", f"Party member {player_id} has just been paired.")
                raise Refused("already_paired", f"Your last ticket has just been paired, in match {match}.")

    async def _is_party_waiting(self, held: HeldTicket) -> bool:
        """A request that stopped half-way leaves a ticket that no pool has, and that nobody polls."""
        is_polled = await is_kept(self.router, self.deployment, held.pool, held.ticket.player)
        return held.status == "waiting" and is_polled and not await self._is_outdated(held.ticket)

    async def _is_outdated(self, ticket: Ticket) -> bool:
        if ticket.party is None:
            return False
        party = await self._parties.find(ticket.party.id)
        return party is None or party.roster_seq != ticket.party.roster_seq

    async def _withdraw(self, player_id: str, held: HeldTicket) -> HeldTicket:
        if held.status == "waiting":
            await self._send_to_pool("leave", held)
            held = await self._wait_for_outcome(player_id, held, _ANSWER_WAIT_S, keeps_alive=False)
        if held.status == "waiting":
            raise Unavailable("a ticket's outcome has not been stored yet")
        return held

    async def _wait_for_outcome(
        self, player_id: str, held: HeldTicket, wait_s: float, *, keeps_alive: bool, has_left: _HasLeft | None = None
    ) -> HeldTicket:
        if held.status != "waiting":
            return held
        until_s, ticket = time.monotonic() + wait_s, held.ticket
        async with self.waiters.listening(self.tickets.channel(player_id, ticket.id)) as wake_up:
            while (held := await self._read(player_id, ticket.id)).status == "waiting":
                if keeps_alive:
                    await keep_ticket(self.router, self.deployment, held.pool, ticket.player)
                if (left_s := until_s - time.monotonic()) <= 0 or self.waiters.is_closing:
                    break
                await sleep_unless_woken(wake_up, min(left_s, _POLL_EVERY_S))
                if has_left and await has_left():
                    break
        return held

    async def _once_match_exists(self, held: HeldTicket) -> HeldTicket:
        """A pairing is reported only once its match can be read."""
        until_s = time.monotonic() + _ANSWER_WAIT_S
        while held.match:
            is_coming = await has_envelopes(self.router, self.deployment, held.match)
            # One that is still coming cannot be in the archive, which may be down.
            if await (self.reader.recent_record if is_coming else self.reader.find)(held.match):
                break
            if not is_coming:
                return held._replace(status="failed", match=None)
            if time.monotonic() > until_s:
                raise Unavailable("a pairing's match has not been created yet")
            await asyncio.sleep(_POLL_MATCH_EVERY_S)
        return held

    async def _send_to_pool(self, kind: Literal["enter", "leave"], held: HeldTicket) -> None:
        await self.dispatcher.send_command(held.envelope(kind))

    async def _read(self, player_id: str, ticket_id: str) -> HeldTicket:
        if is_id(ticket_id) and (held := await self.tickets.read(player_id, ticket_id)):
            return held
        raise Refused("unknown_ticket", f"You have no ticket {quoted(ticket_id)}.")
