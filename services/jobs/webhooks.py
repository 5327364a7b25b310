"""The jobs that deliver events to one receiver, as Standard Webhooks specifies.

A job holds the event alone. The URL and the secrets stay in this process, so nothing in Redis can aim a request.
"""

import asyncio
import base64
import hashlib
import hmac
import time
from collections.abc import Sequence

import httpx

from turnkeep import limits
from turnkeep.store import job_events
from turnkeep.store.cluster import Cluster
from turnkeep.store.job_queues import Arguments, JobKind
from turnkeep.store.job_reports import QueueLengths
from turnkeep.store.link import Link
from turnkeep_services.jobs.duty import Duty, JobFailed, JobQueue
from turnkeep_services.logs import log

_SECRET_PREFIX = "whsec_"
_SECRET_BYTES = range(24, 65)
_HOUR_S = 3600
_RETRY_AFTER_S = (1, 5, 30, 300, 1800, 2 * _HOUR_S, 5 * _HOUR_S, 10 * _HOUR_S, 24 * _HOUR_S, 24 * _HOUR_S)
_AT_ONCE = 4
_EVENTS_PER_READ = 100
_ENLIST_EVERY_S = 10
_PROBE_EVERY_S = 30


def read_secret(typed: str) -> bytes:
    """Raises ValueError with the cause."""
    text = typed.strip().removeprefix(_SECRET_PREFIX).rstrip("=")
    try:
        secret = base64.b64decode(text + "=" * (-len(text) % 4), validate=True)
    except ValueError:
        secret = b""
    if len(secret) not in _SECRET_BYTES:
        raise ValueError("a secret is whsec_ and 24 to 64 bytes in base64, such as whsec_$(openssl rand -base64 32)")
    return secret


def read_url(typed: str) -> httpx.URL:
    """Raises ValueError with the cause."""
    try:
        url = httpx.URL(typed.strip())
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host or not 0 < (url.port or 1) < 2**16:
        raise ValueError("a receiver's URL is like https://example.com/hooks")
    return url


class Webhooks(Duty):
    def __init__(self, cluster: Cluster, url: httpx.URL, secrets: Sequence[bytes]) -> None:
        self._receiver = hashlib.blake2b(str(url).encode(), digest_size=6).hexdigest()
        self.kind = JobKind(
            job_events.WEBHOOKS_KIND + self._receiver,
            timeout_s=limits.WEBHOOK_WAIT_MS // 1000 + 5,
            retry_after_s=_RETRY_AFTER_S,
            workers=_AT_ONCE,
            waits_s=None,
            failed_s=limits.WEBHOOK_DAYS * 24 * _HOUR_S,
            # Two runners may read one event, and the slower must still find its key taken.
            done_s=10,
        )
        self._cluster = cluster
        self._url = url
        self._secrets = secrets
        # The rest of a URL may be a secret.
        self._host = url.netloc.decode()
        self._enlist_at_s = self._probe_at_s = 0.0
        # Since retries were last brought forward. None while there is room, since new events prove nothing of old ones.
        self._delivered: int | None = None
        self._client = httpx.AsyncClient(
            follow_redirects=False, timeout=None, trust_env=False, headers={"user-agent": "Turnkeep"}
        )

    async def feed(self, link: Link, queue: JobQueue) -> None:
        keys = self._cluster.keys
        if time.monotonic() >= self._enlist_at_s:
            await job_events.enlist(link, self._cluster, self._receiver)
            self._enlist_at_s = time.monotonic() + _ENLIST_EVERY_S
        while events := await job_events.oldest_events(link, keys, self._receiver, _EVENTS_PER_READ):
            if (backlog := await queue.lengths()).unfinished >= limits.QUEUED_WEBHOOKS:
                await self._probe(queue, backlog)
                return
            self._delivered = None
            await queue.add({event.id: {"id": event.id, "body": event.body.decode()} for event in events})
            await job_events.forget_events(link, keys, self._receiver, events)

    async def perform(self, link: Link, arguments: Arguments) -> None:
        body = arguments["body"].encode()
        request = self._client.stream("POST", self._url, content=body, headers=self._headers(arguments["id"], body))
        try:
            # The answer's body is never read, so it can be neither endless nor large.
            async with asyncio.timeout(limits.WEBHOOK_WAIT_MS / 1000), request as response:
                if not response.is_success:
                    raise JobFailed(f"{self._host} answered {response.status_code}.")
        except TimeoutError:
            raise JobFailed(f"{self._host} did not answer in {limits.WEBHOOK_WAIT_MS} ms.") from None
        except httpx.HTTPError as error:
            raise JobFailed(f"{self._host} could not be reached: {type(error).__name__}.") from None
        if self._delivered is not None:
            self._delivered += 1

    async def close(self) -> None:
        await self._client.aclose()

    async def _probe(self, queue: JobQueue, backlog: QueueLengths) -> None:
        """Retries that are hours away would keep new events from a receiver that is back.

        So one is brought forward now and then, and two for each delivery, until there is room.
        """
        if is_due := time.monotonic() >= self._probe_at_s:
            self._probe_at_s = time.monotonic() + _PROBE_EVERY_S
            log.warning("the backlog of webhooks is full", receiver=self._host, **backlog._asdict())
        if (count := is_due + 2 * (self._delivered or 0)) and not backlog.queued:
            self._delivered = 0
            await queue.hasten_retries(min(count, _EVENTS_PER_READ))

    def _headers(self, event_id: str, body: bytes) -> dict[str, str]:
        timestamp = str(int(time.time()))
        signed = f"{event_id}.{timestamp}.".encode() + body
        signatures = (base64.b64encode(hmac.digest(secret, signed, "sha256")).decode() for secret in self._secrets)
        return {
            "content-type": "application/json",
            "webhook-id": event_id,
            "webhook-timestamp": timestamp,
            "webhook-signature": " ".join(f"v1,{each}" for each in signatures),
        }
