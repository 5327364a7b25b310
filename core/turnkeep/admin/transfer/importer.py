"""Writes an export's records under an empty prefix.

Until the last step the deployment's format is UNFINISHED, which no server accepts. So nothing can have been played
on the data of an interrupted import, and the next import may delete all of it and start again.
"""

import itertools
import math
import secrets
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from turnkeep.admin.transfer.forgotten import ForgottenImport, clear_forgotten
from turnkeep.admin.transfer.inventory import TAG, holds_unapplied_results, is_match, own_keys
from turnkeep.admin.transfer.pages import writes
from turnkeep.admin.transfer.records import Clocks, Compacted, Header, Key, Listed, Record, Rows
from turnkeep.admin.transfer.waiting_events import match_of_event
from turnkeep.engine.formats import decode_record
from turnkeep.engine.outages import Outage, OutageLog
from turnkeep.engine.packing import Packed, open_summary
from turnkeep.game.record import Timer
from turnkeep.matches.archive import Archive
from turnkeep.matches.archive_index import WrongArchive, claim_namespace
from turnkeep.matches.archive_rows import ROW_TABLES
from turnkeep.player_data.results import decode_unapplied, listing_of
from turnkeep.process.failure import Failure
from turnkeep.redis import Call, Keys, Partition, RedisRouter
from turnkeep.redis.checks import check_redis
from turnkeep.redis.durability import Durability
from turnkeep.redis.keys import MAX_PARTITIONS_OF_0_1, partition_number
from turnkeep.runtime.deployment import SYNC_SETTINGS
from turnkeep.runtime.versions import encode_versions, format_for

UNFINISHED = 0
_CALLS_PER_TRIP = 500


