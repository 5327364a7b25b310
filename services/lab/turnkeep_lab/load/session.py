"""One driver process's HTTP connections and sockets. Closing the session closes them all."""

import asyncio
import itertools
import secrets
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

import aiohttp
import orjson

from turnkeep.client import Client, Connection, Match, Refused
from turnkeep.client.addresses import Gateways
from turnkeep.client.http import ATTEMPT_TIMEOUT_S, tls_context
from turnkeep.client.retries import refusal_from_response, unreachable, with_retries
from turnkeep_lab.load.match_socket import TIMEOUT_S, MatchSocket

T = TypeVar("T")

_CONCURRENCY = 20


async def for_each(items: Iterable[T], job: Callable[[T], Awaitable[object]]) -> None:
    """Runs a few jobs at a time, so that setting up does not overload the cluster."""
    waiting = iter(items)

    async def work() -> None:
        for item in waiting:
            await job(item)

    async with asyncio.TaskGroup() as tasks:
        for _ in range(_CONCURRENCY):
            tasks.create_task(work())


def starting_at(urls: Sequence[str], gateway: int) -> list[str]:
    first = gateway % len(urls)
    return [*urls[first:], *urls[:first]]


class Session:
    def __init__(self, urls: Sequence[str]) -> None:
        self.clients: list[Client] = []
        self.sockets: list[MatchSocket] = []
        self._urls = urls
        self._tokens: list[str] = []
        # Requests go to the gateways in turn.
        self._gateways = itertools.cycle([Gateways(starting_at(urls, first)) for first in range(len(urls))])
        # Through the client's httpx, starting a match would cost the driver more than it costs the cluster.
        self._http = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, ssl=tls_context()),
            timeout=aiohttp.ClientTimeout(ATTEMPT_TIMEOUT_S),
            cookie_jar=aiohttp.DummyCookieJar(),
            skip_auto_headers=("Accept", "Accept-Encoding", "User-Agent"),
        )

    async def request(
        self,
        method: str,
        path: str,
        token: str | None = None,
        *,
        body: Mapping[str, Any] | None = None,
        query: Mapping[str, int] | None = None,
    ) -> dict[str, Any]:
        headers, data = {"Content-Type": "application/json"}, None if body is None else orjson.dumps(body)
        if token:
            headers["Authorization"] = f"Bearer {token}"
        if token and data:
            headers["Idempotency-Key"] = secrets.token_urlsafe(12)

        async def attempt(url: str) -> bytes:
            try:
                async with self._http.request(
                    method, url + path, params=query, data=data, headers=headers, allow_redirects=False
                ) as response:
                    content = await response.read()
            except (aiohttp.ClientError, TimeoutError) as error:
                raise unreachable(url, error) from None
            except ValueError:
                raise Refused("invalid_token", "It has characters that cannot be sent in a header.") from None
            if not 200 <= response.status < 300:
                raise refusal_from_response(response.url, response.status, content)
            return content

        try:
            fields: dict[str, Any] = orjson.loads(await with_retries(next(self._gateways), TIMEOUT_S, attempt))
        except orjson.JSONDecodeError:
            raise Refused("bad_response", f"The response to {path} is not JSON, so it is not a gateway's.") from None
        return fields

    async def get_match(self, match_id: str, at: int | None = None) -> Match:
        return Match.from_json(await self.request("GET", f"/v1/matches/{match_id}" + (f"?at={at}" if at else "")))

    async def sign_up(self) -> None:
        """Signs a guest up in advance, so that the cost is not counted as a match's."""
        self._tokens.append((await self.request("POST", "/v1/players", body={"name": "Load test"}))["token"])

    async def guest(self) -> str:
        """The token of a player who has not played yet."""
        if not self._tokens:
            await self.sign_up()
        return self._tokens.pop()

    async def client(self, gateway: int) -> Client:
        token = await self.guest()
        self.clients.append(Client(starting_at(self._urls, gateway), token=token))
        return self.clients[-1]

    def socket(self, gateway: int, match_id: str, token: str | None) -> MatchSocket:
        self.sockets.append(MatchSocket(starting_at(self._urls, gateway), match_id, token))
        return self.sockets[-1]

    def connections(self) -> list[Client | Connection]:
        return [*self.clients, *(socket.connection for socket in self.sockets)]

    async def aclose(self) -> None:
        await asyncio.gather(*(connection.close() for connection in self.connections()), self._http.close())
