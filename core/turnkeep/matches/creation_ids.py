"""Picks the id for a creation that may be a repeat, so that no second match is made under a forgotten id.

The id that a key gives is used unless the archive has it. An archive that cannot say must not stop new matches, so then
the key gets a spare id. The choice is stored, so that every gateway sends a repeat to the same match.
Redis itself knows a key for CREATION_KEY_DAYS after its match's end (forget.lua), so a retry never gets a spare id.
"""

import contextlib
import sys
from typing import NamedTuple

from turnkeep import limits
from turnkeep.engine.stored_types import RECORD
from turnkeep.ids import new_id
from turnkeep.matches.archive import Archive, ArchiveUnavailable
from turnkeep.matches.archive_index import archived_among, forgotten_among, read_forgotten
from turnkeep.redis import RedisRouter, Script, Unavailable
from turnkeep.refusals import id_reused
from turnkeep.runtime.deployment import Deployment
from turnkeep.runtime.seal import unless_sealed

CHOOSE_ID = Script("redis/clock", "runtime/partition", "runtime/seal", "matches/spare_ids", "matches/choose_id")

ARCHIVE_WAIT_S = 1
# The choice of a key's own id is needed only until its creation is queued. After that, a repeat finds the match.
_OWN_KEPT_MS = 60_000
_SPARE_KEPT_MS = limits.SPARE_ID_DAYS * 24 * 3600 * 1000


class CreationId(NamedTuple):
    id: str
    # For the envelope: when no match had the id. A random id is always unused, and one that is taken never was.
    unused_ms: int = sys.maxsize


class CreationIds:
    def __init__(self, router: RedisRouter, deployment: Deployment, archive: Archive | None) -> None:
        self._router = router
        self._deployment = deployment
        self._archive = archive

    async def for_key(self, own_id: str) -> CreationId:
        """Takes the id that the key gives. Raises `id_reused` if the key's match is archived."""
        partition = self._deployment.partition_of(own_id)
        read = unless_sealed(("GET", partition.key(f"spare:{own_id}")))
        if (choice := await self._router.call(read, durable=False)) is None:
            try:
                chosen, kept_ms = await self._own(own_id), _OWN_KEPT_MS
            except ArchiveUnavailable:
                chosen, kept_ms = CreationId(self.random_id(), self._deployment.now_ms()), _SPARE_KEPT_MS
            store = CHOOSE_ID(partition.script_keys, own_id, f"{chosen.id} {chosen.unused_ms}", kept_ms)
            if not chosen.unused_ms or (choice := await self._router.call(store)) is None:
                return chosen
        if choice == b"over":
            raise id_reused(own_id)
        chosen_id, unused_ms = choice.decode().split()
        return await self.exactly(chosen_id, int(unused_ms))

    def random_id(self) -> str:
        return new_id()

    async def _own(self, match_id: str) -> CreationId:
        with contextlib.suppress(Unavailable):
            # Nothing is forgotten before the version switch, and a gateway of release 0.1 would not find a spare id.
            if RECORD.in_use == 1 or not (await read_forgotten(self._router, self._deployment.keys)).ended_ms:
                # Its worker can tell by itself.
                return CreationId(match_id, 0)
        return await self.exactly(match_id)

    async def exactly(self, match_id: str, unused_ms: int = 0) -> CreationId:
        """Takes a time when no match had the id, if one is known. Raises `id_reused` or ArchiveUnavailable."""
        key, now_ms = self._deployment.partition_of(match_id).key, self._deployment.now_ms()
        # The mailbox first, since a commit empties it and creates its match in one step.
        for call in ("XLEN", key(f"mailbox:{match_id}")), ("EXISTS", key(f"match:{match_id}")):
            if await self._router.call(unless_sealed(call), durable=False):
                return CreationId(match_id, 0)
        if await self.is_archived(match_id, unused_ms):
            raise id_reused(match_id)
        return CreationId(match_id, now_ms)

    async def is_archived(self, match_id: str, unused_ms: int) -> bool:
        router, deployment, ids = self._router, self._deployment, [match_id]
        if await archived_among(router, deployment, ids):
            return True
        try:
            return bool(await forgotten_among(router, deployment.keys, self._archive, ids, unused_ms, ARCHIVE_WAIT_S))
        except Unavailable as error:
            # From another shard than the match's.
            raise ArchiveUnavailable(error.cause) from None
