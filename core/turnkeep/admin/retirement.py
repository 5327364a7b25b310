"""Retires a version of a game: stops its new matches, and records every match that needs it in order to be read.

Each match's recording is one write, so a run may be cut off at any point. The next one skips what is done.
"""

import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from turnkeep.admin.recorder import Recorder
from turnkeep.admin.rollout import change_rollout
from turnkeep.admin.scans import Scans
from turnkeep.engine.catalog import Catalog
from turnkeep.engine.formats import decode_origin, decode_record
from turnkeep.engine.recording import Recording, unseal
from turnkeep.engine.stored_types import UnknownFormat
from turnkeep.erasure.sweep import pages
from turnkeep.matches.archive import Archive, ArchiveUnavailable
from turnkeep.matches.archive_index import MissingFromArchive, check_namespace
from turnkeep.matches.reading import StoredMatch, read_log, read_matches
from turnkeep.matches.recordings import read_sealed_past, store_recording
from turnkeep.process.failure import Failure
from turnkeep.process.watchdog import Watchdog
from turnkeep.redis import RedisRouter, StorageFault, Unavailable
from turnkeep.refusals import Refused
from turnkeep.runtime.deployment import Deployment
from turnkeep.runtime.leases import running_matches
from turnkeep.runtime.mailbox import decode_envelope, is_match_id
from turnkeep.runtime.rollouts import Rollout, store_rollout

_PROGRESS_EVERY_S = 5
# A match changes its form twice at most, and an erasure may change it too.
_TRIES = 5


@dataclass
class Report:
    recorded: int = 0
    already_recorded: int = 0
    # Why the version is still needed.
    faults: list[str] = field(default_factory=list)


@dataclass(eq=False)
class Retirement:
    router: RedisRouter
    deployment: Deployment
    catalog: Catalog
    watchdog: Watchdog
    archive: Archive | None
    game: str
    version: int

    def __post_init__(self) -> None:
        self._report = Report()

    async def run(self, count_tickets: Callable[[], Awaitable[int]], on_progress: Callable[[int, int], None]) -> Report:
        """`count_tickets` gives the number that wait for a match under this version."""
        async with self.deployment.fixed_layout(self.router):
            await self._check_and_record(count_tickets, on_progress)
        if not self._report.faults:
            await store_rollout(self.router, self.deployment.keys, self.game, self.version, Rollout(0, "done"))
        return self._report

    async def _check_and_record(
        self, count_tickets: Callable[[], Awaitable[int]], on_progress: Callable[[int, int], None]
    ) -> None:
        router, deployment, faults = self.router, self.deployment, self._report.faults
        if (self.game, self.version) not in self.catalog.offered:
            raise Failure(f"This needs version {self.version} of {self.game}. Give --game for each of its versions.")
        await check_namespace(router, deployment.keys, self.archive)
        await change_rollout(router, deployment, self.game, self.version, Rollout(0, "begun"))
        # In the order in which a match passes through these, so that it is found in one of them.
        if tickets := await count_tickets():
            faults.append(f"{tickets} tickets from before it was withdrawn still wait. Run this again shortly.")
        if waiting := await self._count_waiting_creations():
            faults.append(f"{waiting} new matches wait for a worker to create them. Run this again shortly.")
        counts = await running_matches(router, deployment.partitions)
        if running := sum(each.get((self.game, self.version), 0) for each in counts.values()):
            faults.append(f"{running} matches have not ended. Let them end, or run `turnkeep migrate {self.game}`.")
        match_ids = sorted(await Scans(router, deployment.keys, self.archive).match_ids(deployment.partitions))
        done, shown_s = 0, time.monotonic()
        for page in pages(match_ids):
            for match_id in await self._of_this_game([*page]):
                await self._try_to_record(match_id)
            done += len(page)
            if time.monotonic() > shown_s + _PROGRESS_EVERY_S:
                on_progress(done, len(match_ids))
                shown_s = time.monotonic()

    async def _count_waiting_creations(self) -> int:
        """While a partition has no worker, its new matches exist only as envelopes."""
        waiting = set()
        for partition in self.deployment.partitions:
            ready = [actor.decode() for actor in await self.router.call(("ZRANGE", partition.key("ready"), 0, -1))]
            for page in pages([*filter(is_match_id, ready)]):
                reads = [("XRANGE", partition.key(f"mailbox:{match_id}"), "-", "+") for match_id in page]
                for match_id, entries in zip(page, await self.router.call_all(reads), strict=True):
                    for stream_id, fields in entries:
                        envelope = decode_envelope(match_id, stream_id, fields[1], fields[3])
                        if (envelope.kind, envelope.name, envelope.version) == ("create", self.game, self.version):
                            waiting.add(match_id)
        return len(waiting)

    async def _of_this_game(self, match_ids: list[str]) -> list[str]:
        """A page with a damaged match is returned whole, so that the match is reported by itself."""
        try:
            found = await read_matches(self.router, self.deployment, match_ids, archive=self.archive)
            return [
                match_id
                for match_id, stored in zip(match_ids, found, strict=True)
                if stored and decode_record(stored.record).game == self.game
            ]
        except (StorageFault, MissingFromArchive, UnknownFormat, ValueError):
            return match_ids

    async def _try_to_record(self, match_id: str) -> None:
        try:
            for _ in range(_TRIES):
                (stored,) = await read_matches(self.router, self.deployment, [match_id], archive=self.archive)
                if stored is None or await self._record(match_id, stored):
                    return
            cause = "It kept changing. Run this again."
        except (StorageFault, MissingFromArchive) as error:
            cause = error.cause
        except (Unavailable, ArchiveUnavailable):
            raise
        except (Refused, UnknownFormat, ValueError, LookupError, TypeError) as error:
            cause = error.detail if isinstance(error, Refused) else f"Its data cannot be read ({type(error).__name__})."
        self._report.faults.append(f"match {match_id} is not recorded: {cause}")

    async def _record(self, match_id: str, stored: StoredMatch) -> bool:
        """Returns False if the match changed meanwhile."""
        router, deployment, archive = self.router, self.deployment, self.archive
        record = decode_record(stored.record)
        if record.game != self.game or record.rules_version < self.version:
            return True
        if record.rules_version == self.version and not record.ended:
            if not self._report.faults:
                self._report.faults.append(f"match {match_id} has only just begun. Let it end, or migrate it.")
            return True
        (origin,) = [item async for item in read_log(router, deployment, match_id, 0, 0, archive)]
        if decode_origin(origin).rules_version > self.version:
            return True
        old_past = await read_sealed_past(router, deployment, match_id, archive)
        earlier = unseal(old_past, Recording) if old_past else None
        if earlier and (stored.last_views or earlier.rules_version > self.version):
            self._report.already_recorded += 1
            return True
        log = [item async for item in read_log(router, deployment, match_id, 0, record.seq, archive)]
        recorder = Recorder(self.catalog, self.watchdog, match_id, log)
        sealed = await recorder.record(stored, self.version, earlier, deployment.now_ms())
        is_stored = await store_recording(router, deployment, match_id, old_past, sealed, archive)
        self._report.recorded += is_stored
        return is_stored
