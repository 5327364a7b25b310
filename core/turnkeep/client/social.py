"""The client's calls for blocks, chat, reports and notices."""

from typing import Any

from turnkeep.client.base import BaseClient
from turnkeep.client.follow import Notices
from turnkeep.client.http import api_path


class SocialCalls(BaseClient):
    async def block(self, player_id: str) -> None:
        """Keeps the two players apart in challenges, open matches, parties, chat and pools."""
        await self._http.request("PUT", api_path("blocks", player_id), self._token)

    async def unblock(self, player_id: str) -> None:
        await self._http.request("DELETE", api_path("blocks", player_id), self._token)

    async def blocks(self, *, offset: int = 0, limit: int = 50) -> list[dict[str, Any]]:
        """The players whom this one has blocked, newest first."""
        return await self._items("/v1/blocks", offset, limit)

    async def say(self, match_id: str, text: str, *, room: str = "players") -> dict[str, Any]:
        return await self._post(api_path("matches", match_id, "chat"), {"text": text, "room": room}, is_idempotent=True)

    async def follow_chat(self, match_id: str, *, room: str = "players", after: int = 0) -> Notices:
        """The room's stored messages, and then each new one."""
        return await self._connected().follow({"chat": match_id, "room": room}, after)

    async def report(
        self,
        player_id: str | None = None,
        *,
        match: str | None = None,
        party: str | None = None,
        room: str = "players",
        line: int | None = None,
        reason: str = "other",
        comment: str = "",
    ) -> dict[str, Any]:
        """Reports a player to the moderators, or the chat line with the id `line` in a match or a party."""
        body = {"player": player_id, "match": match, "party": party, "room": room, "line": line}
        return await self._post("/v1/reports", body | {"reason": reason, "comment": comment}, is_idempotent=True)

    async def notices(self, *, board: str | None = None, offset: int = 0, limit: int = 20) -> list[dict[str, Any]]:
        """The notices in the player's inbox, or on a game's board, newest first."""
        return await self._items(api_path("games", board, "notices") if board else "/v1/notices", offset, limit)

    async def follow(self, *, board: str | None = None, after: int | None = None) -> Notices:
        """New notices in the player's inbox or on a game's board, or all since the one with the id `after`."""
        return await self._connected().follow({"board": board}, after)
