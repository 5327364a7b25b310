"""What Redis knows of the archive: the deployment's namespace, and which ids the archive may have.

An archived match is in its partition's index until Redis forgets it (forgetting.py). Once any match is forgotten, only
the archive can say that an id is unknown. So a match is never reported unknown because the archive is down.
"""

import asyncio
from collections.abc import AsyncIterator, Sequence
from typing import NamedTuple

from turnkeep.engine.packing import Packed
from turnkeep.ids import new_id
from turnkeep.matches.archive import Archive, ArchiveUnavailable
from turnkeep.matches.archive_lookups import TooManyLookups
from turnkeep.redis import Keys, Partition, RedisRouter, Script
from turnkeep.runtime.deployment import Deployment
from turnkeep.runtime.seal import unless_sealed

MARK_ARCHIVED = Script("redis/clock", "runtime/partition", "runtime/seal", "matches/mark_archived")
NAME_ARCHIVE = Script("matches/name_archive")

_MATCHES_PER_BATCH = 100
_IDS_PER_PAGE = 200


class WrongArchive(ArchiveUnavailable):
    """The process was given no archive, or not the deployment's. Waiting will not help."""


class MissingFromArchive(ArchiveUnavailable):
    """The archive lacks a match that it was given, as after a restore from an old backup."""


class Forgotten(NamedTuple):
    # No forgotten match ended later. It is 0 while none is forgotten.
    ended_ms: int
    # It misses those of a job that died before counting them.
    matches: int


async def read_forgotten(router: RedisRouter, keys: Keys) -> Forgotten:
    fields = await router.call(("HMGET", keys.cluster.key("forgotten"), *Forgotten._fields), durable=False)
    return Forgotten(*(int(field or 0) for field in fields))


async def forgotten_among(
    router: RedisRouter,
    keys: Keys,
    archive: Archive | None,
    match_ids: Sequence[str],
    unused_ms: int = 0,
    wait_s: float | None = None,
) -> set[str]:
    """Call it after looking in the index. A time when no match had these ids may save the query."""
    if not match_ids or (await read_forgotten(router, keys)).ended_ms < max(unused_ms, 1):
        return set()
    archive, namespace = await open_for_reading(router, keys, archive)
    try:
        async with asyncio.timeout(wait_s):
            found = await archive.forgotten.found_among(namespace, ["", *match_ids])
    except (TooManyLookups, TimeoutError):
        raise ArchiveUnavailable(f"The archive at {archive.description} is too busy or too slow.") from None
    if "" not in found:
        await check_namespace(router, keys, archive)
    return found - {""}


async def forgotten_ids(
    router: RedisRouter, keys: Keys, archive: Archive | None, after_id: str = ""
) -> AsyncIterator[list[str]]:
    """Pages of them, in order. An archive that is newer than Redis has more, which are left out."""
    if ended_ms := (await read_forgotten(router, keys)).ended_ms:
        archive, namespace = await open_for_reading(router, keys, archive)
        while page := await archive.forgotten_after(namespace, after_id, ended_ms, _IDS_PER_PAGE):
            after_id = page[-1]
            yield page


async def archived_among(router: RedisRouter, deployment: Deployment, match_ids: Sequence[str]) -> list[str]:
    """Those that are in the index."""
    calls = [("SISMEMBER", deployment.partition_of(match_id).key("archived"), match_id) for match_id in match_ids]
    # No barrier: if a fail-over undoes the archiving, the match is still there in compacted form.
    replies = await router.call_all([*map(unless_sealed, calls)], durable=False)
    return [match_id for match_id, is_archived in zip(match_ids, replies, strict=True) if is_archived]


async def read_archived(
    router: RedisRouter,
    deployment: Deployment,
    archive: Archive | None,
    match_ids: Sequence[str],
    *,
    with_history: bool,
) -> dict[str, Packed]:
    """Omits the matches that are not archived."""
    indexed = await archived_among(router, deployment, match_ids)
    others = [match_id for match_id in match_ids if match_id not in indexed]
    wanted = [*indexed, *await forgotten_among(router, deployment.keys, archive, others)]
    return await get_all(router, deployment.keys, archive, wanted, with_history=with_history)


