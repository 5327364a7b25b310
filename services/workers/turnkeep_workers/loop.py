"""A worker's round: take the envelopes of every partition that has some, let the actors handle them, and commit.

A move's path: submit.lua -> `RoundLoop.run_round`, here -> actors/match.py, and then back here for commit.py.

An idle partition's envelopes come with its wake-up, and a busy one's take a trip to Redis. The commit is another. Under
a strict durability it holds its messages back and waits for a barrier, and a last trip publishes them. They are held
in Redis, so the next owner publishes them if this one dies in between.
"""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from turnkeep.engine.catalog import Catalog
from turnkeep.engine.live import Supervisor
from turnkeep.process import tracing
from turnkeep.process.logs import log
from turnkeep.process.metrics import Timings
from turnkeep.redis import Partition, RedisErrorLog, RedisRouter, StorageFault, Unavailable
from turnkeep.redis.keys import MAX_PARTITIONS
from turnkeep.runtime import commit
from turnkeep.runtime.actor import Actor, ToFetch
from turnkeep.runtime.commit import Batch, Committed, Owner, Rejected, Taken
from turnkeep.runtime.deployment import Deployment
from turnkeep.runtime.heartbeats import RunnerHeartbeat
from turnkeep_workers.actors import class_for
from turnkeep_workers.cache import ActorCache
from turnkeep_workers.crash_guard import Backlog, CrashGuard
from turnkeep_workers.traces import RoundTrace

# Leases are renewed between rounds, so one round for each Redis master must together be far shorter than a lease.
_ROUND_S = 0.2
_LOADS_PER_ROUND = 128


@dataclass(eq=False)
class OwnedPartition(Owner):
    """A partition that this worker believes it owns."""

    since_ms: int
    # The last message from submit.lua, until a round has seen it.
    wake_up: bytes = b""
    # Set at each heartbeat, since only take.lua finds due timers and records that this worker serves.
    must_take: bool = True
    taken_ms: int = 0
    backlog: Backlog = field(init=False)

    def __post_init__(self) -> None:
        self.backlog = Backlog(self.lease.partition)

    def taken_from_wake_up(self, runners: RunnerHeartbeat) -> Taken | None:
        wake_up, self.wake_up = self.wake_up, b""
        if self.must_take or not self.taken_ms:
            self.must_take = False
            return None
        taken = commit.taken_from(wake_up, self.known_outages, runners)
        # A take may have overtaken the wake-up, and then its envelopes are handled already.
        return taken if taken and taken.now_ms > self.taken_ms else None


@dataclass
class _Work:
    """One partition's part of a round."""

    owned: OwnedPartition
    taken: Taken
    batch: Batch
    actors: dict[str, Actor] = field(default_factory=dict)
    # Only if one of its envelopes is traced.
    trace: RoundTrace | None = None


