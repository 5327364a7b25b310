"""Where Redis is, and how to open a connection to it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self
from urllib.parse import urlsplit

from redis.asyncio import ConnectionPool
from redis.asyncio.connection import AbstractConnection, parse_url
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff

from turnkeep.refusals import Refused

TIMEOUT_S = 2.0
IN_MEMORY = "memory"


class Unavailable(Refused):
    """Redis did not answer. What was sent may or may not have run."""

    def __init__(self, cause: str) -> None:
        super().__init__("unavailable", "Storage is not answering. Send it again shortly.")
        # For operators. It can name hosts, so clients do not get it.
        self.cause = cause


@dataclass(frozen=True)
class Endpoint:
    description: str
    _open: Callable[[], AbstractConnection]

    @classmethod
    def from_url(cls, url: str) -> Self:
        url = url.strip()
        parts = urlsplit(url)
        if parts.scheme not in ("redis", "rediss", "unix"):
            raise ValueError("a Redis URL begins with redis://, rediss:// or unix://")
        # A retry could run a script twice, and would hide an outage. Callers set their own time limits.
        options: dict[str, Any] = {"protocol": 2, "retry": Retry(NoBackoff(), 0), "socket_timeout": None}
        pool = ConnectionPool(**{**parse_url(url), **options, "socket_connect_timeout": TIMEOUT_S})
        return cls(f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}", pool.make_connection)

    @classmethod
    def in_memory(cls) -> Self:
        """A Redis of this process alone, which keeps nothing."""
        import fakeredis

        client = fakeredis.FakeAsyncRedis(server=fakeredis.FakeServer(), protocol=2, socket_timeout=None)
        return cls(IN_MEMORY, client.connection_pool.make_connection)

    def connection(self, name: str) -> AbstractConnection:
        connection = self._open()
        connection.client_name = name
        return connection
