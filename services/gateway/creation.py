"""Creating a match: the checks that reach beyond its partition, and then its first letter."""

import contextlib
from typing import Any

from turnkeep import limits
from turnkeep.engine.catalog import Catalog
from turnkeep.engine.machine import parse
from turnkeep.ids import derived_id, new_id
from turnkeep.jsontext import canonical
from turnkeep.refusals import Refused
from turnkeep.store.endpoint import Unavailable
from turnkeep.store.lists import Lists
from turnkeep.store.messages import Mail
from turnkeep.store.players import Player, Players
from turnkeep_services.gateway.envoy import Envoy
from turnkeep_services.gateway.reader import Reader, Reading


class Creation:
    def __init__(
        self, catalog: Catalog, players: Players, lists: Lists, envoy: Envoy, reader: Reader, *, quotas: bool
    ) -> None:
        self._catalog = catalog
        self._players = players
        self._lists = lists
        self._envoy = envoy
        self._reader = reader
        self._has_quotas = quotas

    async def create(self, player: Player, game_name: str, options: dict[str, Any], key: str | None) -> Reading:
        game = self._catalog.newest(game_name)
        text = canonical(options)
        opponent = parse(game.options, text, "invalid_options").opponent
        if opponent and not await self._players.names([opponent]):
            raise Refused("unknown_player", f"opponent: there is no player {opponent!r}.")
        match_id = new_id() if key is None else derived_id(player.id, key)
        await self._reserve(player, match_id)
        try:
            await self._envoy.ask(player, match_id, Mail("create", game.name, player.id, player.name, key), text)
        except Refused as refusal:
            if refusal.code != "unavailable":
                await self._release(player, match_id)
            raise
        reading = await self._reader.read_after_command(match_id)
        if reading.record.status != "open":
            await self._release(player, match_id)
        return reading

    async def _reserve(self, player: Player, match_id: str) -> None:
        quota = limits.OPEN_MATCHES_PER_PLAYER
        if not self._has_quotas or await self._lists.reserve_open(player.id, match_id, quota):
            return
        # A repeat of a request that succeeded must succeed again, whatever the quota is by now.
        if not await self._reader.read_many([match_id]):
            detail = f"You have {quota} matches waiting for players. End one first."
            raise Refused("too_many_open_matches", detail, retry_after_ms=60_000)

    async def _release(self, player: Player, match_id: str) -> None:
        if self._has_quotas:
            # A place that is not given back lapses by itself.
            with contextlib.suppress(Unavailable):
                await self._lists.release_open(player.id, match_id)
