"""The client's calls for games, and for finding, playing and exporting their matches."""

import asyncio
import contextlib
import secrets
import time
from collections.abc import Iterable, Mapping
from typing import Any, Literal

from turnkeep.client.base import BaseClient
from turnkeep.client.http import api_path
from turnkeep.client.models import Match
from turnkeep.client.watch import Watch
from turnkeep.refusals import Refused

_EXPORT_POLL_S = 0.25
_TICKET_WAIT_MS = 5000


class MatchCalls(BaseClient):
    async def describe_game(self, game: str) -> dict[str, Any]:
        """Its `rules_version`, and JSON Schemas of its `options` and `commands`."""
        return await self._get(api_path("games", game))

    async def rules(self, game: str) -> dict[str, Any]:
        return await self._get(api_path("games", game, "rules"))

    async def challenges(self, game: str, *, offset: int = 0, limit: int = 20) -> list[Match]:
        return await self._page(api_path("games", game, "challenges"), offset, limit)

    async def live_matches(self, game: str, *, offset: int = 0, limit: int = 20) -> list[Match]:
        return await self._page(api_path("games", game, "live"), offset, limit)

    async def matches_of(
        self, player_id: str, *, status: Literal["running", "open"] | None = None, offset: int = 0, limit: int = 20
    ) -> list[Match]:
        return await self._page(api_path("players", player_id, "matches"), offset, limit, status=status)

    async def create_match(
        self,
        game: str,
        options: Mapping[str, Any] | None = None,
        *,
        command_id: str | None = None,
        versions: Iterable[int] | None = None,
    ) -> Match:
        """`versions` are those of the game's rules that this program understands."""
        body = {"game": game, "options": options, **({} if versions is None else {"versions": [*versions]})}
        key = command_id or secrets.token_urlsafe(12)
        response = await self._http.request("POST", "/v1/matches", self._token, body=body, key=key)
        return Match.from_json(response.json())

    async def find_match(
        self,
        game: str,
        options: Mapping[str, Any] | None = None,
        *,
        party: str | None = None,
        min_rating: int | None = None,
        max_rating: int | None = None,
        versions: Iterable[int] | None = None,
        timeout_s: float | None = None,
    ) -> Match:
        """Waits to be paired. Raises TimeoutError if `timeout_s` runs out. The ticket is then cancelled.

        With `party`, its leader queues all its members, who call `wait_for_match`.
        """
        understood = None if versions is None else [*versions]
        more = {"party": party, "min_rating": min_rating, "max_rating": max_rating, "versions": understood}
        request = {"game": game, "options": options} | {name: own for name, own in more.items() if own is not None}
        return await self._match_of(await self._post("/v1/tickets", request, is_idempotent=True), timeout_s)

    async def wait_for_match(self, ticket_id: str, *, timeout_s: float | None = None) -> Match:
        """Like `find_match`, for the `ticket` of a `queued` notice. A time-out cancels it for the whole party."""
        return await self._match_of(await self._get(api_path("tickets", ticket_id)), timeout_s)

    async def rematch(self, match_id: str, options: Mapping[str, Any] | None = None) -> Match:
        """Offers a rematch, or joins the one that is on offer."""
        return Match.from_json(await self._post(api_path("matches", match_id, "rematch"), {"options": options}))

    async def get_rematch(self, match_id: str) -> Match | None:
        """The rematch that is on offer or in play. It offers and joins nothing."""
        match = (await self._get(api_path("matches", match_id, "rematch")))["match"]
        return Match.from_json(match) if match else None

    async def invitation(self, match_id: str) -> dict[str, Any]:
        """Whether the caller could take a seat, even in a private match, and if so on what terms."""
        return await self._get(api_path("matches", match_id, "invitation"))

    async def get_match(self, match_id: str, *, at: int | None = None) -> Match:
        return Match.from_json(await self._get(api_path("matches", match_id), at=at))

    async def export(self, match_id: str, name: str) -> str:
        """The match in one of its game's formats, such as "pgn"."""
        return (await self._http.request("GET", api_path("matches", match_id, name), self._token)).text

    async def export_matches(self, game: str, name: str, *, timeout_s: float = 300, partial: bool = False) -> str:
        """The player's ended matches of a game, oldest first, in one of its formats. It waits for the server's job.

        Raises Refused if some matches cannot be exported, unless `partial` is set.
        """
        path, until_s = api_path("exports", game, name), time.monotonic() + timeout_s
        parts, offset = [], 0
        while offset is not None:
            await self._http.request("POST", f"{path}?offset={offset}", self._token)
            while (export := await self._get(path))["status"] != "ready":
                if time.monotonic() > until_s:
                    raise Refused("unavailable", "The export is not ready yet. Is `turnkeep jobs` running?")
                await asyncio.sleep(_EXPORT_POLL_S)
            file = await self._http.request("GET", f"{path}/file", self._token)
            # Another device of the player's may have replaced this request with its own.
            if export["offset"] == offset and await self._get(path) == export and file.status_code == 200:
                if export["left_out"] and not partial:
                    raise Refused("export_incomplete", f"{export['left_out']} of the matches could not be written.")
                parts.append(file.text)
                offset = export["next_offset"]
        return "".join(parts)

    async def command(
        self,
        match_id: str,
        name: str,
        params: Mapping[str, Any] | None = None,
        *,
        command_id: str | None = None,
        if_seq: int | None = None,
    ) -> int:
        """Returns the `seq` at which the command was stored. It is applied once, however often it is sent."""
        return await self._connected().command(match_id, name, params, command_id, if_seq)

    async def watch(self, match_id: str) -> Watch:
        return await self._connected().watch(match_id)

    async def query(self, match_id: str, name: str, params: Mapping[str, Any] | None = None) -> dict[str, Any]:
        """Runs one of the game's queries. Nothing is stored."""
        return await self._post(api_path("matches", match_id, "queries", name), params or {})

    async def _match_of(self, ticket: dict[str, Any], timeout_s: float | None) -> Match:
        path = api_path("tickets", ticket["id"])
        try:
            async with asyncio.timeout(timeout_s):
                while ticket["status"] == "waiting":
                    ticket = await self._get(path, wait_ms=_TICKET_WAIT_MS)
        except TimeoutError:
            ticket = (await self._http.request("DELETE", path, self._token)).json()
            if ticket["status"] != "paired":
                raise
        except asyncio.CancelledError:
            # If this fails, the ticket expires by itself.
            with contextlib.suppress(Refused, TimeoutError):
                async with asyncio.timeout(1):
                    await self._http.request("DELETE", path, self._token)
            raise
        if ticket["status"] != "paired":
            raise Refused("not_paired", f"The ticket ended as {ticket['status']}.")
        return await self.get_match(ticket["match"])

    async def _page(self, path: str, offset: int, limit: int, **query: str | None) -> list[Match]:
        return [Match.from_json(item) for item in await self._items(path, offset, limit, **query)]
