"""The client's calls for signing in and out, the account, its sessions and its session keys."""

from typing import Any

from turnkeep.client.base import BaseClient
from turnkeep.client.http import api_path
from turnkeep.client.models import Player


class AccountCalls(BaseClient):
    async def sign_up(self, name: str, password: str | None = None) -> Player:
        return await self._authenticate("/v1/players", name=name, password=password)

    async def sign_in(self, name: str, password: str) -> Player:
        return await self._authenticate("/v1/sessions", name=name, password=password)

    async def sign_in_with_id_token(self, id_token: str) -> Player:
        """Takes an OpenID provider's ID token. An identity's first sign-in makes its player."""
        return await self._authenticate("/v1/sessions/oidc", id_token=id_token)

    async def sign_out(self) -> None:
        await self._http.request("DELETE", "/v1/sessions/current", self._token)
        await self._set_token(None)

    async def sign_out_everywhere(self) -> None:
        """Ends every token, session key and socket of the player."""
        await self._http.request("DELETE", "/v1/sessions", self._token)
        await self._set_token(None)

    async def sessions(self, *, offset: int = 0, limit: int = 20) -> list[dict[str, Any]]:
        return await self._items("/v1/sessions", offset, limit)

    async def end_session(self, session_id: str) -> None:
        await self._http.request("DELETE", api_path("sessions", session_id), self._token)

    async def account(self) -> dict[str, Any]:
        return await self._get("/v1/account")

    async def set_password(
        self, password: str, *, current_password: str | None = None, name: str | None = None
    ) -> dict[str, Any]:
        """A guest becomes an account, under `name` if given. A change of password ends every other session."""
        body = {"password": password, "current_password": current_password, "name": name}
        return dict((await self._http.request("PUT", "/v1/account/password", self._token, body=body)).json())

    async def me(self) -> Player:
        fields = await self._get("/v1/sessions/current")
        return Player.from_json(fields)

    async def export_account(self, *, offset: int = 0) -> dict[str, Any]:
        """All that is stored about this player. If `next_offset` is set, it gives more of their matches."""
        return await self._get("/v1/account/export", offset=offset)

    async def erase_account(self) -> None:
        """Erases this player for good, and signs out."""
        await self._http.request("DELETE", "/v1/account", self._token)
        await self._set_token(None)

    async def mint_key(self, *, expires_in_ms: int | None = None) -> dict[str, Any]:
        """A session key. A client that is given its `token` acts for this player in one match."""
        return await self._post("/v1/session-keys", {"expires_in_ms": expires_in_ms})

    async def session_keys(self, *, offset: int = 0, limit: int = 20) -> list[dict[str, Any]]:
        return await self._items("/v1/session-keys", offset, limit)

    async def revoke_key(self, key_id: str) -> None:
        await self._http.request("DELETE", api_path("session-keys", key_id), self._token)

    async def _authenticate(self, path: str, **body: str | None) -> Player:
        fields = (await self._http.request("POST", path, None, body=body)).json()
        await self._set_token(fields["token"])
        return Player.from_json(fields)
