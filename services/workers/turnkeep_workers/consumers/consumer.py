"""What an outbox consumer is. A new one is a function that delivers a batch, and a line in registry.py."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Generic

from turnkeep.runtime.outbox import E, EventBatch, entry_order


@dataclass
class Consumer(Generic[E]):
    """Consumers run side by side and in no order, so steps that must follow one another belong in one consumer."""

    # One word. It names the stored cursor and labels the lag metric.
    name: str
    subscribes_to: tuple[type[E], ...]
    # Must be idempotent. A batch comes again if this raises, and a frozen worker may repeat an old one.
    deliver: Callable[[EventBatch[E]], Awaitable[None]]
    # A batch has events of one group only, so a group that fails holds up no other. Groups have no order.
    group_of: Callable[[E], str] = lambda _: ""


def events_in(batch: EventBatch[E]) -> list[E]:
    return [event for entries in batch.values() for _, event in entries]


def oldest_ms(batch: EventBatch[E]) -> int:
    """When its first event was added. Nothing that these events create existed before."""
    return min(entry_order(entry_id)[0] for entries in batch.values() for entry_id, _ in entries)
