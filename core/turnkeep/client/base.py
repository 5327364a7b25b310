"""What all of the client's calls share: the token, HTTP requests and the socket."""

import secrets
from collections.abc import Mapping, Sequence
from typing import Any, Self
from urllib.parse import urlencode

from turnkeep.client.addresses import Gateways
from turnkeep.client.connection import Connection
from turnkeep.client.http import Http
from turnkeep.client.tokens import Credential, TokenFunction, Tokens, as_credential
from turnkeep.client.traceparents import Traceparent


class BaseClient:
    def __init__(
        self, url: str | Sequence[str], token: str | TokenFunction | None, patience_s: float, traceparent: Traceparent
    ) -> None:
        self._token = as_credential(token)
        self._patience_s = patience_s
        self._traceparent = traceparent
        self._gateways = Gateways(url)
        self._http = Http(self._gateways, patience_s, traceparent)
        self._connection: Connection | None = None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_error: object) -> None:
        await self.close()

    @property
    def token(self) -> str | None:
        """Store it to be the same player next time. A guest has no other way to sign in again."""
        return self._token.latest if isinstance(self._token, Tokens) else self._token

    def reconnect(self) -> bool:
        """Drops the socket, as if it had broken, and resumes on a new one. False if none is open."""
        return self._connection is not None and self._connection.reconnect()

    async def close(self) -> None:
        await self._set_token(self._token)
        await self._http.close()

    def _connected(self) -> Connection:
        # A ban may have ended since it closed the socket.
        if self._connection is None or (self._connection.failure and self._connection.failure.code == "banned"):
            self._connection = Connection(
                self._gateways, token=self._token, patience_s=self._patience_s, traceparent=self._traceparent
            )
        return self._connection

    async def _set_token(self, token: Credential) -> None:
        connection, earlier = self._connection, self._token
        self._connection, self._token = None, token
        if connection:
            await connection.close()
        if isinstance(earlier, Tokens):
            await earlier.close()

    async def _get(self, path: str, **query: int | str | None) -> dict[str, Any]:
        given = urlencode({name: value for name, value in query.items() if value is not None})
        return dict((await self._http.request("GET", f"{path}?{given}" if given else path, self._token)).json())

    async def _post(self, path: str, body: Mapping[str, Any], *, is_idempotent: bool = False) -> dict[str, Any]:
        key = secrets.token_urlsafe(12) if is_idempotent else None
        return dict((await self._http.request("POST", path, self._token, body=body, key=key)).json())

    async def _items(
        self, path: str, offset: int | None, limit: int, **query: int | str | None
    ) -> list[dict[str, Any]]:
        return list((await self._get(path, offset=offset, limit=limit, **query))["items"])
