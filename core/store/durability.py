"""How safe a change must be before anyone hears of it, and the barrier that waits until it is.

WAIT and WAITAOF count only the writes of their own connection. But a master replicates and logs in one
order, so a write of ours that is safe proves all that came before it safe too, whoever wrote it. A barrier
is such a write and then the wait. Behind any call, also a read, it covers all that the reply reflects.
"""

import random
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

from redis.exceptions import NoScriptError, ResponseError

from turnkeep.store import scripts
from turnkeep.store.endpoint import Endpoint, Node, Unavailable
from turnkeep.store.keys import SLOTS, Keys, slot_of
from turnkeep.store.scripts import Argument, Call

# Under the time limit of a round trip, and over the second that `appendfsync everysec` takes.
_WAIT_MS = 1500
_SPELLING = re.compile(r"commit|(fsync)|(replica)s?(?:\s*[:=]\s*([1-9]))?")
# Redis 7.0 has no WAITAOF. With these settings it sends no reply before the fsync.
ALWAYS_SYNCED: dict[Argument, bytes] = {
    b"appendonly": b"yes",
    b"appendfsync": b"always",
    b"no-appendfsync-on-rewrite": b"no",
}


@dataclass(frozen=True)
class Durability:
    fsync: bool = False
    replicas: int = 0

    @classmethod
    def parse(cls, text: str) -> Self:
        found = _SPELLING.fullmatch(text.strip().lower())
        if found is None:
            raise ValueError(f"the durability is commit, fsync, replica or replica:N with N up to 9, not {text!r}")
        return cls(bool(found[1]), int(found[3] or 1) if found[2] else 0)

    @classmethod
    def from_stored(cls, stored: bytes | None) -> Self:
        return cls.parse(stored.decode()) if stored else cls()

    @property
    def is_strict(self) -> bool:
        return self.fsync or self.replicas > 0

    def __str__(self) -> str:
        if self.replicas > 1:
            return f"replica:{self.replicas}"
        return "replica" if self.replicas else "fsync" if self.fsync else "commit"


def is_always_synced(config: list[bytes]) -> bool:
    return dict(zip(config[::2], config[1::2], strict=True)) == ALWAYS_SYNCED


class Barrier:
    """For one connection to one master."""

    def __init__(self, endpoint: Endpoint, node: Node, keys: Keys, durability: Callable[[], Durability]) -> None:
        self._endpoint = endpoint
        self._node = node
        self._keys = keys
        self._durability = durability
        self._key = ""
        self._has_waitaof = True

    def calls(self) -> list[Call]:
        durability = self._durability()
        if not durability.is_strict:
            return []
        if durability.fsync and not self._has_waitaof:
            return [("CONFIG", "GET", *ALWAYS_SYNCED)]
        self._key = self._key or self._key_on_the_node()
        wait: Call = ("WAITAOF", 1, 0, _WAIT_MS) if durability.fsync else ("WAIT", durability.replicas, _WAIT_MS)
        return [scripts.BARRIER((self._key,)), wait]

    def may_pass_next_time(self, calls: list[Call], replies: list[Any]) -> bool:
        """Mends what kept the barrier from running at all, if something did."""
        if calls[-1][0] == "WAITAOF" and str(replies[-1]).startswith("unknown command"):
            self._has_waitaof = False
            return True
        if len(calls) > 1 and isinstance(replies[0], ResponseError):
            if not isinstance(replies[0], NoScriptError):
                # Its slot may be on the move.
                self._key = ""
            return True
        return False

    def fault(self, calls: list[Call], replies: list[Any]) -> Unavailable | None:
        (command, wanted, *_), reached = calls[-1], replies[-1]
        if errors := [reply for reply in replies if isinstance(reply, ResponseError)]:
            cause = f"cannot wait for durability: {errors[0]}"
        elif command == "WAIT" and reached < wanted:
            cause = f"{reached} replicas have the data, and the durability asks for {wanted!r}"
        elif command == "WAITAOF" and not reached[0]:
            cause = "the append-only file was not synced in time"
        elif command == "CONFIG" and not is_always_synced(reached):
            cause = "before Redis 7.2, the durability fsync needs appendfsync always"
        else:
            return None
        return Unavailable(cause, "Storage cannot keep changes safe at present. Send it again shortly.")

    def _key_on_the_node(self) -> str:
        """For a node with no slot it is another's key, and then the barrier fails."""
        start = random.randrange(SLOTS)
        keys = map(self._keys.barrier, range(start, start + 8 * SLOTS))
        if self._node not in self._endpoint.masters:
            return next(keys)
        return next((key for key in keys if self._endpoint.master_of(slot_of(key)) is self._node), "")
