"""Rematches: the first player to request one creates it, and the others join it by requesting it too.

Its id is derived from the old match's secret seed, so two players who request it at once end up in one match.
"""

import asyncio
import contextlib
from functools import partial
from typing import Any

from turnkeep import limits
from turnkeep.accounts.players import Player
from turnkeep.engine.catalog import Catalog
from turnkeep.engine.migration import whole_options
from turnkeep.engine.old_options import carried
from turnkeep.game import Game
from turnkeep.game.params import personal_fields
from turnkeep.game.parts import JOIN_WITH_CHOICES
from turnkeep.game.record import Record
from turnkeep.game.seating import not_seated
from turnkeep.ids import derived_id
from turnkeep.jsontext import canonical
from turnkeep.refusals import Refused, quoted
from turnkeep_gateway.matches.commands import CommandSender, command_envelope
from turnkeep_gateway.matches.creation import Creation
from turnkeep_gateway.matches.reader import Reader
from turnkeep_gateway.matches.reading import Reading, check_readable
from turnkeep_gateway.overload.costly_reads import Charge

_COMMAND_ID = "rematch"


class Rematches:
    def __init__(self, catalog: Catalog, creation: Creation, reader: Reader, commands: CommandSender) -> None:
        self._catalog = catalog
        self._creation = creation
        self._reader = reader
        self._commands = commands

    async def request(self, player: Player, match_id: str, own_options: dict[str, Any]) -> Reading:
        old = await self._played(player, match_id)
        for rematch_id, _ in await self._usable(old):
            if created := await self._create_if_absent(player, rematch_id, match_id, old, own_options):
                return created
            record = await self._reader.record(rematch_id)
            if not record.ended:
                if player.id not in record.seats:
                    await self._join(player, rematch_id, record, match_id, old, own_options)
                return await self._reader.read_after_command(rematch_id)
        raise Refused("too_many_offers", f"A rematch may be offered {limits.REMATCH_OFFERS} times.")

    async def current(self, player: Player, match_id: str, charge: Charge) -> tuple[Reading | None, int]:
        """The rematch that is on offer or in play, and how many more can be offered."""
        usable = await self._usable(await self._played(player, match_id))
        live = [rematch_id for rematch_id, record in usable if record and record.is_readable_by(player.id)]
        readings = await self._reader.read_many(live[:1], charge)
        return next(iter(readings), None), sum(record is None for _, record in usable)

    async def _played(self, player: Player, match_id: str) -> Record:
        old = await self._reader.record(match_id)
        check_readable(match_id, old, player.id)
        if player.id not in old.seats:
            raise not_seated()
        if not old.ended or old.places is None or None in old.seats:
            raise Refused("not_over", "A rematch follows a match that was played to its end.")
        return old

    async def _usable(self, old: Record) -> list[tuple[str, Record | None]]:
        """The ids whose matches have not ended. One in use comes first, since a deleted match frees an earlier id."""
        ids = [derived_id(old.seed, f"rematch {offer}") for offer in range(limits.REMATCH_OFFERS)]
        records = await asyncio.gather(*(self._find(rematch_id, old) for rematch_id in ids))
        usable = [(id, record) for id, record in zip(ids, records, strict=True) if not (record and record.ended)]
        return sorted(usable, key=lambda found: found[1] is None)

    async def _find(self, rematch_id: str, old: Record) -> Record | None:
        """A rematch is newer than its old match, so a fresh one needs no archive."""
        record = await self._reader.recent_record(rematch_id)
        if record is None and await self._creation.ids.is_archived(rematch_id, old.changed_ms):
            return await self._reader.record(rematch_id)
        return record

    async def _create_if_absent(
        self, player: Player, rematch_id: str, match_id: str, old: Record, own_options: dict[str, Any]
    ) -> Reading | None:
        while await self._find(rematch_id, old) is None:
            game = self._rules_for(old)
            options = await self._options(player.id, match_id, old, game) | own_options
            changes = await self._reader.rematch_options(match_id, player.id)
            inherited = [name for name, value in changes.items() if options.get(name) == value]
            try:
                return await self._creation.create(
                    player,
                    old.game,
                    options,
                    _COMMAND_ID,
                    chosen=await self._creation.ids.exactly(rematch_id, old.changed_ms),
                    seating=_seating(old, player.id),
                    inherited=inherited,
                    versions=[game.version],
                )
            except Refused as refusal:
                # Another player was quicker, perhaps under another version.
                if refusal.code == "id_reused" or await self._find(rematch_id, old):
                    break
                # Unless a roll-out has changed the version meanwhile, the refusal stands.
                if self._rules_for(old).version == game.version:
                    raise
        return None

    def _rules_for(self, old: Record) -> Game[Any]:
        """Its players stay with their version for as long as that takes new matches."""
        if self._creation.shares(old.game).get(old.rules_version):
            return self._catalog.version(old.game, old.rules_version)
        return self._creation.current(old.game)

    async def _check_terms(self, rematch_id: str, record: Record, game: Game[Any], expected: dict[str, Any]) -> None:
        """Requesting a rematch is not consent to a different clock or position."""
        offered = await self._reader.logs.options_of(rematch_id, record)
        if changed := self._reader.watchdog.evaluate(rematch_id, "options", lambda: _changed(game, offered, expected)):
            names = ", ".join(map(quoted, changed))
            raise Refused("other_terms", f"Rematch {rematch_id} differs in {names}. Ask with the same, or join it.")

    async def _options(self, creator: str, match_id: str, old: Record, game: Game[Any]) -> dict[str, Any]:
        """In the terms of `game`, which may be another version than the old match's."""
        changes = await self._reader.rematch_options(match_id, creator)
        options = await self._reader.logs.options_of(match_id, old) | changes
        if game.version != old.rules_version:
            state_json = (await self._reader.stored(match_id)).state
            recording = await self._reader.logs.recording(match_id)
            defaults = recording.default_options if recording else {}
            carry = partial(carried, self._catalog, game, old.rules_version, options, state_json, defaults)
            options = self._reader.watchdog.evaluate(match_id, "migrate", carry)
        personal = {
            *await self._reader.personal_options(match_id, old),
            *personal_fields(game.options),
        } - changes.keys()
        options = {name: value for name, value in options.items() if name not in personal}
        if old.invited is not None:
            options.pop("invited", None)
        opponent = next((player for player in old.seats if player != creator), None) if len(old.seats) <= 2 else None
        return options | {"opponent": opponent}

    async def _join(
        self, player: Player, rematch_id: str, record: Record, match_id: str, old: Record, own_options: dict[str, Any]
    ) -> None:
        """In a game with no standard or plain `join`, the player takes the seat by the game's own command."""
        (creation,) = await self._reader.logs.entries(rematch_id, 0, 1)
        game = self._catalog.version(record.game, record.rules_version)
        expected = await self._options(creation.player or "", match_id, old, game) | own_options
        await self._check_terms(rematch_id, record, game, expected)
        if (join := game.commands.get("join")) and (join.params is None or join is JOIN_WITH_CHOICES):
            personal = {name: value for name, value in own_options.items() if name in personal_fields(game.options)}
            params = {"options": personal} if personal and join.params else {}
            # With the seq, so that it is not taken for a repeat if the player has joined before and left.
            envelope = command_envelope(player, rematch_id, "join", params, f"{_COMMAND_ID}-{record.seq}")
            try:
                await self._commands.send_command(player, envelope, seats_in=game)
            except Refused as refusal:
                if refusal.code != "already_seated":
                    raise


def _seating(old: Record, creator: str) -> list[str] | None:
    """Teams keep their seats. Other tables keep their order, from the creator in seat 0. Two players need neither."""
    players = [player for player in old.seats if player]
    first = 0 if old.teams else players.index(creator)
    return [*players[first:], *players[:first]] if len(players) > 2 else None


def _changed(game: Game[Any], offered: dict[str, Any], expected: dict[str, Any]) -> list[str]:
    """The shared options that differ. A migration spells out the defaults, which is no difference."""
    personal = {name: value for name, value in offered.items() if name in personal_fields(game.options)}
    with contextlib.suppress(Refused):
        offered, expected = (whole_options(game, canonical(options | personal)) for options in (offered, expected))
    shared = (offered | expected).keys() - personal_fields(game.options)
    return sorted(name for name in shared if offered.get(name) != expected.get(name))
