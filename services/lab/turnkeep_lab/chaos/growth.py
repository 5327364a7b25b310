"""Doubles the cluster's partitions again and again during a chaos run, so that its faults strike splits."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable
from functools import partial

from turnkeep.admin.growth.plan import begin_growth
from turnkeep.process.tasks import running
from turnkeep.redis import Unavailable
from turnkeep_lab.local_cluster.fleet import Fleet
from turnkeep_lab.local_cluster.processes import until

# The growth that is under way when the faults end must finish too.
_MOST_PARTITIONS = 256
_POLL_S = 0.1


@contextlib.asynccontextmanager
async def growing(fleet: Fleet, log: Callable[[str], object]) -> AsyncIterator[None]:
    deployment = fleet.deployment

    async def keep_doubling() -> None:
        while True:
            with contextlib.suppress(Unavailable):
                await deployment.refresh_settings(fleet.router)
                if (layout := deployment.layout) and not layout.is_growing and layout.target < _MOST_PARTITIONS:
                    await begin_growth(fleet.router, deployment.keys, 2 * layout.target)
                    log(f"Growing to {2 * layout.target} partitions.")
            await asyncio.sleep(_POLL_S)

    async def has_changed(partitions: int) -> bool:
        await deployment.refresh_settings(fleet.router)
        return len(deployment.partitions) != partitions

    async with running(keep_doubling()):
        yield
    await until(lambda: has_changed(0), "the settings")
    while deployment.layout and deployment.layout.is_growing:
        await until(partial(has_changed, len(deployment.partitions)), "a partition to be split")
