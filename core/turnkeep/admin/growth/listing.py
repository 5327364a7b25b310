"""The stages of a partition that is to be split, and the list of its actors: stage.lua.

A scan of a large Redis takes long. So one scan serves all partitions, and they serve meanwhile.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Literal, NamedTuple

from turnkeep.admin.transfer.inventory import KINDS, TAG
from turnkeep.process.failure import Failure
from turnkeep.redis import Argument, Call, Partition, RedisRouter, Script, Unavailable
from turnkeep.redis.snapshots import check_no_slot_moved, slot_table
from turnkeep.runtime.commit import Owner
from turnkeep.runtime.deployment import Deployment
from turnkeep.runtime.seal import unless_sealed

_STAGE = Script("redis/clock", "runtime/partition", "admin/growth/stage")

Stage = Literal["", "listing", "listed", "sealed"]

# In place of a worker's token, in the lease of a partition that no worker may take.
LEASE_HOLDER = "growth"
# An actor's keys are named KIND:ID.
ACTOR_KEY_KINDS = [
    kind.pattern.removeprefix(TAG).removesuffix(":ID")
    for kind in KINDS
    if kind.pattern.startswith(TAG) and kind.pattern.endswith(":ID")
]


class Sealing(NamedTuple):
    is_sealed: bool
    # The events and held messages that must go first.
    undelivered: int


async def stage_of(router: RedisRouter, partition: Partition) -> Stage:
    stage: Stage = (await router.call(("HGET", partition.key("pulse"), "split")) or b"").decode()  # type: ignore[assignment]
    return stage


async def list_actors(router: RedisRouter, deployment: Deployment, partitions: Sequence[Partition]) -> None:
    """From the start, submit.lua lists each actor that could be new. The scan finds all that last through it."""
    await router.call_all([_STAGE(partition.script_keys, "listing") for partition in partitions])
    by_base = {partition.key("").encode(): partition for partition in partitions}
    slots = await slot_table(router, deployment.topology)
    async for page in router.scan(f"{deployment.keys.prefix}:{{p[0-9]*}}:*:*"):
        found: defaultdict[Partition, list[Argument]] = defaultdict(list)
        for key in page:
            tag, _, name = key.partition(b"}:")
            kind, _, actor_id = name.decode(errors="replace").partition(":")
            if kind in ACTOR_KEY_KINDS and (partition := by_base.get(tag + b"}:")):
                found[partition] += 0, actor_id
        await router.call_all([_add_call(partition, scored) for partition, scored in found.items()])
    try:
        check_no_slot_moved(slots, await slot_table(router, deployment.topology))
    except Failure:
        raise Unavailable("Redis Cluster is moving slots, or has failed over") from None
    await router.call_all([_STAGE(partition.script_keys, "listed") for partition in partitions])


async def seal(router: RedisRouter, owner: Owner) -> Sealing:
    keys, token = owner.lease.partition.script_keys, owner.lease.token
    stage, undelivered = await router.call(_STAGE(keys, "sealed", token, LEASE_HOLDER, owner.unpublished_from))
    return Sealing(stage == b"sealed", undelivered)


def _add_call(partition: Partition, scored: Sequence[Argument]) -> Call:
    return unless_sealed(("ZADD", partition.key("actors"), *scored))
