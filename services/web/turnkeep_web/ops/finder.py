"""Finds running matches and their players for an operator, private matches too."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from turnkeep import limits
from turnkeep.accounts.players import Players
from turnkeep.admin.actions import parse_id
from turnkeep.engine.catalog import Catalog
from turnkeep.game.bots import is_bot
from turnkeep.matches.running import UnfinishedMatches
from turnkeep.names import sign_in_form
from turnkeep.refusals import Refused

Json = dict[str, Any]


@dataclass(eq=False)
class Finder:
    catalog: Catalog
    players: Players
    unfinished: UnfinishedMatches

    async def live(self, offset: int, limit: int) -> Json:
        size, match_ids = await self.unfinished.all_live(self.catalog.names, offset, limit)
        is_whole = await self.unfinished.are_all_listed()
        return {"items": await self._described(match_ids), "size": size, "is_whole": is_whole}

    async def search(self, text: str, before_ms: int | None) -> Json:
        """Guests' names have no index, so they are looked for among the players of running matches.

        One call reads a bounded number of those, and says where the next goes on.
        """
        match_ids, next_ms = await self.unfinished.all_live_before(
            self.catalog.names, before_ms, limits.OPS_SEARCH_MATCHES
        )
        seated: set[str] = set()
        for start in range(0, len(match_ids), limits.PAGE_ITEMS):
            records = await self.unfinished.records(match_ids[start : start + limits.PAGE_ITEMS])
            seated.update(player for record in records.values() for player in record.seats if player)
        wanted = sign_in_form(text)
        forms = {player: sign_in_form(name) for player, name in (await self.players.names([*seated])).items()}
        # The shortest come first, so an exact name does.
        alike = sorted((len(form), form, player) for player, form in forms.items() if wanted and wanted in form)
        exact = [*await self.players.names(_ids_in(text)), *(await self.players.signing_in_as([text])).values()]
        found = [*dict.fromkeys([*exact, *(player for _, _, player in alike)])]
        shown = await self.named(found[: limits.PAGE_ITEMS])
        items = [
            {**player, "exact": player["id"] in exact, "running": await self._running_of(player["id"])}
            for player in shown.values()
        ]
        is_whole = await self.unfinished.are_all_listed()
        return {"items": items, "size": len(found), "next_before_ms": next_ms, "is_whole": is_whole}

    async def named(self, player_ids: Iterable[str]) -> dict[str, Json]:
        unique = [*dict.fromkeys(player_ids)]
        names, banned = await self.players.shown(unique), await self.players.banned_among(unique)
        return {
            player: {"id": player, **names[player]._asdict(), "bot": is_bot(player), "banned": player in banned}
            for player in unique
        }

    async def _running_of(self, player: str) -> list[Json]:
        match_ids = await self.unfinished.running_of(player, 0, limits.PAGE_ITEMS, lambda _: None, private_too=True)
        return await self._described(match_ids)

    async def _described(self, match_ids: Sequence[str]) -> list[Json]:
        """It runs no game code, so a match whose rules fail is listed too."""
        records = await self.unfinished.records(match_ids)
        players = await self.named(player for record in records.values() for player in record.seats if player)
        return [
            {
                "id": match,
                "game": record.game,
                "private": record.private,
                "changed_ms": record.changed_ms,
                "players": [players[player] for player in record.seats if player],
            }
            for match, record in records.items()
        ]


def _ids_in(text: str) -> list[str]:
    try:
        return [parse_id(text)]
    except Refused:
        return []
