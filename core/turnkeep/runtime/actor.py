"""What a worker needs from an actor, whatever its kind.

An actor is an id with a mailbox, a tip, a head and a log in Redis. In each round the worker's loop calls, in order:

    fetch       once for each kind, to read from Redis what its actors lack. No other step does I/O
    load        to decode what was fetched
    handle      to apply the envelopes, and add one Write and the answers to the batch
    committed   once that batch is stored

Between `handle` and `committed` an actor is ahead of Redis. If the commit fails, or its outcome is unknown, the
object is discarded. Tips must be random, so that one tip never names two histories.

To add a kind, define an ActorKind and a subclass of Actor, and list the class in turnkeep_workers/actors/__init__.py.
"""

from typing import ClassVar, Generic, Protocol, Self, TypeVar

from msgspec import Struct

from turnkeep.engine.catalog import Catalog
from turnkeep.engine.live import Supervisor
from turnkeep.redis import RedisRouter
from turnkeep.runtime.commit import Batch, Mailbox, Taken
from turnkeep.runtime.deployment import Deployment
from turnkeep.runtime.mailbox import ActorKind

A = TypeVar("A")


class ToFetch(Struct, Generic[A]):
    """The actors of one kind that have envelopes in this round, and may need something from Redis first."""

    # Not cached, and Redis has a tip for them.
    stored: list[A] = []
    # Not cached, and Redis has no tip for them.
    absent: list[A] = []
    # Cached, and `is_loading`.
    loading: list[A] = []


class Actor(Protocol):
    kind: ClassVar[ActorKind]
    id: str
    # "" until it is loaded or first stored. It gets envelopes only while this equals the tip in Redis.
    tip: str

    def __init__(self, actor_id: str, catalog: Catalog, supervisor: Supervisor) -> None: ...

    @classmethod
    async def fetch(cls, router: RedisRouter, deployment: Deployment, actors: ToFetch[Self]) -> None: ...

    def load(self, mailbox: Mailbox, taken: Taken, owned_since_ms: int) -> bool:
        """Returns whether it can handle envelopes yet. Unlike `fetch`, it counts against the round's time."""

    def handle(self, mailbox: Mailbox, taken: Taken, batch: Batch, until_s: float) -> None:
        """Should stop at the monotonic time `until_s`. It must not raise, or it ends every worker that tries it."""

    def reject_first(self, mailbox: Mailbox, taken: Taken, batch: Batch) -> None:
        """Replaces `handle` if the first envelope has crashed workers. A kind that runs games' code must refuse it."""
        self.handle(mailbox, taken, batch, 0)

    def committed(self, at_ms: int) -> int:
        """Returns how many changes to count in the worker's metrics."""
        return 0

    @property
    def is_cacheable(self) -> bool:
        return self.tip != ""

    @property
    def is_loading(self) -> bool:
        """Whether it needs further rounds to catch up, and would have to start again if it were evicted."""
        return False

    @property
    def is_outdated(self) -> bool:
        """Whether it must be loaded again although its tip is current."""
        return False
