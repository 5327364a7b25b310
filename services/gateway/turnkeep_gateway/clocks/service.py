"""What a gateway knows of outages and pauses, as of its last heartbeat, and what they mean for a match's clocks."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from turnkeep.engine.outages import Outage, OutageLog, credited, started_timers
from turnkeep.game.record import Record
from turnkeep.matches.reading import StoredMatch
from turnkeep.redis import Partition, RedisRouter
from turnkeep.runtime import credit
from turnkeep.runtime.deployment import Deployment
from turnkeep.runtime.heartbeats import HeartbeatState, KnownOutageLog, RunnerHeartbeat
from turnkeep.runtime.lockouts import Hold


class ClockStatus(NamedTuple):
    is_paused: bool = False
    # When the current outage began, if there is one.
    held_ms: int | None = None
    # The newest entry of each outage log. They change whenever an outage ends.
    newest_entries: tuple[bytes, ...] = ()


class Clocks:
    def __init__(self, router: RedisRouter, deployment: Deployment) -> None:
        self.heartbeats: dict[Partition, HeartbeatState] = {}
        self.runners = RunnerHeartbeat()
        self._router = router
        self._deployment = deployment
        deployment.on_new_layout.append(self._inherit_heartbeats)

    def _inherit_heartbeats(self) -> None:
        """Until its first heartbeat, a new partition has its parent's outages and pause."""
        known, partitions = self.heartbeats, self._deployment.partitions
        self.heartbeats = {each: known[each] for each in partitions if each in known}
        for parent in known.keys() - self.heartbeats.keys():
            children = (each for each in partitions if each not in known and each.descends_from(parent))
            self.heartbeats |= dict.fromkeys(children, known[parent]._replace(digest=0))

    def heartbeat_of(self, partition: Partition) -> HeartbeatState:
        return self.heartbeats.get(partition) or HeartbeatState()

    def is_paused(self, match_id: str) -> bool:
        return self.heartbeat_of(self._deployment.partition_of(match_id)).is_paused

    def status(
        self, partition: Partition, *, has_bot: bool, parked_ms: int | None = None, hold: Hold | None = None
    ) -> ClockStatus:
        outage_logs = self._outage_logs(partition, has_bot)
        starts_ms = [outage.start_ms for known in outage_logs for outage in known.ongoing]
        if hold and hold.end_ms is None:
            starts_ms.append(hold.start_ms)
        held_ms = min(starts_ms if parked_ms is None else [parked_ms, *starts_ms], default=None)
        return ClockStatus(
            self.heartbeat_of(partition).is_paused, held_ms, tuple(known.newest_line for known in outage_logs)
        )

    def with_credit(self, match_id: str, record: Record, stored: StoredMatch) -> Record:
        """The record with its timers where the match's next input would put them, if that came now."""
        if not record.timers:
            return record
        now_ms, partition = self._deployment.now_ms(), self._deployment.partition_of(match_id)
        outage_logs = self._outage_logs(partition, record.has_bot)
        owed = [outage for known in outage_logs for outage in known.at(now_ms).owed(record.timers, now_ms)]
        if stored.parked_ms is not None:
            owed.append(Outage(stored.parked_ms, now_ms, "parked"))
        if stored.hold:
            owed += OutageLog([stored.hold.as_outage(now_ms)]).owed(record.timers, now_ms)
        if not owed:
            return record
        timers = started_timers(record, max(0, stored.committed_ms - record.changed_ms))
        return replace(record, timers=credited(timers, OutageLog(owed).owed(timers, now_ms)))

    def is_owed_credit(self, match_id: str, record: Record, hold: Hold | None = None) -> bool:
        """Counts only outages that have ended."""
        now_ms, partition = self._deployment.now_ms(), self._deployment.partition_of(match_id)
        outage_logs = self._outage_logs(partition, record.has_bot)
        if hold and hold.end_ms and OutageLog([hold.as_outage(now_ms)]).would_move(record.timers, now_ms):
            return True
        return any(known.ended.would_move(record.timers, now_ms) for known in outage_logs)

    async def request_credit(self, partition: Partition, match_ids: Sequence[str], *, deferred: bool = False) -> None:
        await credit.request(self._router, partition, match_ids, deferred=deferred)

    async def credited_among(self, partitions: Collection[Partition]) -> list[Partition]:
        return await credit.finished_among(self._router, partitions, self._deployment.now_ms())

    def _outage_logs(self, partition: Partition, has_bot: bool) -> list[KnownOutageLog]:
        own = self.heartbeat_of(partition).outage_log
        return [own, self.runners.outage_log] if has_bot else [own]
