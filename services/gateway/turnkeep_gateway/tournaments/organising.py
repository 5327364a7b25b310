"""The checks on creating and entering that reach beyond a tournament: the quota, the filter, blocks and sanctions."""

import contextlib
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from typing import Any

from turnkeep.accounts.sanctions import decode_sanction
from turnkeep.game.bots import is_bot
from turnkeep.game.record import SERVER
from turnkeep.ids import derived_id, is_id
from turnkeep.matches.creation_ids import CreationId
from turnkeep.redis import Unavailable
from turnkeep.refusals import Refused, quoted
from turnkeep.text import clean_line
from turnkeep.tournaments.quota import Quota
from turnkeep.tournaments.service import TournamentService
from turnkeep.tournaments.terms import Request, read_terms
from turnkeep_gateway.matches.creation import Creation
from turnkeep_gateway.messaging.text_filter import TextFilter


@dataclass(eq=False)
class Organising:
    service: TournamentService
    creation: Creation
    text_filter: TextFilter
    # None if rate limits are off.
    quota: Quota | None

    async def create(self, chosen: CreationId, by: str, request: Request, series: str | None = None) -> None:
        tournament_id = chosen.id
        game = self.creation.draw(request.game, tournament_id, request.options, None)
        if by != SERVER and (name := clean_line(request.name)):
            request = request.model_copy(update={"name": await self.text_filter.title(name, by)})
        # A repeat of a request that succeeded must succeed again.
        is_new = await self.service.store.find(tournament_id) is None
        if is_new:
            self.creation.admission.check_new_match()
            if by != SERVER and not request.private:
                await self._check_not_muted(by)
        # A series must go on even if one of its invited players has been erased since.
        if is_new and series is None:
            await self._check_exist("invited", request.invited or [])
        async with self._counted(by, tournament_id, request) if is_new else contextlib.nullcontext():
            await self.service.create(tournament_id, by, request, game, series, chosen.unused_ms)

    async def check(self, request: Request) -> None:
        """Refuses the terms that `create` would, and creates nothing."""
        catalog, game = self.creation.catalog, self.creation.draw(request.game, "", request.options, None)
        self.creation.watchdog.evaluate("", "setup", lambda: read_terms(catalog, game, request))
        await self._check_exist("invited", request.invited or [])

    async def join(self, tournament_id: str, player: str, options: dict[str, Any] | None, party: str | None) -> None:
        store = self.service.store
        creator = (await store.read(tournament_id)).creator
        if await store.entrant_of(tournament_id, player) is None:
            self.creation.admission.check_room()
            await self.creation.contacts.blocks.check(player, {creator} - {SERVER}, "A block keeps you out of this.")
        await self.service.join(tournament_id, player, options, party)

    async def check_may_play(self, player: str) -> None:
        """For a player whom a server names, and who has shown no token."""
        await self._check_exist("player", [player])
        if await self.creation.players.banned_among([player]):
            raise Refused("player_banned", f"Player {player} is banned, and cannot play.")

    async def invite(self, tournament_id: str, by: str, players: Sequence[str]) -> None:
        await self._check_exist("players", players)
        await self.service.invite(tournament_id, by, players)

    async def _check_not_muted(self, player: str) -> None:
        """A listed tournament's name is shown to everyone."""
        deployment = self.service.deployment
        stored = await self.service.router.call(("HGET", deployment.keys.player(player).key("profile"), "muted"))
        if (mute := decode_sanction(stored)) and not mute.is_over_at(deployment.now_ms()):
            raise mute.refusal("muted")

    async def _check_exist(self, field: str, players: Sequence[str]) -> None:
        if any(map(is_bot, players)):
            raise Refused("invalid_request", f"{field}: bots enter through fill_with_bots.")
        known = await self.creation.players.names([*filter(is_id, players)])
        if unknown := [player for player in players if player not in known]:
            raise Refused("unknown_player", f"{field}: there is no player {quoted(unknown[0])}.")

    @contextlib.asynccontextmanager
    async def _counted(self, by: str, tournament_id: str, request: Request) -> AsyncIterator[None]:
        if self.quota is None or by == SERVER:
            yield
            return
        # By content too, or a bad request could give back the place of a good one that has the same key.
        attempt = derived_id(tournament_id, request.model_dump_json())
        await self.quota.count(by, attempt)
        try:
            yield
        except Refused as refusal:
            if refusal.code != "unavailable":
                with contextlib.suppress(Unavailable):
                    await self.quota.forget(by, attempt)
            raise
