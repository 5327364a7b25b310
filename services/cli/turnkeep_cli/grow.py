"""`turnkeep grow`: raises the number of partitions of a cluster that serves."""

import asyncio
from typing import Annotated

import typer

from turnkeep.admin.growth.plan import begin_growth, read_obstacle
from turnkeep.hosting.audit import audited
from turnkeep.hosting.connecting import connected_to_existing
from turnkeep.process.failure import Failure
from turnkeep.redis import RedisRouter, Unavailable
from turnkeep.redis.keys import MAX_PARTITIONS
from turnkeep.runtime.deployment import Deployment
from turnkeep.runtime.layout import check_masters_suffice, read_layout
from turnkeep.runtime.leases import present_workers
from turnkeep_cli.options import RedisFlags

_POLL_S = 0.2

Partitions = Annotated[
    int, typer.Argument(help="How many to have: a multiple of the present number.", min=1, max=MAX_PARTITIONS)
]


async def grow(partitions: Partitions, redis: RedisFlags) -> None:
    """Raise the number of partitions while the cluster serves. Workers do it, and go on if this command is stopped."""
    deployment = redis.deployment()
    async with connected_to_existing(deployment, "operator") as router:
        if deployment.layout and partitions > deployment.layout.target:
            check_masters_suffice(partitions, len(deployment.topology.masters))
        async with audited(router, deployment, "grow", partitions=partitions):
            await begin_growth(router, deployment.keys, partitions)
        shown = None
        while progress := await _progress(router, deployment, partitions):
            if progress != shown:
                typer.echo(shown := progress, err=True)
            await asyncio.sleep(_POLL_S)
    typer.echo(f"The cluster has {partitions} partitions.")


async def _progress(router: RedisRouter, deployment: Deployment, target: int) -> str | None:
    """None once it is done."""
    keys = deployment.keys
    try:
        layout, obstacle = await read_layout(router, keys), await read_obstacle(router, keys)
        workers = await present_workers(router, keys, deployment.now_ms())
    except Unavailable as error:
        return f"Waiting for Redis: {error.cause}"
    if layout is None or layout.target < target:
        raise Failure("Redis has lost the request. Run this again.")
    if layout.before >= target:
        return None
    if not workers:
        obstacle = "No worker is running, and workers do the splitting."
    return f"{layout.split} of {layout.before} partitions are split. {obstacle or ''}".rstrip()
