"""Exports a deployment that no gateway or worker uses: one that has stopped, or a copy of one that serves.

Job runners may go on, since they change no match.
"""

import asyncio
from collections.abc import AsyncIterator
from typing import Any

from turnkeep.admin.transfer.forgotten import forgotten_records
from turnkeep.admin.transfer.histories import Histories
from turnkeep.admin.transfer.inventory import TAG, KeyType, is_match, kind_of, name_of, own_keys
from turnkeep.admin.transfer.pages import Page, read_pages
from turnkeep.admin.transfer.records import Clocks, Compacted, Header, Key, Record
from turnkeep.admin.transfer.waiting_events import already_applied, webhook_records
from turnkeep.engine.outages import Outage
from turnkeep.engine.packing import Packed
from turnkeep.engine.stored_types import EXPORT, UnknownFormat
from turnkeep.matches.archive import Archive
from turnkeep.matches.archive_index import check_namespace, read_archived
from turnkeep.process.failure import Failure
from turnkeep.redis import RedisRouter
from turnkeep.redis.snapshots import check_no_slot_moved, slot_table
from turnkeep.runtime.deployment import Deployment
from turnkeep.runtime.events import OutboxEvent
from turnkeep.runtime.leases import LEASE_TTL_MS
from turnkeep.runtime.versions import format_for

_POLL_S = 0.05


class Exporter:
    def __init__(self, router: RedisRouter, deployment: Deployment, archive: Archive | None) -> None:
        self._router = router
        self._deployment = deployment
        self._archive = archive
        self._outboxes = {partition.key("outbox"): partition for partition in deployment.partitions}
        self._histories = Histories(router, deployment, archive)
        self._matches: set[str] = set()
        self._applied: list[OutboxEvent] = []

    async def records(self) -> AsyncIterator[Record]:
        """Yields all but the End. Raises Failure, even after the last, unless they are a consistent snapshot."""
        deployment = self._deployment
        if (layout := deployment.layout) and layout.is_growing:
            raise Failure(f"The cluster is growing. Export once `turnkeep grow {layout.target}` has finished.")
        await check_namespace(self._router, deployment.keys, self._archive)
        slots = await slot_table(self._router, deployment.topology)
        heartbeats = await _heartbeats(self._router, deployment)
        await self._check_unchanged(slots, heartbeats)
        now_ms = deployment.now_ms()
        settings = len(deployment.partitions), str(deployment.durability), deployment.is_closed
        versions = deployment.reader.versions
        yield Header(EXPORT.in_use, format_for(versions), now_ms, *settings, versions)
        for partition, heartbeat in zip(deployment.partitions, heartbeats, strict=True):
            paused_ms, lines = await self._router.call_all(
                [("HGET", partition.key("pulse"), "paused_ms"), ("LRANGE", partition.key("outages"), 0, -1)]
            )
            outages: list[tuple[int, int, str]] = [*map(Outage.from_line, lines)]
            worker_ms, gateway_ms = (int(at_ms or now_ms) for at_ms in heartbeat)
            yield Clocks(partition.number, worker_ms, gateway_ms, paused_ms and int(paused_ms), outages)
        await self._histories.begin()
        async for keys in own_keys(self._router, deployment.keys):
            async for page in read_pages(self._router, self._types_to_export(keys)):
                if record := await self._record_of(page):
                    yield record
        async for record in self._histories.records():
            yield record
        for record in await webhook_records(self._router, deployment, self._applied):
            yield record
        # Archived matches come last, so one that a job archives meanwhile is found here if it was missed above.
        indexes: dict[str, KeyType] = {partition.key("archived"): "set" for partition in deployment.partitions}
        async for page in read_pages(self._router, indexes):
            ids = sorted({match_id.decode() for (match_id,) in page.items} - self._matches)
            self._matches.update(ids)
            archived = await read_archived(self._router, deployment, self._archive, ids, with_history=True)
            for match_id, packed in archived.items():
                yield Compacted(match_id, True, *packed)
        async for record in forgotten_records(self._router, deployment.keys, self._archive, self._matches):
            yield record
        await self._check_unchanged(slots, heartbeats)

    def _types_to_export(self, keys: list[str]) -> dict[str, KeyType]:
        types = {}
        for key in keys:
            if (kind := kind_of(name := name_of(self._deployment.keys, key))) is None:
                raise Failure(f"This Turnkeep does not know the key {key}, and will not leave it behind.")
            if kind.handling in ("copied", "split") and not self._histories.takes(name):
                types[key] = kind.type
        return types

    async def _record_of(self, page: Page) -> Record | None:
        name, items = name_of(self._deployment.keys, page.key), page.items
        if name.startswith(f"{TAG}match:") and (joined := next((v for f, v in items if f == b"packed"), None)):
            self._matches.add(match_id := name.rpartition(":")[2])
            return Compacted(match_id, False, *Packed.split(joined))
        if is_match(name):
            self._matches.add(name.rpartition(":")[2])
        elif name.endswith("}:cursors"):
            # The partitions' cursors are dropped, and the other fields are kept.
            items = [field for field in items if not field[0].isdigit()]
        elif page.key in self._outboxes:
            try:
                applied = await already_applied(self._router, self._deployment.keys, self._outboxes[page.key], items)
            except UnknownFormat as error:
                raise Failure(f"An event in {page.key} cannot be read: {error}.") from None
            items = [entry for entry in items if entry[0] not in applied]
            self._applied += applied.values()
        try:
            texts = [[word.decode() for word in item] for item in items]
        except UnicodeDecodeError:
            raise Failure(f"The key {page.key} is damaged: it does not hold text.") from None
        kind = kind_of(name)
        return Key(name, kind.type, texts, page.expires_ms) if kind and texts else None

    async def _check_unchanged(self, slots: list[list[bytes]], heartbeats: list[Any]) -> None:
        if heartbeats != await _heartbeats(self._router, self._deployment):
            raise Failure("A gateway or a worker has started during the export. Export again.")
        check_no_slot_moved(slots, await slot_table(self._router, self._deployment.topology))


async def is_serving(router: RedisRouter, deployment: Deployment) -> bool:
    """Whether a gateway or a worker runs. To say no, it waits until the last heartbeat is as old as a lease."""
    heartbeats = await _heartbeats(router, deployment)
    newest_ms = max(int(at_ms or 0) for heartbeat in heartbeats for at_ms in heartbeat)
    until_ms = min(newest_ms, deployment.now_ms()) + LEASE_TTL_MS
    while deployment.now_ms() < until_ms:
        await asyncio.sleep(_POLL_S)
        if heartbeats != await _heartbeats(router, deployment):
            return True
    return False


async def _heartbeats(router: RedisRouter, deployment: Deployment) -> list[Any]:
    return await router.call_all([("HMGET", p.key("pulse"), "worker_ms", "gateway_ms") for p in deployment.partitions])
