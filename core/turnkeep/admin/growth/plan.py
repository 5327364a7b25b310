"""The target of a growth and its progress, which are in the deployment's settings: set_layout.lua."""

from turnkeep.process.failure import Failure
from turnkeep.redis import Keys, RedisRouter, Script
from turnkeep.redis.keys import MAX_PARTITIONS
from turnkeep.runtime.layout import Layout, read_layout
from turnkeep.runtime.versions import VERSIONED

_SET_LAYOUT = Script("redis/clock", "admin/growth/set_layout")

_OBSTACLE_TTL_MS = 15_000


async def begin_growth(router: RedisRouter, keys: Keys, target: int) -> None:
    """Does nothing if the deployment has that many partitions, or is growing to that many."""
    while True:
        layout = await read_layout(router, keys)
        if layout is None:
            raise Failure("No cluster has started here.")
        if layout.target == target:
            return
        _check_target(layout, target)
        if int(await router.call(("HGET", keys.cluster.key("settings"), "format")) or 0) != VERSIONED:
            raise Failure("Release 0.1 cannot follow a growth. Finish the upgrade first: see `turnkeep status`.")
        await set_layout(router, keys, layout, layout._replace(target=target))


async def set_layout(router: RedisRouter, keys: Keys, old: Layout, new: Layout) -> bool:
    return bool(await router.call(_SET_LAYOUT(keys.cluster.guarded("settings"), *old.stored(), *new.stored())))


async def report_obstacle(router: RedisRouter, keys: Keys, obstacle: str | None) -> None:
    """Stores why the growth waits, for `grow` and `status` to show."""
    key = keys.cluster.key("growth-obstacle")
    await router.try_all([("SET", key, obstacle, "PX", _OBSTACLE_TTL_MS) if obstacle else ("DEL", key)], durable=False)


async def read_obstacle(router: RedisRouter, keys: Keys) -> str | None:
    obstacle = await router.call(("GET", keys.cluster.key("growth-obstacle")), durable=False)
    return obstacle.decode() if obstacle else None


def _check_target(layout: Layout, target: int) -> None:
    count = layout.before
    if layout.is_growing:
        raise Failure(
            f"The cluster is growing to {layout.target} partitions. Wait with `turnkeep grow {layout.target}`."
        )
    if target < count:
        raise Failure(f"The cluster has {count} partitions. Only an export and an import can make them fewer.")
    if target % count or target > MAX_PARTITIONS:
        below = min(target, MAX_PARTITIONS) // count * count
        near = [str(each) for each in (below, below + count) if count < each <= MAX_PARTITIONS]
        advice = f"Try {' or '.join(near)}." if near else "Export and import it instead."
        raise Failure(f"{count} partitions can grow to a multiple of {count}, up to {MAX_PARTITIONS}. {advice}")
