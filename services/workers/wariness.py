"""Keeps one letter whose rules crash the process from killing every worker in turn.

A new owner works through its partition's backlog under one mark in Redis, which outlives a crash. If it
finds another's mark there, it reads one letter at a time, each under a mark of its own. Marking letters
costs two round trips each, which is too slow for every takeover.
"""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass

from turnkeep.store import batches, suspects
from turnkeep.store.batches import Batch, Delivery, Taken
from turnkeep.store.endpoint import Unavailable
from turnkeep.store.keys import Partition
from turnkeep.store.link import Link
from turnkeep_services.workers.cache import AnyActor

_BACKLOG = "backlog"
# One could be chance.
_DEATHS_TO_CONVICT = 2


@dataclass(eq=False)
class Suspicion:
    """Of the mail that waited in a partition when this worker took it."""

    partition: Partition
    rounds_left: int = batches.MAIL_PER_MATCH
    has_killed: bool = False

    def note_round(self, *, is_backlog_left: bool) -> None:
        self.rounds_left = self.rounds_left - 1 if is_backlog_left and self.rounds_left else 0

    @property
    def is_of_each_letter(self) -> bool:
        return self.has_killed and self.rounds_left > 0


class Wariness:
    def __init__(self, link: Link, worker_id: str) -> None:
        self._link = link
        self._worker_id = worker_id
        # One letter at a time, or one in another lane would be blamed with it.
        self._one_letter = asyncio.Lock()

    @contextlib.asynccontextmanager
    async def marking(self, suspicions: Sequence[Suspicion]) -> AsyncIterator[None]:
        """Around the running of a round's rules."""
        marked = [each for each in suspicions if each.rounds_left or each.has_killed]
        if not marked:
            yield
            return
        deaths = await suspects.accuse(self._link, [each.partition for each in marked], _BACKLOG, self._worker_id)
        for suspicion, count in zip(marked, deaths, strict=True):
            suspicion.has_killed = count > 0 and suspicion.rounds_left > 0
        yield
        # A mark that is left standing only slows the next takeover.
        with contextlib.suppress(Unavailable):
            await suspects.acquit(self._link, [each.partition for each in marked if not each.has_killed], _BACKLOG)

    async def read_one_letter(self, actor: AnyActor, delivery: Delivery, taken: Taken, batch: Batch) -> None:
        partitions, suspect = [batch.lease.partition], f"{actor.id}:{actor.tip}:{delivery.letters[0].subject}"
        async with self._one_letter:
            (deaths,) = await suspects.accuse(self._link, partitions, suspect, self._worker_id)
            if deaths >= _DEATHS_TO_CONVICT:
                actor.turn_down(delivery, taken, batch)
            else:
                actor.read(delivery, taken, batch, until_s=0)
                await suspects.acquit(self._link, partitions, suspect)
