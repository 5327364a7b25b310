"""The gateways that a client may use, and how long it waits between tries."""

import random
from collections.abc import Sequence
from urllib.parse import urlsplit

from turnkeep.refusals import Refused

_FIRST_PAUSE_S = 0.05
_LONGEST_PAUSE_S = 1.0
_PASSING = ("unavailable", "rate_limited", "mailbox_full")


def gateway_urls(typed: str | Sequence[str]) -> list[str]:
    urls = []
    for text in [typed] if isinstance(typed, str) else typed:
        url = text.strip().rstrip("/")
        parts = urlsplit(url if "://" in url else f"http://{url}")
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise ValueError(f"{text!r} is not a gateway's URL, such as http://127.0.0.1:8000")
        urls.append(parts.geturl())
    if not urls:
        raise ValueError("a client needs a gateway's URL")
    return urls


class Gateways:
    def __init__(self, urls: str | Sequence[str]) -> None:
        self._urls = gateway_urls(urls)

    @property
    def current(self) -> str:
        return self._urls[0]

    def move_on_from(self, url: str) -> None:
        if url == self._urls[0]:
            self._urls.append(self._urls.pop(0))


def is_passing(refusal: Refused) -> bool:
    """Whether the same request may well succeed in a moment."""
    return refusal.code in _PASSING


def pause_s(failures: int, refusal: Refused | None = None) -> float:
    """Jittered, so that clients which lost one gateway together do not come back together."""
    backoff_s = min(_FIRST_PAUSE_S * 2.0 ** min(failures, 10), _LONGEST_PAUSE_S) * random.uniform(0.5, 1)
    return max(backoff_s, (refusal.retry_after_ms or 0) / 1000 if refusal else 0)


def refusal_from(fields: dict[str, object]) -> Refused:
    retry_after_ms = fields.get("retry_after_ms")
    refusal = Refused(
        str(fields["code"]),
        str(fields["detail"]),
        retry_after_ms=retry_after_ms if type(retry_after_ms) is int else None,
    )
    if type(status := fields.get("status")) is int:
        refusal.status = status
    return refusal
