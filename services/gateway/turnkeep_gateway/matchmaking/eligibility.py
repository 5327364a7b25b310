"""Whether players may queue now, and what their ticket must tell the pool about them."""

import asyncio
import math
from collections.abc import Sequence
from typing import NamedTuple

from turnkeep.accounts.blocks import Blocks
from turnkeep.game.bots import is_bot
from turnkeep.matchmaking.history import History, Recent
from turnkeep.redis import RedisRouter
from turnkeep.refusals import Refused
from turnkeep.runtime.deployment import Deployment
from turnkeep_gateway.matches.reader import Reader

# How long after an abort a new ticket avoids that match's players.
_AVOIDED_FOR_MS = 600_000
# How long after an abort a new ticket waits for the consumer that counts it.
_COUNTED_WITHIN_MS = 1000
_POLL_EVERY_S = 0.01


class Preferences(NamedTuple):
    """As in a Ticket."""

    blocked: tuple[str, ...]
    avoided: tuple[str, ...]
    seat_leads: dict[str, int] | None


class Eligibility:
    def __init__(self, router: RedisRouter, deployment: Deployment, reader: Reader, *, has_quotas: bool) -> None:
        self._history = History(router, deployment.keys)
        self._blocks = Blocks(router, deployment.keys)
        self._now_ms = deployment.now_ms
        self._reader = reader
        self._has_quotas = has_quotas

    async def admit(self, players: Sequence[str], game: str) -> Preferences:
        """Refuses players of whom any must wait, or is playing. The first is the sender."""
        blocked, avoided, leads = await self.blocked_by(players), set[str](), {}
        for player in players:
            avoided.update(await self._last_aborted_with(player))
            recent = await self._history.read(player, game, self._now_ms())
            who = "You have" if player == players[0] else f"Party member {player} has"
            if self._has_quotas and (wait_ms := recent.wait_ms(self._now_ms())):
                detail = f"{who} aborted or not shown up for {len(recent.aborts_ms)} recent matches."
                wait = f"You can queue again in {math.ceil(wait_ms / 1000)} s."
                raise Refused("too_many_aborts", f"{detail} {wait}", retry_after_ms=wait_ms)
            if await self._is_playing(player, recent):
                raise Refused("already_playing", f"{who} a clock running in a rated match. That must end first.")
            if recent.seat_lead:
                leads[player] = recent.seat_lead
        return Preferences(blocked, tuple(sorted(avoided.difference(players))), leads or None)

    async def is_any_playing(self, players: Sequence[str], game: str) -> bool:
        for player in players:
            if await self._is_playing(player, await self._history.read(player, game, self._now_ms())):
                return True
        return False

    async def blocked_by(self, players: Sequence[str]) -> tuple[str, ...]:
        return tuple(sorted({other for player in players for other in await self._blocks.of(player)}))

    async def _is_playing(self, player: str, recent: Recent) -> bool:
        """The match itself is read, so that a player can queue the moment that it ends."""
        for match_id in recent.playing:
            record = await self._reader.recent_record(match_id)
            if record is None or record.ended:
                await self._history.forget_playing(player, match_id)
            elif any(one == player and not record.stand_in_at(seat) for seat, one in enumerate(record.seats)):
                return True
        return False

    async def _last_aborted_with(self, player: str) -> set[str]:
        """The players of their newest matches that were aborted. It returns once those are in their history."""
        avoided = set[str]()
        for match_id in await self._history.newest_matches(player):
            record = await self._reader.recent_record(match_id)
            if record is None or not record.is_aborted or self._now_ms() > record.changed_ms + _AVOIDED_FOR_MS:
                continue
            people = {other for other in record.seats if other and not is_bot(other)}
            while self._has_quotas and len(people) > 1 and self._now_ms() < record.changed_ms + _COUNTED_WITHIN_MS:
                if await self._history.has_noted_abort(player, match_id):
                    break
                await asyncio.sleep(_POLL_EVERY_S)
            avoided |= people
        return avoided
