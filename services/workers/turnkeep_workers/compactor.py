"""Packs the matches that ended long enough ago. It runs beside the rounds, with its own router."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from turnkeep.engine.failures import describe_failure
from turnkeep.engine.formats import decode_record
from turnkeep.engine.packing import Damaged, Packed, Summary, pack, with_appended
from turnkeep.matches import compaction
from turnkeep.matches.reading import LOG_PAGE, WholeMatch, read_log, read_with_logs
from turnkeep.matches.recordings import may_be_recorded, sealed_in_head
from turnkeep.process.logs import log
from turnkeep.redis import Partition, RedisErrorLog, RedisRouter, StorageFault, Unavailable
from turnkeep.runtime import leases
from turnkeep.runtime.deployment import Deployment

# A match may be compacted late by this share of its wait, within these bounds.
_CHECK_EVERY_SHARE = 0.1
_SHORTEST_PAUSE_S, _LONGEST_PAUSE_S = 1, 5
_MATCHES_PER_PASS = 64
_POSTPONE_MS = 3600 * 1000


@dataclass(eq=False)
class Compactor:
    router: RedisRouter
    deployment: Deployment
    owned: Callable[[], Sequence[Partition]]
    after_s: int

    async def run(self) -> None:
        errors = RedisErrorLog("compaction")
        while True:
            await asyncio.sleep(min(max(self.after_s * _CHECK_EVERY_SHARE, _SHORTEST_PAUSE_S), _LONGEST_PAUSE_S))
            with errors.attempt():
                while await self.compact_some():
                    pass

    async def compact_some(self) -> int:
        router, deployment = self.router, self.deployment
        # A Redis that is full grants no lease, and compaction is what makes room in it.
        partitions = self.owned() or await leases.unleased(router, deployment.partitions)
        if not partitions:
            return 0
        share = max(1, _MATCHES_PER_PASS // len(partitions))
        due = await compaction.ended_before(router, partitions, deployment.now_ms() - self.after_s * 1000, share)
        packed = {}
        for match_id, stored in zip(due, await read_with_logs(router, deployment, due), strict=True):
            if isinstance(stored, WholeMatch) and (packed_match := await self._try_pack(match_id, stored)):
                packed[match_id] = stored.tip, packed_match
            elif isinstance(stored, WholeMatch | StorageFault):
                await compaction.postpone(router, deployment, match_id, deployment.now_ms() + _POSTPONE_MS)
            else:
                await compaction.forget(router, deployment, match_id)
        return await compaction.replace(router, deployment, packed)

    async def _try_pack(self, match_id: str, stored: WholeMatch) -> Packed | None:
        try:
            record, items = decode_record(stored.record), stored.items
            if len(items) == LOG_PAGE:
                items += [item async for item in read_log(self.router, self.deployment, match_id, LOG_PAGE, record.seq)]
            if not record.ended or len(items) != record.seq + 1:
                raise Damaged("its log and its record disagree")
            summary = Summary(stored.tip, stored.committed_ms, stored.record, stored.state)
            # Packing a long log is slow, and must not block the rounds.
            packed = await asyncio.to_thread(pack, summary, items)
            if may_be_recorded(stored, record, items[0]):
                return with_appended(packed, Packed(*await sealed_in_head(self.router, self.deployment, match_id)))
            return packed
        except Unavailable:
            raise
        except Exception as error:
            fault = describe_failure(error)
            log.error("a match cannot be compacted, and is left as it is", match=match_id, fault=fault)
            return None
