"""What a gateway does with tournaments. `by` is a player's id or SERVER. Every call is safe to repeat."""

import hashlib
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from turnkeep.accounts.blocks import Blocks
from turnkeep.engine.catalog import Catalog
from turnkeep.engine.stored_types import ENVELOPE, LOG_ENTRY, OUTBOX_EVENT, RECORD
from turnkeep.game import Game
from turnkeep.game.record import SERVER, Brought
from turnkeep.jsontext import canonical
from turnkeep.matches.archive import Archive
from turnkeep.parties.store import Parties
from turnkeep.player_data.documents import read_for_rules
from turnkeep.process.watchdog import Watchdog
from turnkeep.ratings.ladders import LadderStore
from turnkeep.redis import RedisRouter
from turnkeep.refusals import Refused, created_by_servers
from turnkeep.runtime.deployment import Deployment
from turnkeep.runtime.dispatcher import Dispatcher
from turnkeep.tournaments import commands
from turnkeep.tournaments.archived import restore
from turnkeep.tournaments.creation import rules_for
from turnkeep.tournaments.forgetting import recall
from turnkeep.tournaments.forgotten import TournamentIds
from turnkeep.tournaments.model import Terms, is_tournament_id
from turnkeep.tournaments.store import Tournaments
from turnkeep.tournaments.terms import Request, check_brought, read_terms


