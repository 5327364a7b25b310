"""Sweeps matches, whether they are whole, compacted or archived."""

import asyncio
import contextlib
from collections.abc import Mapping, Sequence

from turnkeep import limits
from turnkeep.engine.catalog import Catalog
from turnkeep.engine.formats import decode_entry, decode_record
from turnkeep.engine.packing import Damaged, Packed, appended, inflated, open_log, open_summary, pack, with_appended
from turnkeep.engine.recording import Recording, unseal
from turnkeep.engine.stored_types import NotYetReadable, UnknownFormat
from turnkeep.erasure.logs import LogPruner
from turnkeep.erasure.sweep import Sweep, last_word, pages
from turnkeep.game.record import Record
from turnkeep.matches.archive import Archive
from turnkeep.matches.archive_index import check_namespace, read_forgotten
from turnkeep.matches.archived_lists import ArchivedLists
from turnkeep.matches.forfeits import forfeit_match
from turnkeep.matches.reading import LOG_PAGE, CompactMatch, WholeMatch, read_log, read_matches, read_with_logs
from turnkeep.matches.recordings import sealed_in_head
from turnkeep.process.logs import log
from turnkeep.process.watchdog import Watchdog
from turnkeep.redis import Argument, Script
from turnkeep.refusals import Refused
from turnkeep.runtime.mailbox import is_match_id

STRIP_MATCH = Script("redis/clock", "runtime/partition", "runtime/seal", "erasure/strip_match")

_ROWS_PER_READ = 200


class MatchSweep:
    def __init__(self, sweep: Sweep, catalog: Catalog, watchdog: Watchdog, archive: Archive | None) -> None:
        self._sweep = sweep
        self._router = sweep.router
        self._deployment = sweep.deployment
        self._catalog = catalog
        self._watchdog = watchdog
        self._archive = archive

    async def in_redis(self) -> None:
        """Each match is read in the form that it has by then. One that has left Redis is found in the archive."""
        heads = [head for head in self._sweep.keys("p match") if is_match_id(last_word(head))]
        compacted = []
        for page in pages(heads):
            found = await read_with_logs(self._router, self._deployment, [*map(last_word, page)])
            for head, stored in zip(page, found, strict=True):
                if isinstance(stored, CompactMatch):
                    compacted.append(head)
                elif isinstance(stored, WholeMatch):
                    await self._sweep_whole(last_word(head), stored)
        async for head, joined in self._sweep.read(compacted, lambda key: ("HGET", key, "packed")):
            if joined and (players := self._named_in(packed := Packed.split(joined))):
                pruned = await self._pruned_packed(last_word(head), packed, players)
                if pruned and not await self._sweep.replace(head, joined, pruned.joined(), "packed"):
                    self._sweep.unfinished |= players

    async def in_archive(self) -> None:
        archive, after = self._archive, ""
        if (namespace := await check_namespace(self._router, self._deployment.keys, archive)) is None or not archive:
            return
        if (await read_forgotten(self._router, self._deployment.keys)).ended_ms:
            await ArchivedLists(archive, namespace).erase(self._sweep.players)
        while rows := await archive.page(namespace, after, _ROWS_PER_READ):
            for match_id, players in (await asyncio.to_thread(self._named_in_each, rows)).items():
                pruned = await self._pruned_packed(match_id, rows[match_id], players)
                if pruned and not await archive.replace(namespace, match_id, rows[match_id], pruned):
                    self._sweep.unfinished |= players
            after = [*rows][-1]

    def _named_in_each(self, rows: Mapping[str, Packed]) -> dict[str, set[str]]:
        return {match_id: players for match_id, packed in rows.items() if (players := self._named_in(packed))}

    def _named_in(self, packed: Packed) -> set[str]:
        with contextlib.suppress(Damaged, UnknownFormat):
            return self._sweep.named_in(inflated(packed))
        return set()

    async def _sweep_whole(self, match_id: str, stored: WholeMatch) -> None:
        items = stored.items
        if len(items) == LOG_PAGE:
            items += [item async for item in read_log(self._router, self._deployment, match_id, LOG_PAGE, 2**31)]
        if not (players := self._sweep.named_in(stored.record, *items)):
            return
        if (record := _undamaged(match_id, stored.record, items)) is None:
            return
        for player in players:
            if record.seats_held_by(player):
                await self._unseat(match_id, stored, player)
        # Until a match starts, its rules may yet read what a seated player has brought.
        settled = {player for player in players if record.status != "open" or player not in record.seats}
        sealed = await sealed_in_head(self._router, self._deployment, match_id)
        pruned = await self._pruned(match_id, record, items, settled, sealed.past)
        edits: list[Argument] = []
        for index, (old, new) in enumerate(zip(items, pruned, strict=True)):
            edits += (index, old, new) if old != new else ()
        if edits or await self._has_name_in_updates(match_id, players):
            keys = self._deployment.partition_of(match_id).script_keys
            if not await self._router.call(STRIP_MATCH(keys, match_id, limits.STORED_FRAMES, *edits)):
                self._sweep.unfinished |= players

    async def _unseat(self, match_id: str, stored: WholeMatch, player: str) -> None:
        """A parked match cannot take the forfeit, nor can any during an upgrade. A later stage then sends it again."""
        self._sweep.seated.add(player)
        if stored.parked_ms is None and (match_id, player) not in self._sweep.waiting:
            with contextlib.suppress(NotYetReadable):
                await forfeit_match(self._router, self._deployment, player, match_id)
                self._sweep.unfinished.add(player)

    async def _has_name_in_updates(self, match_id: str, players: set[str]) -> bool:
        (stored,) = await read_matches(self._router, self._deployment, [match_id], "frames", self._archive)
        seatings = [f'"id":"{player}","name":'.encode() for player in players]
        return stored is not None and any(seating in update for update in stored.items for seating in seatings)

    async def _pruned_packed(self, match_id: str, packed: Packed, players: set[str]) -> Packed | None:
        """None if there is nothing to take out."""
        summary, items = open_summary(packed.summary), await asyncio.to_thread(open_log, packed)
        if (record := _undamaged(match_id, summary.record, items)) is None:
            return None
        sealed = await asyncio.to_thread(appended, packed)
        pruned = await self._pruned(match_id, record, items, players, sealed.history)
        return None if pruned == items else with_appended(await asyncio.to_thread(pack, summary, pruned), sealed)

    async def _pruned(
        self, match_id: str, record: Record, items: Sequence[bytes], players: set[str], sealed: bytes
    ) -> list[bytes]:
        recording = None
        # `verify` reports a damaged recording.
        with contextlib.suppress(Damaged):
            recording = await asyncio.to_thread(unseal, sealed, Recording) if sealed else None
        try:
            game = self._catalog.version(record.game, record.rules_version)
        except Refused:
            game = None
            self._sweep.lacks_rules |= players if record.game not in self._catalog.names else set()
        pruner = LogPruner(match_id, game, items, self._watchdog, self._catalog.version, recording)
        for player in players:
            self._sweep.met[player].update(filter(None, record.seats))
            if pruner.was_declined_by(player):
                self._sweep.declined.add(match_id)
            await pruner.prune(player)
        return pruner.items


def _undamaged(match_id: str, stored_record: bytes, items: Sequence[bytes]) -> Record | None:
    """Trying again would not mend a damaged match, and `verify` reports it."""
    try:
        for item in items[1:]:
            decode_entry(item)
        return decode_record(stored_record)
    except (UnknownFormat, ValueError, TypeError, LookupError):
        log.error("a damaged match is left out of an erasure", match=match_id)
        return None
