"""The client's calls for tournaments."""

import secrets
from collections.abc import Awaitable, Callable, Iterable, Mapping
from typing import Any
from urllib.parse import urlencode

import httpx

from turnkeep.client.follow import Notices
from turnkeep.client.http import Http, api_path
from turnkeep.client.tokens import Credential


class Tournaments:
    """Comes from `Client.tournaments`. A call that changes a tournament returns it as it then is."""

    def __init__(
        self, http: Http, token: Callable[[], Credential], follow: Callable[[Mapping[str, str]], Awaitable[Notices]]
    ) -> None:
        self._http = http
        self._token = token
        self._follow = follow

    async def create(
        self,
        /,
        name: str,
        game: str,
        options: Mapping[str, Any] | None = None,
        *,
        format: str,
        command_id: str | None = None,
        **terms: Any,
    ) -> dict[str, Any]:
        """`terms` are the request's other fields, such as `rounds`. The creator organises it, and is not entered."""
        body = {"name": name, "game": game, "options": options or {}, "format": format, **terms}
        return await self._post(_path(), body, command_id)

    async def listed(
        self, status: str = "open", *, game: str | None = None, offset: int = 0, limit: int = 20
    ) -> list[dict[str, Any]]:
        """Open ones come soonest first, and others newest first."""
        return await self._items(_path(), status=status, game=game, offset=offset, limit=limit)

    async def of_player(self, player_id: str, *, offset: int = 0, limit: int = 20) -> list[dict[str, Any]]:
        """Those that the player created or entered, newest first."""
        return await self._items(api_path("players", player_id, "tournaments"), offset=offset, limit=limit)

    async def get(self, tournament_id: str) -> dict[str, Any]:
        """Its `you` is this player's standing, if they have entered."""
        return dict((await self._get(_path(tournament_id))).json())

    async def join(
        self, tournament_id: str, options: Mapping[str, Any] | None = None, *, party: str | None = None
    ) -> dict[str, Any]:
        """Enters with these personal options, or returns after leaving or missing a match."""
        return await self._post(_path(tournament_id, "join"), {"options": options, "party": party})

    async def leave(self, tournament_id: str, *, if_open: bool = False) -> dict[str, Any]:
        """Before the start it withdraws the entry. Later it pauses, or with `if_open` is refused."""
        return await self._post(_path(tournament_id, "leave"), {"if_open": if_open})

    async def start(self, tournament_id: str) -> dict[str, Any]:
        return await self._post(_path(tournament_id, "start"))

    async def cancel(self, tournament_id: str) -> dict[str, Any]:
        return await self._post(_path(tournament_id, "cancel"))

    async def invite(self, tournament_id: str, player_ids: Iterable[str]) -> dict[str, Any]:
        return await self._post(_path(tournament_id, "invite"), {"players": [*player_ids]})

    async def remove(self, tournament_id: str, entrant: str) -> dict[str, Any]:
        return await self._post(_path(tournament_id, "remove"), {"entrant": entrant})

    async def correct(
        self, tournament_id: str, number: int, places: Iterable[int] | None, *, revision: int | None = None
    ) -> dict[str, Any]:
        """`places` are in the order of that match's `entrants`. None makes it void. `revision` is the match's."""
        body = {"number": number, "places": None if places is None else [*places], "revision": revision}
        return await self._post(_path(tournament_id, "correct"), body)

    async def standings(self, tournament_id: str, *, offset: int = 0, limit: int = 20) -> list[dict[str, Any]]:
        return await self._items(_path(tournament_id, "standings"), offset=offset, limit=limit)

    async def standing(self, tournament_id: str, player_id: str) -> dict[str, Any]:
        return dict((await self._get(_path(tournament_id, "standings", player_id))).json())

    async def matches(
        self,
        tournament_id: str,
        *,
        round: int | None = None,
        status: str | None = None,
        offset: int = 0,
        limit: int = 20,
    ) -> dict[str, Any]:
        """A page with `items`, `byes` and `next_offset`. `status` may be "playing"."""
        path = _path(tournament_id, "matches")
        return dict((await self._get(path, round=round, status=status, offset=offset, limit=limit)).json())

    async def log(self, tournament_id: str, *, offset: int = 0, limit: int = 20) -> list[dict[str, Any]]:
        """What its organisers have done."""
        return await self._items(_path(tournament_id, "log"), offset=offset, limit=limit)

    async def export(self, tournament_id: str, name: str, *, round: int | None = None) -> str:
        """Its matches in one of the game's formats, such as "pgn", or a Swiss's report as "trf"."""
        return (await self._get(_path(tournament_id, name), round=round)).text

    async def follow(self, tournament_id: str) -> Notices:
        """The `tournament`, its first `standings` and its running `matches`, now and as they change."""
        return await self._follow({"tournament": tournament_id})

    async def _get(self, path: str, **query: int | str | None) -> httpx.Response:
        given = urlencode({name: value for name, value in query.items() if value is not None})
        return await self._http.request("GET", f"{path}?{given}" if given else path, self._token())

    async def _items(self, path: str, **query: int | str | None) -> list[dict[str, Any]]:
        return list((await self._get(path, **query)).json()["items"])

    async def _post(self, path: str, body: object = None, key: str | None = None) -> dict[str, Any]:
        response = await self._http.request(
            "POST", path, self._token(), body=body, key=key or secrets.token_urlsafe(12)
        )
        return dict(response.json())


def _path(*parts: str) -> str:
    return api_path("tournaments", *parts)
