"""Reads whole outboxes, for those who must know that an event is no longer on its way."""

import contextlib
from collections.abc import Sequence

from turnkeep.engine.stored_types import UnknownFormat
from turnkeep.redis import Partition, RedisRouter
from turnkeep.runtime.events import OutboxEvent
from turnkeep.runtime.outbox import EVENTS_PER_READ, decode_event
from turnkeep.runtime.seal import unless_sealed


async def waiting_events(router: RedisRouter, partitions: Sequence[Partition]) -> list[OutboxEvent]:
    """Leaves out those that it cannot read. No fail-over brings back an event that it did not find."""
    events = []
    starts = {partition.key("outbox"): b"-" for partition in partitions}
    while starts:
        reads = [("XRANGE", *each, "+", "COUNT", EVENTS_PER_READ) for each in starts.items()]
        pages = await router.call_all([*map(unless_sealed, reads)])
        starts = {
            key: b"(" + page[-1][0] for key, page in zip(starts, pages, strict=True) if len(page) == EVENTS_PER_READ
        }
        for _, fields in (entry for page in pages for entry in page):
            with contextlib.suppress(UnknownFormat):
                events.append(decode_event(fields[1]))
    return events
