"""The client's calls for the player's e-mail address, and for resetting a password."""

from collections.abc import Callable
from typing import Any

from turnkeep.client.http import Http
from turnkeep.client.models import Player
from turnkeep.client.tokens import Credential

_OWN = "/v1/account/email"


class Email:
    """Comes from `Client.email`."""

    def __init__(self, http: Http, token: Callable[[], Credential]) -> None:
        self._http = http
        self._token = token

    async def mine(self) -> dict[str, Any]:
        """The confirmed `address`, any `unconfirmed` one, and whether e-mail is `available` on this site."""
        return dict((await self._http.request("GET", _OWN, self._token())).json())

    async def set(self, address: str, *, current_password: str | None = None) -> dict[str, Any]:
        """Mails a link that confirms the address. Until then, the earlier one stays in use."""
        body = {"address": address, "current_password": current_password}
        return dict((await self._http.request("PUT", _OWN, self._token(), body=body)).json())

    async def remove(self) -> None:
        await self._http.request("DELETE", _OWN, self._token())

    async def confirm(self, token: str) -> dict[str, Any]:
        """Takes what follows the `#` in the mailed link, and gives the player's `name` and the `address`."""
        return dict((await self._http.request("POST", "/v1/email-confirmations", None, body={"token": token})).json())

    async def check_confirmation(self, token: str) -> dict[str, Any]:
        """The link's `name` and `address`, and whether that is `confirmed` already. It does not use the link up."""
        response = await self._http.request("POST", "/v1/email-confirmations/check", None, body={"token": token})
        return dict(response.json())

    async def request_reset(self, address: str) -> None:
        """Mails a link if a player has confirmed the address, and does not tell whether one has."""
        await self._http.request("POST", "/v1/password-resets", None, body={"address": address})

    async def check_reset(self, token: str) -> Player:
        """Whose password the link would set. It does not use the link up."""
        response = await self._http.request("POST", "/v1/password-resets/check", None, body={"token": token})
        return Player.from_json(response.json())

    async def reset_password(self, token: str, password: str) -> Player:
        """Ends every session of the player. Sign in with the result's `name` afterwards."""
        body = {"token": token, "password": password}
        return Player.from_json(
            (await self._http.request("POST", "/v1/password-resets/complete", None, body=body)).json()
        )
