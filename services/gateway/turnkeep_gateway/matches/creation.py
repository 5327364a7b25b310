"""Creates matches: makes the checks that reach beyond the match's partition, and then sends its `create` envelope."""

import contextlib
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from turnkeep import limits
from turnkeep.accounts.players import Player, Players
from turnkeep.engine.catalog import Catalog
from turnkeep.engine.formats import Arrangement
from turnkeep.engine.old_options import default_options, in_current_terms, unknown_names
from turnkeep.engine.stored_types import ENVELOPE
from turnkeep.game import Game, Options
from turnkeep.game.bots import is_bot
from turnkeep.game.params import invited_by, parse
from turnkeep.game.record import SERVER, Brought
from turnkeep.ids import derived_id, new_id
from turnkeep.jsontext import canonical
from turnkeep.matches.creation_ids import CreationId, CreationIds
from turnkeep.matches.lists import Lists
from turnkeep.process.watchdog import Watchdog
from turnkeep.redis import Unavailable
from turnkeep.refusals import Refused, created_by_servers
from turnkeep.runtime.leases import Offer
from turnkeep.runtime.mailbox import Envelope
from turnkeep.runtime.rollouts import in_order_for, shares_of
from turnkeep_gateway.matches.commands import SERVER_PLAYER, CommandSender
from turnkeep_gateway.matches.contacts import Contacts
from turnkeep_gateway.matches.reader import Reader
from turnkeep_gateway.matches.reading import Reading
from turnkeep_gateway.overload.admission import Admission


