"""Splits partitions while the deployment grows. turnkeep/admin/growth/ describes the stages.

Only a partition's owner can seal it. Any worker does the rest, and takes over from one that has died or frozen.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable

from turnkeep.admin.growth import listing
from turnkeep.admin.growth.moving import Move
from turnkeep.admin.growth.plan import report_obstacle
from turnkeep.process.logs import log
from turnkeep.redis import Partition, RedisErrorLog, RedisRouter, Unavailable
from turnkeep.runtime.commit import Owner
from turnkeep.runtime.deployment import Deployment
from turnkeep.runtime.layout import Layout, read_layout
from turnkeep_workers.leases import LeaseManager

_IDLE_S = 0.5
_STEP_S = 0.05
# For every process to read that a growth has begun. It can then follow the splits without the settings' shard.
_NOTICE_S = 1
_CLAIM_TTL_MS = 2000
_DRAIN_POLL_S = 0.01
# A partition whose outbox does not shrink for this long serves again, and is left alone for a while.
_STALLED_S = 0.8
_REST_S = 5


class Splitter:
    def __init__(self, router: RedisRouter, deployment: Deployment, leases: LeaseManager) -> None:
        self._router = router
        self._deployment = deployment
        self._leases = leases
        self._counted_for: Layout | None = None

    async def run(self) -> None:
        errors, keys = RedisErrorLog("splitting a partition"), self._deployment.keys
        while True:
            layout = self._deployment.layout
            if not (layout and layout.is_growing):
                await asyncio.sleep(_IDLE_S)
                continue
            try:
                # With no replica to wait for, a master that restarts may have lost the seal, or the first pages.
                with self._router.on_the_same_masters():
                    await self._step(layout)
            except Unavailable as error:
                errors.failed(error)
                await report_obstacle(self._router, keys, f"Redis failed: {error.cause}")
                await asyncio.sleep(_IDLE_S)
            else:
                errors.succeeded()
                await asyncio.sleep(_STEP_S)

    async def _step(self, layout: Layout) -> None:
        router, deployment = self._router, self._deployment
        if layout != self._counted_for:
            await deployment.count_replicas(router)
            self._counted_for = layout
            if deployment.topology.is_cluster and not layout.split:
                await asyncio.sleep(_NOTICE_S)
        # This read waits for durability. A growth that a fail-over could take back must seal nothing.
        if await read_layout(router, deployment.keys) != layout:
            return
        move = Move(router, deployment, layout)
        stage = await listing.stage_of(router, move.parent)
        if stage in ("", "listing"):
            unsplit = layout.unsplit(deployment.keys)
            await self._unless_claimed(move.parent, lambda: listing.list_actors(router, deployment, unsplit))
        elif stage == "sealed" or await self._seal_if_owned(move):
            await self._unless_claimed(move.parent, lambda: self._finish(move))

    async def _seal_if_owned(self, move: Move) -> bool:
        if (owned := self._leases.owned.get(move.parent)) is None:
            return False
        await move.rehearse()
        sealing = listing.Sealing(is_sealed=False, undelivered=0)
        self._leases.draining.add(owned.lease)
        try:
            sealing = await self._drain_and_seal(owned)
        finally:
            if not sealing.is_sealed:
                self._leases.draining.discard(owned.lease)
        if sealing.undelivered:
            obstacle = f"The outbox of partition {move.parent.number} must be empty first, and is not being delivered."
            await report_obstacle(self._router, self._deployment.keys, obstacle)
            await asyncio.sleep(_REST_S)
        return sealing.is_sealed

    async def _drain_and_seal(self, owner: Owner) -> listing.Sealing:
        fewest, until_s = None, 0.0
        while (sealing := await listing.seal(self._router, owner)).undelivered:
            if fewest is None or sealing.undelivered < fewest:
                fewest, until_s = sealing.undelivered, time.monotonic() + _STALLED_S
            elif time.monotonic() > until_s:
                break
            await asyncio.sleep(_DRAIN_POLL_S)
        return sealing

    async def _finish(self, move: Move) -> None:
        await move.finish()
        log.info("partition split", partition=move.parent.number, children=len(move.children))
        await report_obstacle(self._router, self._deployment.keys, None)

    async def _unless_claimed(self, parent: Partition, work: Callable[[], Awaitable[None]]) -> None:
        """The claim only spares other workers the same work."""
        claim = parent.key("splitter")

        async def keep_claim() -> None:
            while True:
                await asyncio.sleep(_CLAIM_TTL_MS / 4000)
                await self._router.try_all([("PEXPIRE", claim, _CLAIM_TTL_MS)], durable=False)

        if await self._router.call(("SET", claim, "", "NX", "PX", _CLAIM_TTL_MS), durable=False):
            keeping = asyncio.create_task(keep_claim())
            try:
                await work()
            finally:
                keeping.cancel()
            await self._router.try_all([("DEL", claim)], durable=False)
