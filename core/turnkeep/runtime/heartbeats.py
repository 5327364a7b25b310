"""Heartbeats, whose gaps become outages, and the script that pauses clocks.

A gateway reports to two partitions of each master (report_gateway.lua). The gateways take turns to pass the result on
to all of that master's partitions (heartbeat.lua), and leave a digest of the clocks that they find there. The others
read the partitions only if their own copy has another digest. So the calls grow as gateways times masters, plus
partitions.
"""

import zlib
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

from turnkeep.engine.outages import Outage, OutageLog
from turnkeep.redis import Keys, Partition, RedisRouter, Script, Unavailable

REPORT_GATEWAY = Script("redis/clock", "runtime/partition", "runtime/outage_log", "runtime/report_gateway")
HEARTBEAT = Script("redis/clock", "runtime/partition", "runtime/outage_log", "runtime/heartbeat")
SET_CLOCKS = Script("redis/clock", "runtime/partition", "runtime/seal", "runtime/outage_log", "runtime/set_clocks")
RUNNER_HEARTBEAT = Script("redis/clock", "runtime/partition", "runtime/outage_log", "runtime/runner_heartbeat")

# Longer than a lease, so that one worker's death does not take every gateway out of rotation.
_WORKER_SILENCE_MS = 3000


class KnownOutageLog(NamedTuple):
    """A process's copy of an outage log in Redis."""

    ended: OutageLog = OutageLog()
    newest_line: bytes = b""
    # Each ends at the time when it was read.
    ongoing: Sequence[Outage] = ()

    def updated(self, ended: list[bytes] | None, ongoing: list[bytes]) -> "KnownOutageLog":
        """`ended` is None if it has not changed."""
        if ended is None:
            return KnownOutageLog(self.ended, self.newest_line, [*map(Outage.from_line, ongoing)])
        newest_line = ended[-1] if ended else b""
        return KnownOutageLog(OutageLog(map(Outage.from_line, ended)), newest_line, [*map(Outage.from_line, ongoing)])

    def at(self, now_ms: int) -> OutageLog:
        """The log, with the ongoing outages extended to now."""
        return self.ended.including(*(outage._replace(end_ms=max(outage.end_ms, now_ms)) for outage in self.ongoing))


class HeartbeatState(NamedTuple):
    """A partition's reply to a gateway's heartbeat."""

    outage_log: KnownOutageLog = KnownOutageLog()
    resumed_ms: int = 0
    has_worker: bool = False
    # Of the fields above, or 0 if the partition has never been read.
    digest: int = 0
    # How long its master has heard from no gateway that serves. Current only for one that does not.
    gateway_silence_ms: int = 0

    @property
    def is_paused(self) -> bool:
        return any(outage.reason == "paused" for outage in self.outage_log.ongoing)


class RunnerHeartbeat(NamedTuple):
    outage_log: KnownOutageLog = KnownOutageLog()
    last_seen_ms: int = 0


class _Report(NamedTuple):
    has_turn: int
    digest: int
    gateway_silence_ms: int
    served_ms: int
    impaired_ms: int
    overloaded_ms: int
    unreachable_ms: int


async def send_gateway_heartbeat(
    router: RedisRouter,
    known: Mapping[Partition, HeartbeatState],
    gateway_id: str,
    condition: Literal["serving", "unreachable", "impaired"] = "serving",
    behind_ms: int = 0,
) -> dict[Partition, HeartbeatState | Unavailable]:
    """Takes what the gateway knows of all the partitions of one master, in order, and returns it up to date."""
    partitions = list(known)
    # With two, the list of gateways outlasts the migration of a slot, or a damaged key.
    ends = partitions[:1] + partitions[1:][-1:]
    replies = await router.try_all([REPORT_GATEWAY(end.script_keys, condition, gateway_id, behind_ms) for end in ends])
    reports = {end: _Report(*reply) for end, reply in zip(ends, replies, strict=True) if isinstance(reply, list)}
    if not reports:
        return dict.fromkeys(known, replies[0])
    first, report = next(iter(reports.items()))
    if condition != "serving":
        known = {each: state._replace(gateway_silence_ms=report.gateway_silence_ms) for each, state in known.items()}
    digests = [state.digest for state in known.values()]
    if not report.has_turn and all(digests) and report.digest == sum(digests):
        return dict(known)
    served_ms = min(each.served_ms for each in reports.values())
    times_ms = served_ms, report.impaired_ms, report.overloaded_ms, report.unreachable_ms
    calls = [HEARTBEAT(each.script_keys, *times_ms, state.outage_log.newest_line) for each, state in known.items()]
    answers: dict[Partition, HeartbeatState | Unavailable] = {}
    digest = 0
    for (partition, state), reply in zip(known.items(), await router.try_all(calls), strict=True):
        if isinstance(reply, Unavailable):
            answers[partition] = reply
        else:
            answers[partition] = state = _updated(partition, state, reply, report.gateway_silence_ms)
        digest += state.digest
    if digest != report.digest:
        # If this fails, the next turn writes it.
        await router.try_all([("HSET", first.key("pulse"), "digest", digest)])
    return answers


def _updated(partition: Partition, state: HeartbeatState, reply: list[Any], gateway_silence_ms: int) -> HeartbeatState:
    ended, ongoing, resumed_ms, worker_silence_ms = reply
    known, has_worker = state.outage_log.updated(ended, ongoing), worker_silence_ms < _WORKER_SILENCE_MS
    starts = [(outage.start_ms, outage.reason) for outage in known.ongoing]
    digest = zlib.crc32(repr((partition.number, known.newest_line, starts, resumed_ms, has_worker)).encode())
    return HeartbeatState(known, resumed_ms, has_worker, digest, gateway_silence_ms)


async def runner_heartbeat(
    router: RedisRouter, keys: Keys, action: Literal["serving", "read"], known: RunnerHeartbeat
) -> RunnerHeartbeat:
    call = RUNNER_HEARTBEAT(keys.jobs.guarded("pulse"), action, known.outage_log.newest_line)
    ended, ongoing, last_seen_ms = await router.call(call)
    return RunnerHeartbeat(known.outage_log.updated(ended, ongoing), last_seen_ms)


async def set_clocks(router: RedisRouter, partitions: Sequence[Partition], action: Literal["pause", "resume"]) -> None:
    await router.call_all([SET_CLOCKS(partition.script_keys, action) for partition in partitions])