@dataclass(eq=False)
class Creation:
    catalog: Catalog
    players: Players
    lists: Lists
    commands: CommandSender
    reader: Reader
    admission: Admission
    watchdog: Watchdog
    has_quotas: bool
    contacts: Contacts
    # The game versions of each live worker, as of the last heartbeat.
    worker_offers: Collection[Offer] = ()

    def __post_init__(self) -> None:
        self.ids = CreationIds(self.reader.router, self.reader.deployment, self.reader.archive)

    async def _id_for(self, creator: str, key: str | None) -> CreationId:
        return CreationId(new_id()) if key is None else await self.ids.for_key(derived_id(creator, key))

    def current(self, game_name: str) -> Game[Any]:
        """The version that most new matches are played under."""
        shares = self.shares(game_name)
        return self.catalog.version(game_name, max(shares, key=shares.__getitem__))

    def shares(self, game_name: str) -> dict[int, float]:
        """The versions on offer, each with its percentage of new matches."""
        playable = self.catalog.playable(game_name, self.worker_offers)
        if shares := shares_of(game_name, playable, self.reader.deployment.rollouts):
            return shares
        raise Refused("no_new_matches", f"Every version of {game_name} that can be played at present is withdrawn.")

    def draw(self, game_name: str, id: str, options: dict[str, Any], understood: Collection[int] | None) -> Game[Any]:
        """The version for the match or the ticket with this id. It passes over one that cannot read the options."""
        versions = in_order_for(game_name, self.shares(game_name), id, understood)
        games = [self.catalog.version(game_name, version) for version in versions]
        for game in games if len(games) > 1 else ():
            with contextlib.suppress(Refused):
                self.watchdog.evaluate(
                    "", "options", partial(parse, game.options, canonical(options), "invalid_options")
                )
                return game
        return games[0]

    async def _version_for(
        self,
        game_name: str,
        match_id: str,
        key: str | None,
        options: dict[str, Any],
        understood: Collection[int] | None,
    ) -> Game[Any]:
        """A repeat of a request gets the version that it got before, even after a deploy, a roll-out or a migration."""
        may_differ = understood or self.reader.deployment.rollouts or unknown_names(self.current(game_name), options)
        is_repeat = key is not None and may_differ and await self.reader.recent_record(match_id)
        first = await self.reader.logs.first_version(match_id, game_name) if is_repeat else None
        if first and self.catalog.has(game_name, first):
            return self.catalog.version(game_name, first)
        return self.draw(game_name, match_id, options, understood)

    def _in_terms_of(self, game: Game[Any], options: dict[str, Any]) -> dict[str, Any]:
        """An app from before a deploy still sends the old names. Defaults stay unsaid, since some are personal."""
        if not unknown_names(game, options):
            return options

        def translate() -> dict[str, Any]:
            current, defaults = in_current_terms(self.catalog, game, options), default_options(game)
            return {
                name: own for name, own in current.items() if name in options or (name, own) not in defaults.items()
            }

        return self.watchdog.evaluate("", "options", translate)

    async def arrange(
        self,
        game_name: str,
        options: dict[str, Any],
        arrangement: Arrangement,
        personal: Mapping[str, dict[str, Any]],
        key: str | None,
        versions: Collection[int] | None = None,
    ) -> Reading:
        match_id = (chosen := await self._id_for(SERVER, key)).id
        game = await self._version_for(game_name, match_id, key, options, versions)
        options = self._in_terms_of(game, options)
        _check_bots(game, arrangement.players)
        if game.on_terms:
            self._read_options(game, canonical(options))
        if personal or len(set(arrangement.players)) < len(arrangement.players):
            ENVELOPE.require(2)
        await self._admit(match_id)
        envelope = _create_envelope(SERVER_PLAYER, game, chosen, key, canonical(options))
        envelope.arrangement = arrangement
        envelope.brought = {player: Brought(own) for player, own in personal.items()} or None
        await self.commands.send_command(SERVER_PLAYER, envelope)
        return await self.reader.read_after_command(match_id)

    async def create(
        self,
        player: Player,
        game_name: str,
        options: dict[str, Any],
        key: str | None,
        *,
        chosen: CreationId | None = None,
        seating: list[str] | None = None,
        inherited: Collection[str] = (),
        versions: Collection[int] | None = None,
    ) -> Reading:
        """`seating` names the player whom each seat is kept for. `inherited` is for `@game.terms`."""
        match_id = (chosen := chosen or await self._id_for(player.id, key)).id
        game = await self._version_for(game_name, match_id, key, options, versions)
        if not game.clients_create:
            raise created_by_servers(game.name)
        text = canonical(self._in_terms_of(game, options))
        parsed = self._read_options(game, text, inherited)
        _check_bots(game, [parsed.opponent, *(seating or ())])
        await self._check_exist("opponent", [parsed.opponent] if parsed.opponent else [])
        await self._check_exist("invited", invited := invited_by(parsed) or [])
        if seating or invited:
            ENVELOPE.require(2)
        if any(map(is_bot, invited)):
            raise Refused("invalid_options", "invited: a bot needs no invitation. Seat it with the command add_bot.")
        await self._admit(match_id)
        reservation = await self._reserve(player, match_id)
        envelope = _create_envelope(player, game, chosen, key, text)
        envelope.seating = seating
        try:
            async with self.contacts.inviting(player.id, [parsed.opponent, *invited, *(seating or ())], match_id):
                await self.commands.send_command(player, envelope)
        except Refused as refusal:
            if refusal.code != "unavailable":
                await self._release(player, match_id, reservation)
            raise
        reading = await self.reader.read_after_command(match_id)
        if reading.record.status != "open":
            await self._release(player, match_id, reservation)
        return reading

    def _read_options(self, game: Game[Any], text: bytes, inherited: Collection[str] = ()) -> Options:
        def read() -> Options:
            options = parse(game.options, text, "invalid_options")
            if game.on_terms:
                game.on_terms(options, inherited)
            return options

        return self.watchdog.evaluate("", "options", read)

    async def _check_exist(self, option: str, player_ids: list[str]) -> None:
        if player_ids and (unknown := sorted(set(player_ids) - set(await self.players.names(player_ids)))):
            raise Refused("unknown_player", f"{option}: there is no player {unknown[0]!r}.")

    async def _admit(self, match_id: str) -> None:
        try:
            self.admission.check_new_match()
        except Refused:
            # A repeat of a request that succeeded must succeed again.
            if not await self.reader.recent_record(match_id):
                raise

    async def _reserve(self, player: Player, match_id: str) -> bytes | None:
        if not self.has_quotas:
            return None
        quota = limits.OPEN_MATCHES_PER_PLAYER
        reservation = await self.lists.reserve_open(player.id, match_id, quota)
        # A repeat of a request that succeeded must succeed again, whatever the quota is by now.
        if reservation is None and not await self.reader.recent_record(match_id):
            detail = f"You have {quota} matches waiting for players. End one first."
            raise Refused("too_many_open_matches", detail, retry_after_ms=60_000)
        return reservation

    async def _release(self, player: Player, match_id: str, reservation: bytes | None) -> None:
        if reservation:
            # A reservation that is not released expires by itself.
            with contextlib.suppress(Unavailable):
                await self.lists.release_open(player.id, match_id, reservation)


def _create_envelope(sender: Player, game: Game[Any], chosen: CreationId, key: str | None, options: bytes) -> Envelope:
    return Envelope(
        "create",
        game.name,
        sender.id,
        sender.name,
        key,
        version=game.version,
        actor_id=chosen.id,
        unused_ms=chosen.unused_ms,
        params=options,
        is_guest=sender.is_guest,
    )


def _check_bots(game: Game[Any], players: Iterable[str | None]) -> None:
    for player in players:
        if is_bot(player) and player not in game.bots:
            raise Refused("unknown_player", f"{game.name} has no bot {player!r}. /v1/games/{game.name} lists its own.")
