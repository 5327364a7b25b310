"""Each player's record of their tickets (hold_ticket.lua, settle_ticket.lua), and how senders reach a pool.

The pool decides what becomes of a ticket. The record limits a player to one ticket at a time, and holds the outcome.

Each member of a party has a record of its ticket. The ticket is sent to the pool only once they all have, and a record
is settled only once the pool has let the ticket go. So no player is ever in two tickets that can be paired.
"""

import asyncio
from collections.abc import Iterable
from typing import Literal, NamedTuple

import msgspec

from turnkeep import limits
from turnkeep.engine.stored_types import TICKET, UnknownFormat
from turnkeep.matchmaking.formats import ID_PREFIX, Ticket
from turnkeep.redis import Keys, RedisRouter, Script
from turnkeep.redis.keys import owner_of
from turnkeep.runtime import mailbox
from turnkeep.runtime.deployment import Deployment
from turnkeep.runtime.mailbox import ActorKind, Envelope
from turnkeep.runtime.presence import note_presence
from turnkeep.runtime.seal import unless_sealed

HOLD_TICKET = Script("matchmaking/hold_ticket")
SETTLE_TICKET = Script("matchmaking/settle_ticket")

# Before a player's id, in the presence entry that lasts for as long as their ticket may be paired.
POLLING = "polling:"

POOL = ActorKind(
    id_prefix=ID_PREFIX,
    created_by=("enter", "leave"),
    mailbox_limit=limits.WAITING_PER_POOL,
    full_detail=f"Too many tickets wait for this pool: {limits.WAITING_PER_POOL} at most.",
)


class HeldTicket(NamedTuple):
    ticket: Ticket
    pool: str
    # Stops the ticket's id from being reused for a different request.
    request_digest: str
    status: str
    match: str | None

    def envelope(self, kind: Literal["enter", "leave", "reblock"]) -> Envelope:
        params = msgspec.json.encode(self.ticket)
        return Envelope(kind, "", self.ticket.player, "", actor_id=self.pool, actor_kind=POOL, params=params)


class Settlement(NamedTuple):
    player: str
    ticket: str
    status: str
    match: str = ""


class Tickets:
    def __init__(self, router: RedisRouter, keys: Keys) -> None:
        self._router = router
        self._keys = keys

    def channel(self, player: str, ticket_id: str) -> str:
        """The ticket's key, and the channel that gets a message when the ticket is settled."""
        return self._keys.player(player).key(f"ticket:{ticket_id}")

    async def hold(self, player: str, ticket: Ticket, pool: str, request_digest: str, session: str = "") -> str | None:
        """Makes it the player's waiting ticket, or returns the id of another that is still waiting."""
        keys = self._script_keys(player, ticket.id)
        other = await self._router.call(
            HOLD_TICKET(keys, ticket.id, TICKET.in_use, pool, msgspec.json.encode(ticket), request_digest, session)
        )
        return other.decode() if other else None

    async def read(self, player: str, ticket_id: str) -> HeldTicket | None:
        call = ("HMGET", self.channel(player, ticket_id), "format", "ticket", "pool", "asked", "status", "match")
        stored_format, ticket, pool, digest, status, match = await self._router.call(call)
        if ticket is None:
            return None
        TICKET.check(int(stored_format))
        try:
            decoded = msgspec.json.decode(ticket, type=Ticket)
        except msgspec.ValidationError as error:
            raise UnknownFormat(f"the ticket is not in a form that this Turnkeep knows: {error}") from None
        return HeldTicket(decoded, pool.decode(), digest.decode(), status.decode(), match.decode() if match else None)

    async def waiting(self, player: str) -> HeldTicket | None:
        ticket_id = await self._router.call(("GET", self._keys.player(player).key("waiting")))
        held = await self.read(player, ticket_id.decode()) if ticket_id else None
        return held if held and held.status == "waiting" else None

    async def count_waiting(self, game: str, version: int) -> int:
        """It scans, so it is only for operators' commands."""
        waiting = set()
        async for page in self._router.scan(self._keys.player("*").key("waiting")):
            for key in page:
                held = await self.waiting(owner_of(key.decode()))
                if held and (held.ticket.game, held.ticket.version) == (game, version):
                    waiting.add(held.ticket.id)
        return len(waiting)

    async def settle(self, settlements: Iterable[Settlement]) -> None:
        await self._router.call_all(
            [
                SETTLE_TICKET(self._script_keys(player, ticket), ticket, status, match, limits.TICKET_KEPT_MS)
                for player, ticket, status, match in settlements
            ]
        )

    def _script_keys(self, player: str, ticket_id: str) -> tuple[str, ...]:
        return *self._keys.player(player).guarded("waiting"), self.channel(player, ticket_id)


async def withdraw_ticket(
    router: RedisRouter, deployment: Deployment, player: str, *, session: str | None = None
) -> None:
    """Cancels the player's waiting ticket, or their party's. It needs no live worker, and may be repeated.

    With `session`, the digest of a token, it spares a ticket that the player made with another token.
    """
    tickets = Tickets(router, deployment.keys)
    if (held := await tickets.waiting(player)) is None:
        return
    maker = await router.call(("HGET", tickets.channel(player, held.ticket.id), "session"))
    if session and maker and maker.decode() != session:
        return
    # The pool reads its mailbox in order, so no later ticket can meet this one.
    for _, refusal in await mailbox.submit(router, {deployment.partition_of(held.pool): [held.envelope("leave")]}):
        raise refusal


async def keep_ticket(router: RedisRouter, deployment: Deployment, pool: str, player: str) -> None:
    """Unless this is repeated, the pool gets two "away" signals: the ticket falls silent, and later expires."""
    await asyncio.gather(
        note_presence(router, deployment, "seen", [(pool, POLLING + player)], limits.TICKET_SILENT_MS),
        note_presence(router, deployment, "renewed", [(pool, player)], limits.TICKET_UNATTENDED_MS),
    )


async def is_kept(router: RedisRouter, deployment: Deployment, pool: str, player: str) -> bool:
    """Whether `keep_ticket` has been called recently."""
    presence = deployment.partition_of(pool).key("presence")
    return await router.call(unless_sealed(("ZSCORE", presence, f"{pool} {player}"))) is not None
