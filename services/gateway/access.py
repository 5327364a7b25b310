"""Who may use a gateway, and how much: the operator's choices."""

import hmac
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Access:
    rate_limits: bool = True
    # Several, so that a key can be replaced with no moment at which neither works.
    server_keys: Sequence[str] = ()
    cors_origins: Sequence[str] = ()
    has_playground: bool = False

    def is_server_key(self, text: str) -> bool:
        return any([hmac.compare_digest(text.strip().encode(), key.encode()) for key in self.server_keys])  # noqa: C419
