"""Stores and reads matches' recordings, whether the match is whole, compacted or archived.

A whole match has the two parts in its head. In a packed one each part follows one of its own two. So a recording is
compacted, archived, exported and imported with its match.
"""

import asyncio
from base64 import b64decode, b64encode

from turnkeep.engine.formats import decode_origin
from turnkeep.engine.packing import Packed, appended, with_appended
from turnkeep.engine.recording import Recording, Sealed, StoredViews, unseal
from turnkeep.engine.views import Views
from turnkeep.game.record import Record
from turnkeep.matches.archive import Archive
from turnkeep.matches.archive_index import check_namespace
from turnkeep.matches.reading import StoredMatch, read_packed
from turnkeep.redis import RedisRouter, Script
from turnkeep.runtime.deployment import Deployment
from turnkeep.runtime.seal import unless_sealed

STORE_RECORDING = Script("redis/clock", "runtime/partition", "runtime/seal", "matches/store_recording")


def last_views(stored: StoredMatch) -> Views | None:
    """Those of an ended match, if they are recorded."""
    return unseal(stored.last_views, StoredViews).views() if stored.last_views else None


def may_be_recorded(stored: StoredMatch, record: Record, origin: bytes) -> bool:
    """Saves most matches a read: only one that has migrated can have a recording without its last views."""
    return bool(stored.last_views) or decode_origin(origin).rules_version != record.rules_version


async def read_recording(
    router: RedisRouter, deployment: Deployment, match_id: str, archive: Archive | None
) -> Recording | None:
    past = await read_sealed_past(router, deployment, match_id, archive)
    return await asyncio.to_thread(unseal, past, Recording) if past else None


async def read_sealed_past(
    router: RedisRouter, deployment: Deployment, match_id: str, archive: Archive | None
) -> bytes:
    past = (await sealed_in_head(router, deployment, match_id)).past
    if not past and (packed := await read_packed(router, deployment, match_id, archive)):
        return (await asyncio.to_thread(appended, packed)).history
    return past


async def sealed_in_head(router: RedisRouter, deployment: Deployment, match_id: str) -> Sealed:
    parts = await router.call(unless_sealed(("HMGET", _head(deployment, match_id), "last_views", "recording")))
    return Sealed(*(b64decode(part or b"") for part in parts))


async def store_recording(
    router: RedisRouter, deployment: Deployment, match_id: str, old_past: bytes, sealed: Sealed, archive: Archive | None
) -> bool:
    """Returns False if the match has changed its form meanwhile, or no longer has `old_past`. Then try again."""
    keys = deployment.partition_of(match_id).script_keys
    old = await read_packed(router, deployment, match_id, archive)
    if old is None:
        # As text, since an export holds a head's fields as text.
        return bool(await router.call(STORE_RECORDING(keys, match_id, "whole", *map(b64encode, (old_past, *sealed)))))
    if appended(old).history != old_past:
        return False
    new = with_appended(old, Packed(*sealed))
    if await router.call(unless_sealed(("EXISTS", _head(deployment, match_id)))):
        return bool(await router.call(STORE_RECORDING(keys, match_id, "packed", old.joined(), new.joined())))
    namespace = await check_namespace(router, deployment.keys, archive)
    return bool(archive and namespace and await archive.replace(namespace, match_id, old, new))


def _head(deployment: Deployment, match_id: str) -> str:
    return deployment.partition_of(match_id).key(f"match:{match_id}")
