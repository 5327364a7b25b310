"""The calls that a load test makes with a server key."""

import secrets
from collections.abc import Mapping, Sequence
from typing import Any

from turnkeep import limits
from turnkeep.client.addresses import Gateways
from turnkeep.client.http import Http
from turnkeep.refusals import Refused
from turnkeep_services.cli.failure import Failure

_PATIENCE_S = 30


class BackEnd:
    def __init__(self, urls: Sequence[str], key: str) -> None:
        self._http = Http(Gateways(urls), _PATIENCE_S)
        self._key = key

    async def check_key(self) -> None:
        try:
            await self._http.request("GET", "/v1/server/results", self._key, query={"limit": 1})
        except Refused as refusal:
            raise Failure(f"--server-key: {refusal.detail}") from None

    async def create_match(
        self, game: str, players: Sequence[str], options: Mapping[str, Any], setup: Mapping[str, Any]
    ) -> str:
        body = {"game": game, "players": players, "options": options, "setup": setup}
        command_id = secrets.token_urlsafe(12)
        response = await self._http.request("POST", "/v1/server/matches", self._key, body=body, key=command_id)
        return str(response.json()["id"])

    async def log(self, match_id: str) -> list[dict[str, Any]]:
        entries: list[dict[str, Any]] = []
        while True:
            query = {"offset": len(entries), "limit": limits.PAGE_ITEMS}
            response = await self._http.request("GET", f"/v1/server/matches/{match_id}/log", self._key, query=query)
            entries += (page := response.json()["items"])
            if len(page) < limits.PAGE_ITEMS:
                return entries

    async def close(self) -> None:
        await self._http.close()
