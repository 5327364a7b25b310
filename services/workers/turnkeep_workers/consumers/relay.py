"""Relays the events in a worker's outboxes to its consumers. It runs beside the rounds, so it delays no move.

Each pass reads the outboxes for all consumers that are not busy, runs each of those in its own task, and acknowledges
what they finish. Usually they are level, and share one read and one acknowledgement for each outbox. A consumer that
is slow or fails falls behind, and gets pages of its own until it has caught up.

Nothing is dropped meanwhile: the events that it subscribes to stay in the outbox, and all others are deleted as usual.
So only Redis's memory bounds a backlog. A worker holds one page for each consumer and outbox at most.
"""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any, get_args

from turnkeep.process.logs import log
from turnkeep.process.tasks import sleep_unless_woken
from turnkeep.redis import Partition, RedisErrorLog, RedisRouter, Unavailable
from turnkeep.runtime import outbox
from turnkeep.runtime.events import OutboxEvent
from turnkeep.runtime.outbox import Page
from turnkeep_workers.consumers.consumer import Consumer
from turnkeep_workers.consumers.runner import ConsumerRunner, Undelivered

_RETRY_EVERY_S = 0.5
# Only the events of a commit whose reply was lost wait for this.
_POLL_EVERY_S = 3
# Between passes, so that events collect into batches.
_PAUSE_S = 0.02
# A pass does not wait longer for a consumer, which then sends its own acknowledgement.
_SHARED_ACK_WAIT_S = 0.05
_REPORT_FAULTS_EVERY_S = 1

_Deliveries = Mapping[ConsumerRunner, asyncio.Task[Undelivered]]


class Relay:
    def __init__(
        self, router: RedisRouter, consumers: Sequence[Consumer[Any]], owned: Callable[[], Sequence[Partition]]
    ) -> None:
        self.wake_up = asyncio.Event()
        self.runners = [ConsumerRunner(consumer) for consumer in consumers]
        # The outboxes in which some consumer is blocked, and why.
        self.blocked: dict[Partition, str] = {}
        self._router = router
        self._owned = owned
        self._subscribers = {
            kind: [consumer.name for consumer in consumers if kind in consumer.subscribes_to]
            for kind in get_args(OutboxEvent)
        }
        self._read_errors = RedisErrorLog("reading the outboxes")
        self._ack_errors = RedisErrorLog("acknowledging outbox events")
        self._report_at_s = self._poll_at_s = 0.0
        # The outboxes that may hold events. The others are read only by the poll.
        self._unfinished: set[Partition] = set()

    def wake(self, partition: Partition) -> None:
        self._unfinished.add(partition)
        self.wake_up.set()

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            while True:
                await sleep_unless_woken(self.wake_up, _RETRY_EVERY_S)
                # Abort on reconnect: after a fail-over we might acknowledge events whose effects were lost.
                with self._router.on_the_same_master():
                    await self._run_pass(tasks)
                await self._report_faults()
                await asyncio.sleep(_PAUSE_S)

    async def _run_pass(self, tasks: asyncio.TaskGroup) -> None:
        deliveries = {}
        for runner, pages in (await self._read()).items():
            runner.is_busy = True
            deliveries[runner] = tasks.create_task(runner.deliver(pages))
        if deliveries:
            await asyncio.wait(deliveries.values(), timeout=_SHARED_ACK_WAIT_S)
            for runner in [runner for runner, delivery in deliveries.items() if not delivery.done()]:
                tasks.create_task(self._acknowledge_late(runner, deliveries.pop(runner)))
            await self._acknowledge(deliveries)

    async def _read(self) -> dict[ConsumerRunner, list[Page]]:
        owned = self._owned()
        for runner in self.runners:
            runner.forget({*runner.behind_since_ms, *runner.faults}.difference(owned))
        unfinished, self._unfinished = self._unfinished, set()
        if time.monotonic() < self._poll_at_s:
            owned = [partition for partition in owned if partition in unfinished]
        else:
            self._poll_at_s = time.monotonic() + _POLL_EVERY_S
        ready = {partition: [r for r in self.runners if r.is_ready_for(partition)] for partition in owned}
        names = {partition: [runner.name for runner in runners] for partition, runners in ready.items() if runners}
        replies = await outbox.read_pages(self._router, names)
        self._unfinished.update(each for each in owned if replies.get(each) or len(ready[each]) < len(self.runners))
        work = defaultdict(list)
        for partition, pages in replies.items():
            if isinstance(pages, Unavailable):
                self._read_errors.failed(pages)
                continue
            by_consumer = {name: page for page in pages for name in page.consumers}
            for runner in ready[partition]:
                if page := by_consumer.get(runner.name):
                    work[runner].append(page)
                else:
                    runner.forget([partition])
        if not any(isinstance(reply, Unavailable) for reply in replies.values()):
            self._read_errors.succeeded()
        return work

    async def _acknowledge(self, deliveries: _Deliveries) -> None:
        outcomes: defaultdict[Page, dict[str, set[bytes]]] = defaultdict(dict)
        for runner, delivery in deliveries.items():
            for page, undelivered in delivery.result().items():
                outcomes[page][runner.name] = undelivered
        with self._ack_errors.attempt():
            await outbox.acknowledge(self._router, outcomes, self._subscribers)
            for runner, delivery in deliveries.items():
                for page, undelivered in delivery.result().items():
                    if not (undelivered or page.is_full or page.fault):
                        runner.forget([page.partition])
                    elif page.is_full and runner.made_progress(page, undelivered):
                        self.wake_up.set()
        for runner in deliveries:
            runner.is_busy = False

    async def _acknowledge_late(self, runner: ConsumerRunner, delivery: asyncio.Task[Undelivered]) -> None:
        await delivery
        await self._acknowledge({runner: delivery})
        # It has missed the passes in between.
        self.wake_up.set()

    async def _report_faults(self) -> None:
        faults: defaultdict[Partition, set[str]] = defaultdict(set)
        for runner in self.runners:
            for partition, fault in runner.faults.items():
                faults[partition].add(fault)
        known, self.blocked = self.blocked, {partition: "; ".join(sorted(faults[partition])) for partition in faults}
        for partition, fault in self.blocked.items():
            if fault != known.get(partition):
                log.error("an outbox is blocked", partition=partition.number, fault=fault)
        if self.blocked != known or time.monotonic() > self._report_at_s:
            self._report_at_s = time.monotonic() + _REPORT_FAULTS_EVERY_S
            await outbox.report_faults(self._router, self.blocked)