@dataclass(eq=False)
class RoundLoop:
    router: RedisRouter
    deployment: Deployment
    catalog: Catalog
    supervisor: Supervisor
    cache: ActorCache
    worker_id: str
    on_events: Callable[[Partition], None]

    def __post_init__(self) -> None:
        self.changes = 0
        self.commits: Counter[str] = Counter()
        self.timings = Timings()
        # The worker keeps this up to date.
        self.runners = RunnerHeartbeat()
        self._crash_guard = CrashGuard(self.router, self.worker_id)
        self._errors = RedisErrorLog("a round")
        # How many partitions recent rounds had time for. Taking more would read envelopes only to drop them.
        self._most_partitions = MAX_PARTITIONS

    async def run_round(self, partitions: list[OwnedPartition]) -> list[OwnedPartition]:
        """Returns the partitions that have more to do, starting with those that this round did not reach."""
        partitions, later = partitions[: self._most_partitions], partitions[self._most_partitions :]
        began_s, works = time.monotonic(), await self._take(partitions)
        self._most_partitions = min(self._most_partitions + 1, MAX_PARTITIONS)
        if not works:
            return later
        try:
            works = await self._with_actors(works)
            async with self._crash_guard.marking([work.owned.backlog for work in works]):
                served = await self._run_within_time(works)
        except Unavailable as error:
            self._errors.failed(error)
            return later
        if len(served) < len(works):
            self._most_partitions = len(served)
        unfinished = await self._commit(served)
        self.timings.add(time.monotonic() - began_s)
        return [work.owned for work in works[len(served) :]] + later + unfinished

    async def _take(self, partitions: Sequence[OwnedPartition]) -> list[_Work]:
        results: dict[OwnedPartition, Taken | Rejected | Unavailable | None]
        results = {owned: owned.taken_from_wake_up(self.runners) for owned in partitions}
        if unread := [owned for owned, taken in results.items() if taken is None]:
            for owned, reply in zip(unread, await commit.take(self.router, unread, self.runners), strict=True):
                results[owned] = reply
                if isinstance(reply, Taken):
                    owned.known_outages, owned.taken_ms = reply.known_outages, reply.now_ms
        works = []
        for owned, result in results.items():
            if isinstance(result, Taken):
                if result.mailboxes or result.unpublished:
                    holds_messages = bool(result.unpublished) or self.deployment.durability.is_strict
                    works.append(work := _Work(owned, result, Batch(owned.lease, holds_messages)))
                    if tracing.tracer and RoundTrace.is_needed(result):
                        work.trace = RoundTrace(tracing.tracer, result, work.batch)
                else:
                    owned.backlog.count_round(is_drained=True)
            elif isinstance(result, Unavailable):
                self._errors.failed(result)
        return works

    async def _with_actors(self, works: list[_Work]) -> list[_Work]:
        """Finds each mailbox's actor. A partition with a damaged key of its own is left out, and the others go on."""
        try:
            await self._find_actors(works)
        except StorageFault:
            return [intact for work in works for intact in await self._with_actors([work])] if len(works) > 1 else []
        return works

    async def _find_actors(self, works: list[_Work]) -> None:
        to_fetch: defaultdict[type[Actor], ToFetch[Actor]] = defaultdict(ToFetch)
        loads = 0
        for work in works:
            for mailbox in work.taken.mailboxes:
                actor = self.cache.check_out(mailbox.actor_id, mailbox.tip)
                if actor is None or actor.is_outdated:
                    actor = class_for(mailbox.actor_id)(mailbox.actor_id, self.catalog, self.supervisor)
                    if not mailbox.tip:
                        to_fetch[type(actor)].absent.append(actor)
                    # Beyond the limit an actor stays unloaded, so its envelopes wait for a later round.
                    elif (loads := loads + 1) <= _LOADS_PER_ROUND:
                        to_fetch[type(actor)].stored.append(actor)
                elif actor.is_loading:
                    to_fetch[type(actor)].loading.append(actor)
                work.actors[actor.id] = actor
        for actor_class, actors in to_fetch.items():
            await actor_class.fetch(self.router, self.deployment, actors)

    async def _run_within_time(self, works: list[_Work]) -> list[_Work]:
        until_s = time.monotonic() + _ROUND_S / len(self.deployment.topology.masters)
        served: list[_Work] = []
        for work in works:
            if served and time.monotonic() > until_s:
                self._return_to_cache(work, except_for=())
            else:
                await self._run_actors(work, until_s)
                served.append(work)
        return served

    async def _run_actors(self, work: _Work, until_s: float) -> None:
        handled = []
        for mailbox in work.taken.mailboxes:
            actor = work.actors[mailbox.actor_id]
            # A delayed commit of ours may have landed since the take, and then these envelopes are already handled.
            if actor.load(mailbox, work.taken, work.owned.since_ms) and actor.tip == mailbox.tip:
                if work.trace:
                    mailbox = work.trace.before_handling(mailbox)
                if work.owned.backlog.needs_a_mark_per_envelope:
                    await self._crash_guard.handle_first(actor, mailbox, work.taken, work.batch)
                else:
                    actor.handle(mailbox, work.taken, work.batch, until_s)
                if work.trace:
                    work.trace.after_handling(mailbox)
                handled.append(actor.id)
            if time.monotonic() > until_s:
                break
        if len(handled) < len(work.actors):
            self._return_to_cache(work, except_for=handled)

    def _return_to_cache(self, work: _Work, except_for: Sequence[str]) -> None:
        for actor_id in work.actors.keys() - except_for:
            self.cache.check_in(work.actors.pop(actor_id))

    async def _commit(self, works: list[_Work]) -> list[OwnedPartition]:
        for work in works:
            if work.trace:
                work.trace.before_commit()
        results = await commit.commit(self.router, [work.batch for work in works])
        stored: list[tuple[_Work, Committed]] = []
        for work, result in zip(works, results, strict=True):
            if work.trace:
                work.trace.after_commit(result)
            if isinstance(result, Committed):
                self._errors.succeeded()
                self.commits["ok"] += 1
                stored.append((work, result))
            elif isinstance(result, Rejected):
                self.commits[result.name.lower()] += 1
                log.warning("commit rejected", partition=work.owned.lease.partition.number, why=result.name)
            else:
                self.commits["unavailable"] += 1
                self._errors.failed(result)
        watermarks: dict[Owner, bytes] = {
            work.owned: last for work, result in stored if (last := result.watermark or work.taken.unpublished)
        }
        published_ms = await commit.publish(self.router, watermarks)
        for work, result in stored:
            at_ms = published_ms.get(work.owned) if work.owned in watermarks else result.at_ms
            for actor in work.actors.values():
                self.changes += actor.committed(at_ms or result.at_ms)
                # If publishing failed, the actor is loaded again, with the time at which a later round published.
                if at_ms:
                    self.cache.check_in(actor)
            work.owned.backlog.count_round(is_drained=not result.still_ready)
            if work.batch.events:
                self.on_events(work.owned.lease.partition)
        # A full batch may have left timers that are due.
        full = commit.ACTORS_PER_BATCH
        return [work.owned for work, result in stored if result.still_ready or len(work.taken.mailboxes) == full]
