"""The client's calls for OpenID providers, and for the player's identities at them."""

from collections.abc import Callable, Mapping
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from turnkeep.client.http import Http, api_path
from turnkeep.client.tokens import Credential
from turnkeep.refusals import Refused

_OWN = "/v1/account/identities"


class Identities:
    """Comes from `Client.identities`."""

    def __init__(self, http: Http, token: Callable[[], Credential]) -> None:
        self._http = http
        self._token = token

    async def providers(self) -> list[dict[str, Any]]:
        """The site's providers, each with `name` and `issuer`."""
        return list((await self._http.request("GET", "/v1/identity-providers", None)).json()["items"])

    async def authorize(self, provider: str, redirect_uri: str) -> dict[str, Any]:
        """Starts the code flow. Open the result's `url` in a browser, and keep the result for `redeem`."""
        path, body = api_path("identity-providers", provider, "authorizations"), {"redirect_uri": redirect_uri}
        return {**(await self._http.request("POST", path, None, body=body)).json(), **body, "provider": provider}

    async def redeem(self, flow: Mapping[str, Any], redirected_to: str) -> str:
        """The ID token, given the URL to which the provider sent the browser back."""
        parts = urlsplit(redirected_to.strip())
        query = dict(parse_qsl(parts.query))
        if "code" not in query:
            raise Refused("invalid_code", f"{flow['provider']} did not sign you in.")
        if query.get("state") != flow["state"] or parts.path != urlsplit(flow["redirect_uri"]).path:
            raise Refused("invalid_code", "This answer belongs to another sign-in. Start again.")
        path = api_path("identity-providers", flow["provider"], "id-tokens")
        body = {"code": query["code"], "code_verifier": flow["code_verifier"], "redirect_uri": flow["redirect_uri"]}
        return str((await self._http.request("POST", path, None, body=body)).json()["id_token"])

    async def mine(self) -> list[dict[str, Any]]:
        return list((await self._http.request("GET", _OWN, self._token())).json()["items"])

    async def link(self, id_token: str) -> dict[str, Any]:
        """Adds a way to sign in as this player. A guest becomes an account."""
        return dict((await self._http.request("POST", _OWN, self._token(), body={"id_token": id_token})).json())

    async def unlink(self, identity_id: str) -> None:
        await self._http.request("DELETE", api_path("account", "identities", identity_id), self._token())
