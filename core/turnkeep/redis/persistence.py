"""Waits until Redis Cluster's masters have their writes on disk, where no barrier does.

One master loses only its latest writes in a crash. But shards crash alone, so a key that was copied to one and then
deleted from another could be lost from both. Redis 7.0 has no WAITAOF, so this waits for the sync of each second.
"""

import asyncio
from collections.abc import Collection

from turnkeep.redis.errors import Unavailable
from turnkeep.redis.replicas import read_info
from turnkeep.redis.router import RedisRouter
from turnkeep.redis.topology import Node

# Under `appendfsync everysec`, a sync begins within this time unless another is under way.
_SYNC_BEGINS_S = 1.2
_POLL_S = 0.02


async def wait_for_disks(router: RedisRouter, masters: Collection[Node]) -> None:
    """Raises Unavailable if one persists in a way that cannot be waited for. Call it in `on_the_same_masters`."""
    if not masters:
        return
    # Where CONFIG is denied, Redis's defaults are assumed.
    configs = await router.try_each_master(("CONFIG", "GET", "appendfsync", "no-appendfsync-on-rewrite", "save"))
    infos = await _persistence(router, masters)
    if late := [node for node in masters if _syncs_later(infos[node], configs.get(node))]:
        await _wait_for_running_syncs(router, late)
        await asyncio.sleep(_SYNC_BEGINS_S)
        await _wait_for_running_syncs(router, late)


def _syncs_later(info: dict[str, str], reply: object) -> bool:
    config = dict(zip(reply[::2], reply[1::2], strict=True)) if isinstance(reply, list) else {}
    has_aof = info.get("aof_enabled") == "1"
    if not has_aof and config.get(b"save") == b"":
        # It keeps nothing through a crash, however old.
        return False
    if not has_aof or config.get(b"appendfsync") == b"no" or config.get(b"no-appendfsync-on-rewrite") == b"yes":
        raise Unavailable(
            "a shard with no replica does not sync its writes every second, so its crash could lose whole matches. "
            "Set appendonly to yes, appendfsync to everysec and no-appendfsync-on-rewrite to no"
        )
    return config.get(b"appendfsync") != b"always"


async def _wait_for_running_syncs(router: RedisRouter, masters: Collection[Node]) -> None:
    while any(map(_is_syncing, (await _persistence(router, masters)).values())):  # noqa: ASYNC110
        await asyncio.sleep(_POLL_S)


def _is_syncing(info: dict[str, str]) -> bool:
    if info.get("aof_last_write_status", "ok") != "ok":
        raise Unavailable("a shard cannot write to its append-only file")
    # A file that has just been switched on counts only once its first rewrite is done.
    is_rewriting = "1" in (info.get("aof_rewrite_in_progress"), info.get("aof_rewrite_scheduled"))
    return (is_rewriting and info.get("aof_base_size") == "0") or info.get("aof_pending_bio_fsync", "0") != "0"


async def _persistence(router: RedisRouter, masters: Collection[Node]) -> dict[Node, dict[str, str]]:
    replies, infos = await router.try_each_master(("INFO", "persistence")), {}
    for node in masters:
        if isinstance(reply := replies.get(node, Unavailable("the masters have just changed")), Unavailable):
            raise reply.copy()
        infos[node] = read_info(reply)
    return infos
