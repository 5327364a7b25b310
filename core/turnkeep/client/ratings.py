"""The client's calls for ladders, ratings and seasons."""

from typing import Any

from turnkeep.client.base import BaseClient
from turnkeep.client.http import api_path


class RatingCalls(BaseClient):
    async def ladders(self, game: str, *, offset: int = 0, limit: int = 20) -> list[dict[str, Any]]:
        """The game's own ladder, and those of its modes that have a result."""
        return await self._items(api_path("games", game, "ladders"), offset, limit)

    async def ratings(self, player_id: str, *, offset: int = 0, limit: int = 20) -> list[dict[str, Any]]:
        """The player's standing on each ladder that they are on."""
        return await self._items(api_path("players", player_id, "ratings"), offset, limit)

    async def past_ratings(self, player_id: str, *, offset: int = 0, limit: int = 20) -> list[dict[str, Any]]:
        """The player's final standing in each ended season that they played in."""
        return await self._items(api_path("players", player_id, "seasons"), offset, limit)

    async def seasons(self, ladder: str, *, offset: int = 0, limit: int = 20) -> list[dict[str, Any]]:
        """Newest first, and so starting with the current one."""
        return await self._items(api_path("ladders", ladder, "seasons"), offset, limit)

    async def ladder(
        self, ladder: str, *, season: int | None = None, offset: int = 0, limit: int = 20
    ) -> list[dict[str, Any]]:
        return await self._items(api_path("ladders", ladder), offset, limit, season=season)

    async def standing(self, ladder: str, player_id: str, *, season: int | None = None) -> dict[str, Any]:
        return await self._get(api_path("ladders", ladder, "players", player_id), season=season)

    async def ladder_around(
        self, ladder: str, player_id: str, *, season: int | None = None, limit: int = 20
    ) -> list[dict[str, Any]]:
        return await self._items(
            api_path("ladders", ladder, "players", player_id, "around"), None, limit, season=season
        )

    async def rating_history(
        self, ladder: str, player_id: str, *, offset: int = 0, limit: int = 20
    ) -> list[dict[str, Any]]:
        return await self._items(api_path("ladders", ladder, "players", player_id, "history"), offset, limit)

    async def match_ratings(self, match_id: str) -> dict[str, Any]:
        """Each seat's rating before the match's result, and its change once that is counted."""
        return await self._get(api_path("matches", match_id, "ratings"))

    async def uncounted_matches(
        self, ladder: str, player_id: str, *, offset: int = 0, limit: int = 20
    ) -> list[dict[str, Any]]:
        """The player's rated matches that did not count in full, with the reasons."""
        return await self._items(api_path("ladders", ladder, "players", player_id, "uncounted"), offset, limit)

    async def factions(
        self, ladder: str, *, season: int | None = None, offset: int = 0, limit: int = 20
    ) -> list[dict[str, Any]]:
        return await self._items(api_path("ladders", ladder, "factions"), offset, limit, season=season)
