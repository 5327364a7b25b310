"""The client's calls for what the player is notified of while away, and for their push subscriptions."""

from collections.abc import Callable, Mapping
from typing import Any

from turnkeep.client.http import Http, api_path
from turnkeep.client.tokens import Credential

_BASE = "/v1/notifications"


class Notifications:
    """Comes from `Client.notifications`."""

    def __init__(self, http: Http, token: Callable[[], Credential]) -> None:
        self._http = http
        self._token = token

    async def get(self) -> dict[str, Any]:
        """The server's `channels`, and the player's `settings` by channel and kind."""
        return dict((await self._http.request("GET", _BASE, self._token())).json())

    async def choose(self, settings: Mapping[str, Mapping[str, bool]]) -> dict[str, Any]:
        """Turns kinds on or off, as in `{"push": {"result": False}}`. Returns what `get` does."""
        body = {channel: dict(kinds) for channel, kinds in settings.items()}
        return dict((await self._http.request("PUT", f"{_BASE}/settings", self._token(), body=body)).json())

    async def subscribe(self, subscription: Mapping[str, Any]) -> dict[str, Any]:
        """Takes a push subscription's `endpoint` and `keys`. The result has its `id`."""
        return dict((await self._http.request("POST", f"{_BASE}/push", self._token(), body=subscription)).json())

    async def subscriptions(self) -> list[dict[str, Any]]:
        return list((await self._http.request("GET", f"{_BASE}/push", self._token())).json()["items"])

    async def unsubscribe(self, subscription_id: str) -> None:
        await self._http.request("DELETE", api_path("notifications", "push", subscription_id), self._token())
