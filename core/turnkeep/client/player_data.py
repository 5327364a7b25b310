"""The client's calls for the documents that a game keeps for each player."""

import secrets
from collections.abc import Mapping
from typing import Any

from turnkeep.client.base import BaseClient
from turnkeep.client.http import api_path


class PlayerDataCalls(BaseClient):
    async def player_data(self, game: str, player_id: str) -> list[dict[str, Any]]:
        """The player's documents that this client may read, each with `document`, `version` and `value`."""
        return list((await self._get(api_path("players", player_id, "data", game)))["items"])

    async def get_document(self, game: str, player_id: str, document: str) -> dict[str, Any]:
        return await self._get(api_path("players", player_id, "data", game, document))

    async def put_document(
        self, game: str, player_id: str, document: str, value: Mapping[str, Any], *, if_version: int | None = None
    ) -> dict[str, Any]:
        """Replaces one of the player's own documents. With `if_version`, it is refused if another write came first."""
        path, body = api_path("players", player_id, "data", game, document), {"value": value, "if_version": if_version}
        return dict(
            (await self._http.request("PUT", path, self._token, body=body, key=secrets.token_urlsafe(12))).json()
        )