class Importer:
    def __init__(self, router: RedisRouter, keys: Keys, header: Header, archive: Archive | None) -> None:
        """The header has the target's partitions and durability. The archive is given if the records need one."""
        self._router = router
        self._keys = keys
        self._header = header
        self._archive = archive
        self._partitions = keys.partitions(header.partitions)
        self._settings = keys.cluster.key("settings")
        self._import_id = secrets.token_hex(8)
        self._namespace = ""
        self._entry_ids: Iterator[str] = iter(())
        self._running: Counter[tuple[Partition, str]] = Counter()
        self._calls: list[Call] = []
        self._for_archive: dict[str, Packed] = {}
        self._forgotten = ForgottenImport(router, keys)

    async def run(self, records: Iterable[Record]) -> None:
        await self._claim()
        clocks, last_name = [], ""
        for record in records:
            # Calls in one round trip may be reordered, and the parts of one key must not be.
            is_full = len(self._calls) + len(self._forgotten) >= _CALLS_PER_TRIP
            if is_full or (isinstance(record, Key) and record.name == last_name):
                await self._flush()
            if isinstance(record, Clocks):
                clocks.append(record)
            elif isinstance(record, Compacted):
                self._add_compacted(record)
            elif isinstance(record, Listed):
                self._forgotten.add(record)
            elif isinstance(record, Rows):
                assert self._archive
                put = partial(ROW_TABLES[record.table].put, namespace=self._namespace, rows=record.rows)
                await self._archive.transact(put, writes=True)
            elif isinstance(record, Key):
                self._add_key(record)
                last_name = record.name
        self._calls += (("HSET", p.key("running"), version, count) for (p, version), count in self._running.items())
        for partition in self._partitions:
            await self._flush()
            self._calls += _clock_writes(partition, _sources(clocks, partition, len(self._partitions)))
        await self._flush()
        closed = ("closed", "closed") if self._header.closed else ()
        versions = ("versions", encode_versions(self._header.versions)) if self._header.versions else ()
        await self._router.call(
            ("HSET", self._settings, "format", format_for(self._header.versions), *versions, *closed)
        )
        await self._router.call(("HDEL", self._settings, "import"))

    async def _claim(self) -> None:
        router, keys, header = self._router, self._keys, self._header
        for finding in await check_redis(router, Durability()):
            if finding.level == "fail":
                raise Failure(finding.text)
        if header.partitions > MAX_PARTITIONS_OF_0_1 and not header.versions:
            raise Failure(f"Data of release 0.1 takes {MAX_PARTITIONS_OF_0_1} partitions at most. Grow it afterwards.")
        taken = Failure(f"This Redis has data under the prefix {keys.prefix!r}. An import needs it empty.")
        if not await router.call(("EXISTS", self._settings)):
            async for page in own_keys(router, keys):
                if page:
                    raise taken
        sync = SYNC_SETTINGS(keys.cluster.guarded("settings"), UNFINISHED, header.partitions, header.durability, 0)
        stored_format, *_, now_ms = await router.call(sync)
        if int(stored_format) != UNFINISHED:
            raise taken
        self._entry_ids = (f"{now_ms}-{count}" for count in itertools.count())
        settings = "partitions", header.partitions, "durability", header.durability
        await router.call(("HSET", self._settings, "import", self._import_id, *settings))
        # The archive namespace is kept if possible, so that a second try overwrites the first one's rows.
        kept = {self._settings, *([keys.cluster.key("shelf")] if self._archive else [])}
        async for page in own_keys(router, keys):
            await router.call_all([("UNLINK", key) for key in page if key not in kept])
        if self._archive:
            try:
                self._namespace = await claim_namespace(router, keys, self._archive)
            except WrongArchive:
                await router.call(("DEL", keys.cluster.key("shelf")))
                self._namespace = await claim_namespace(router, keys, self._archive)
            await clear_forgotten(self._archive, self._namespace)

    async def _flush(self) -> None:
        if await self._router.call(("HGET", self._settings, "import")) != self._import_id.encode():
            raise Failure("Another import has begun here, or Redis has lost its data.")
        if self._archive and self._for_archive:
            await self._archive.put(self._namespace, self._for_archive)
        await self._router.call_all(self._calls)
        if self._archive:
            await self._forgotten.flush(self._archive, self._namespace)
        self._calls, self._for_archive = [], {}

    def _add_compacted(self, record: Compacted) -> None:
        key, packed = self._partition_of(record.match).key, Packed(record.summary, record.history)
        if record.forgotten:
            self._for_archive[record.match] = packed
            self._forgotten.add(record)
        elif record.archived:
            self._for_archive[record.match] = packed
            self._calls.append(("SADD", key("archived"), record.match))
        else:
            summary = open_summary(packed.summary)
            self._calls.append(("HSET", key(f"match:{record.match}"), "tip", summary.tip, "packed", packed.joined()))
            self._calls.append(("ZADD", key("compacted"), summary.committed_ms, record.match))

    def _add_key(self, record: Key) -> None:
        for key, items in self._items_by_key(record).items():
            self._calls += writes(key, record.type, items)
            if record.expires_ms is not None:
                self._calls.append(("PEXPIREAT", key, record.expires_ms))
        if record.name.startswith(f"{TAG}mailbox:"):
            # A bot's job may have sent this after the export had read which matches are ready.
            match_id, sent_ms = record.name.rpartition(":")[2], record.items[0][0].partition("-")[0]
            self._calls.append(("ZADD", self._partition_of(match_id).key("ready"), "NX", sent_ms, match_id))
        elif holds_unapplied_results(record.name):
            # A worker may have stopped before it listed one, and the event is not delivered again.
            self._calls += (listing_of(self._keys, decode_unapplied(stored.encode())) for _, stored in record.items)
        elif is_match(record.name):
            match = decode_record(next(value for field, value in record.items if field == "record").encode())
            if not match.ended:
                partition = self._partition_of(record.name.rpartition(":")[2])
                self._running[partition, f"{match.game}:{match.rules_version}"] += 1

    def _items_by_key(self, record: Key) -> dict[str, list[list[str]]]:
        """The record's items, by the key that each goes into."""
        if not record.name.startswith(TAG):
            return {f"{self._keys.prefix}:{record.name}": record.items}
        name = record.name.removeprefix(TAG)
        if ":" in name:
            return {self._partition_of(name.partition(":")[2]).key(name): record.items}
        by_key = defaultdict(list)
        for first, *rest in record.items:
            match_id = match_of_event(rest[1]) if name == "outbox" else first.partition(" ")[0]
            item = [next(self._entry_ids) if name == "outbox" else first, *rest]
            by_key[self._partition_of(match_id).key(name)].append(item)
        return by_key

    def _partition_of(self, match_id: str) -> Partition:
        return self._partitions[partition_number(match_id, len(self._partitions))]


def _sources(clocks: Sequence[Clocks], partition: Partition, count: int) -> list[Clocks]:
    """The old partitions whose matches can land in a new one."""
    common = math.gcd(len(clocks), count)
    return [source for source in clocks if (source.partition - partition.number) % common == 0]


def _clock_writes(partition: Partition, sources: Sequence[Clocks]) -> list[Call]:
    """The old heartbeats are kept, so the first new heartbeat logs all the time since then as an outage."""
    if not sources:
        return []
    heartbeat = partition.key("pulse")
    outage_log = OutageLog(Outage(*outage) for source in sources for outage in source.outages)
    worker_ms = min(source.worker_ms for source in sources)
    gateway_ms = min(source.gateway_ms for source in sources)
    calls: list[Call] = [("HSET", heartbeat, "worker_ms", worker_ms, "gateway_ms", gateway_ms)]
    if pauses_ms := [source.paused_ms for source in sources if source.paused_ms]:
        calls.append(("HSET", heartbeat, "paused_ms", min(pauses_ms)))
    if lines := [outage.as_line() for outage in outage_log.owed({"oldest": Timer(0, 0)}, sys.maxsize)]:
        calls += ("RPUSH", partition.key("outages"), *lines), ("HSET", heartbeat, "last_outage", lines[-1])
    return calls