@dataclass(eq=False)
class TournamentService:
    router: RedisRouter
    deployment: Deployment
    dispatcher: Dispatcher
    catalog: Catalog
    watchdog: Watchdog
    archive: Archive | None = None

    def __post_init__(self) -> None:
        self.store = Tournaments(self.router, self.deployment, self.archive)
        self.ids = TournamentIds(self.router, self.deployment, self.archive)

    async def create(
        self,
        tournament_id: str,
        by: str,
        request: Request,
        game: Game[Any],
        series: str | None = None,
        unused_ms: int = sys.maxsize,
    ) -> None:
        """`unused_ms` is that of the CreationId, unless the id is random."""
        for stored_type in (ENVELOPE, LOG_ENTRY, OUTBOX_EVENT, RECORD):
            stored_type.require(2)
        if by != SERVER and not game.clients_create:
            raise created_by_servers(game.name)
        terms = self.watchdog.evaluate("", "setup", lambda: read_terms(self.catalog, game, request, series))
        digest = hashlib.blake2b(canonical(request.model_dump()), digest_size=8).hexdigest()
        if by != SERVER:
            await self.store.note_players(tournament_id, [by])
        invited = request.invited or []
        command = commands.Create(terms, digest, invited, await self._blocked(by, invited))
        envelope = commands.envelope_for(tournament_id, by, command)
        envelope.unused_ms = unused_ms
        try:
            await self.dispatcher.send_command(envelope)
        except Refused as refusal:
            if refusal.code == "invalid_request":
                await self.store.forget_player(tournament_id, by)
            raise
        # A consumer does this too, but the creator may look for it first.
        await self.store.put_in_lists(await self.store.read(tournament_id))

    async def join(
        self, tournament_id: str, player: str, options: dict[str, Any] | None = None, party: str | None = None
    ) -> None:
        """An entrant who gives no options keeps those that they had."""
        tournament = await self.store.read(tournament_id)
        terms, command = tournament.terms, commands.Join()
        is_entered = await self.store.entrant_of(tournament_id, player) is not None
        # An ended one refuses them, and their list may have it in the archive already.
        if tournament.status != "ended" and (options or party or not is_entered):
            game = rules_for(self.catalog, self.deployment.rollouts, terms)
            command.options = await self._chosen_options(game, player, options or {}, party)
            command.players = tuple(command.options)
            if not is_entered:
                command.rating = await self._admitted_rating(terms, command.players)
            await self._check_options(game, terms, command.options)
            await self.store.note_players(tournament_id, command.players)
        await self._send(tournament_id, player, command)

    async def leave(self, tournament_id: str, player: str, *, if_open: bool = False) -> None:
        await self._send(tournament_id, player, commands.Leave(if_open))

    async def start(self, tournament_id: str, by: str) -> None:
        await self._send(tournament_id, by, commands.Start())

    async def cancel(self, tournament_id: str, by: str) -> None:
        await self._send(tournament_id, by, commands.Cancel())

    async def invite(self, tournament_id: str, by: str, players: Sequence[str]) -> None:
        await self._send(tournament_id, by, commands.Invite([*players], await self._blocked(by, players)))

    async def remove(self, tournament_id: str, by: str, entrant_id: str) -> None:
        await self._restore_for(by, tournament_id)
        await self._send(tournament_id, by, commands.Remove(entrant_id))

    async def correct(
        self, tournament_id: str, by: str, number: int, places: Sequence[int] | None, revision: int | None = None
    ) -> None:
        """`places` are by side, and None makes the match void."""
        await self._restore_for(by, tournament_id)
        if not (found := await self.store.numbered(tournament_id, [number])):
            raise commands.unknown_pairing(number)
        command = commands.Correct(number, found[0].entrants[0], None if places is None else [*places], revision)
        await self._send(tournament_id, by, command)

    async def _restore_for(self, by: str, tournament_id: str) -> None:
        if by in (SERVER, (await self.store.read(tournament_id)).creator):
            await recall(self.router, self.deployment, self.archive, tournament_id)
            await restore(self.router, self.deployment, self.archive, tournament_id)

    async def _blocked(self, by: str, players: Sequence[str]) -> list[str]:
        return [] if by == SERVER else sorted(await Blocks(self.router, self.deployment.keys).between(by, players))

    async def _chosen_options(
        self, game: Game[Any], player: str, options: dict[str, Any], party_id: str | None
    ) -> dict[str, dict[str, Any]]:
        """By player, the sender first. A party's members have chosen theirs in the party."""
        chosen = {player: dict[str, Any]()}
        if party_id is not None:
            party = await Parties(self.router, self.deployment).read(party_id)
            party.check_leader(player)
            chosen |= {member_id: member.options.get(game.name, {}) for member_id, member in party.members.items()}
        return chosen | {player: chosen[player] | options}

    async def _admitted_rating(self, terms: Terms, players: Sequence[str]) -> int:
        if len(players) != terms.team_size:
            takes = f"parties of {terms.team_size}" if terms.team_size > 1 else "single players"
            raise Refused("wrong_party_size", f"party: this tournament takes {takes}.")
        ratings = await LadderStore(self.router, self.deployment.keys, terms.ladder).ratings_of(players)
        if terms.min_rating is not None and min(ratings) < terms.min_rating:
            raise Refused("rating_out_of_range", f"It is for ratings from {terms.min_rating}, not {min(ratings)}.")
        if terms.max_rating is not None and max(ratings) > terms.max_rating:
            raise Refused("rating_out_of_range", f"It is for ratings up to {terms.max_rating}, not {max(ratings)}.")
        return sum(ratings) // len(ratings)

    async def _check_options(self, game: Game[Any], terms: Terms, chosen: dict[str, dict[str, Any]]) -> None:
        data = await read_for_rules(self.router, self.deployment.keys, game, chosen)
        for index, (player, options) in enumerate(chosen.items()):
            check = partial(check_brought, self.catalog, game, terms, Brought(options, data.get(player)))
            try:
                self.watchdog.evaluate("", "setup", check)
            except Refused as refusal:
                whose = f"For party member {player}: " if index else ""
                raise Refused(refusal.code, whose + refusal.detail) from None

    async def _send(self, tournament_id: str, sender: str, command: commands.Command) -> None:
        if not is_tournament_id(tournament_id):
            raise commands.unknown_tournament(tournament_id)
        try:
            await self.dispatcher.send_command(commands.envelope_for(tournament_id, sender, command))
        except Refused as refusal:
            is_unknown = refusal.code == "unknown_tournament"
            if not (is_unknown and await recall(self.router, self.deployment, self.archive, tournament_id)):
                raise
            await self.dispatcher.send_command(commands.envelope_for(tournament_id, sender, command))