async def get_all(
    router: RedisRouter, keys: Keys, archive: Archive | None, wanted: Sequence[str], *, with_history: bool
) -> dict[str, Packed]:
    """Takes matches that are known to be archived."""
    if not wanted:
        return {}
    archive, namespace = await open_for_reading(router, keys, archive)
    found = await archive.get(namespace, wanted, with_history=with_history)
    if lost := [match_id for match_id in wanted if match_id not in found]:
        await check_namespace(router, keys, archive)
        cause = f"The archive at {archive.description} has lost match {lost[0]}."
        raise MissingFromArchive(cause, "lacks it at present")
    return found


async def open_for_reading(router: RedisRouter, keys: Keys, archive: Archive | None) -> tuple[Archive, str]:
    """The archive and the deployment's namespace, for reading what Redis says is archived. It makes no query."""
    if archive is None:
        raise _no_archive_given()
    return archive, await _recorded_namespace(router, keys) or ""


async def check_namespace(router: RedisRouter, keys: Keys, archive: Archive | None) -> str | None:
    """Returns the deployment's namespace, or None if nothing is archived yet. Raises if this archive lacks it."""
    if (namespace := await _recorded_namespace(router, keys)) is None:
        return None
    if archive is None:
        raise _no_archive_given()
    if not await archive.has_namespace(namespace):
        cause = f"The archive at {archive.description} is not this cluster's: it lacks the namespace {namespace}."
        raise WrongArchive(f"{cause} Give every process the same --archive.", "is not the one that this server has")
    return namespace


async def claim_namespace(router: RedisRouter, keys: Keys, archive: Archive) -> str:
    """Returns the deployment's namespace. The first call creates it, which ties the deployment to this archive."""
    await archive.prepare()
    while (namespace := await check_namespace(router, keys, archive)) is None:
        await archive.add_namespace(new := new_id())
        await router.call(NAME_ARCHIVE(keys.cluster.guarded("shelf"), new))
    return namespace


async def partitions_to_archive(router: RedisRouter, deployment: Deployment, ended_before_ms: int) -> list[Partition]:
    counts = await router.call_all(
        [("ZCOUNT", partition.key("compacted"), 0, ended_before_ms) for partition in deployment.partitions]
    )
    return [partition for partition, count in zip(deployment.partitions, counts, strict=True) if count]


async def archive_batch(
    router: RedisRouter, deployment: Deployment, archive: Archive, partition: Partition, before_ms: int
) -> int:
    """Archives a batch of the matches that ended before a time, and returns how many. A crash at any point is safe."""
    due = await router.call(
        ("ZRANGE", partition.key("compacted"), 0, before_ms, "BYSCORE", "LIMIT", 0, _MATCHES_PER_BATCH)
    )
    ids = [match_id.decode() for match_id in due]
    values = await router.call_all([("HGET", partition.key(f"match:{match_id}"), "packed") for match_id in ids])
    if gone := [match_id for match_id, joined in zip(ids, values, strict=True) if joined is None]:
        await router.call(unless_sealed(("ZREM", partition.key("compacted"), *gone)))
    if not (matches := {match_id: joined for match_id, joined in zip(ids, values, strict=True) if joined is not None}):
        return 0
    namespace = await claim_namespace(router, deployment.keys, archive)
    differing = await archive.add(namespace, {match_id: Packed.split(joined) for match_id, joined in matches.items()})
    for match_id, row in differing.items():
        # An erasure may have changed either copy. Redis's is read after the row, so an old copy never replaces a new.
        joined = await router.call(("HGET", partition.key(f"match:{match_id}"), "packed"))
        if joined != matches[match_id] or not await archive.replace(namespace, match_id, row, Packed.split(joined)):
            del matches[match_id]
    return sum(await router.call_all([MARK_ARCHIVED(partition.script_keys, *item) for item in matches.items()]))


async def _recorded_namespace(router: RedisRouter, keys: Keys) -> str | None:
    namespace: bytes | None = await router.call(("GET", keys.cluster.key("shelf")))
    return namespace.decode() if namespace else None


def _no_archive_given() -> WrongArchive:
    cause = "This cluster has archived matches, and no archive was given. Give the --archive that the jobs have."
    return WrongArchive(cause, "this server was started without")
