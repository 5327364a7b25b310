"""The client's HTTP requests, with retries."""

import functools
import os
import ssl
from urllib.parse import quote

import httpx
import orjson

from turnkeep import limits
from turnkeep.client.addresses import Gateways
from turnkeep.client.retries import refusal_from_response, unreachable, with_retries
from turnkeep.client.tokens import RENEWALS_IN_A_ROW, Credential, Tokens
from turnkeep.client.traceparents import Traceparent, current_traceparent
from turnkeep.refusals import Refused

ATTEMPT_TIMEOUT_S = limits.ANSWER_WAIT_MS / 1000 + 5


def api_path(*parts: str) -> str:
    for part in parts:
        # Each would lead to another route: httpx resolves dots, and the gateway decodes a slash before it routes.
        if part in ("", ".", "..") or "/" in part:
            raise Refused("invalid_request", f'"{part}" is not an id or a name.')
    return "/v1/" + "/".join(quote(part, safe="") for part in parts)


@functools.cache
def tls_context() -> ssl.SSLContext:
    """Shared, since loading the certificates is the slowest part of creating a client."""
    context = httpx.create_ssl_context()
    # httpx ignores the folder if SSL_CERT_FILE is set too. OpenSSL reads both.
    if folder := os.environ.get("SSL_CERT_DIR"):
        context.load_verify_locations(capath=folder)
    return context


class Http:
    def __init__(self, gateways: Gateways, patience_s: float, traceparent: Traceparent = None) -> None:
        self._traceparent = traceparent
        self._gateways = gateways
        self._patience_s = patience_s
        self._client = httpx.AsyncClient(verify=tls_context(), timeout=ATTEMPT_TIMEOUT_S, trust_env=False)

    async def request(
        self, method: str, path: str, token: Credential, *, body: object = None, key: str | None = None
    ) -> httpx.Response:
        content = None if body is None else orjson.dumps(body)
        traceparent = current_traceparent(self._traceparent)

        async def attempt(url: str) -> httpx.Response:
            if not isinstance(token, Tokens):
                return await send(url, token)
            for _ in range(RENEWALS_IN_A_ROW):
                bearer = await token.get()
                try:
                    return await send(url, bearer)
                except Refused as refusal:
                    if refusal.code != "invalid_token":
                        raise
                    token.discard(bearer)
            return await send(url, await token.get())

        async def send(url: str, bearer: str | None) -> httpx.Response:
            given = {"Authorization": bearer and f"Bearer {bearer}", "Idempotency-Key": key, "traceparent": traceparent}
            headers = {name.encode(): value.encode() for name, value in given.items() if value}
            headers[b"Content-Type"] = b"application/json"
            try:
                response = await self._client.request(method, url + path, headers=headers, content=content)
            except httpx.TransportError as error:
                raise unreachable(url, error) from None
            if not response.is_success:
                raise refusal_from_response(response.url, response.status_code, response.content)
            return response

        return await with_retries(self._gateways, self._patience_s, attempt)

    async def close(self) -> None:
        await self._client.aclose()
