"""The job that writes a player's ended matches of one game into one file, in one of that game's formats.

A request stays in the pending set until its file is stored. So if RQ loses the job or its runner dies, it is queued
again within seconds, where RQ alone would wait out the job's time limit.
"""

import asyncio
import gzip
import hashlib
from collections.abc import AsyncIterator, Sequence

from turnkeep import limits
from turnkeep.accounts.players import PlayersAndBots
from turnkeep.engine.catalog import Catalog
from turnkeep.engine.formats import decode_record, decode_state
from turnkeep.engine.stored_types import UnknownFormat
from turnkeep.game import Table, Transcript
from turnkeep.game.record import Record
from turnkeep.jobs.exports import Exports, Request, Subject
from turnkeep.jobs.pending import EXPORTS, FAILED_DELAY_MS, PendingJobs
from turnkeep.jobs.queues import Arguments, JobKind, JobQueue
from turnkeep.matches.archive import Archive
from turnkeep.matches.lists import Lists
from turnkeep.matches.reading import StoredMatch, read_matches
from turnkeep.matches.recordings import read_recording
from turnkeep.process.watchdog import Watchdog
from turnkeep.redis import Unavailable
from turnkeep.refusals import Refused
from turnkeep.runtime.deployment import Deployment
from turnkeep.tournaments.store import Tournaments
from turnkeep_workers.jobs.failures import JobFailed
from turnkeep_workers.jobs.rq_executor import JobHandler


class Exporting(JobHandler):
    def __init__(self, deployment: Deployment, catalog: Catalog, watchdog: Watchdog, archive: Archive | None) -> None:
        super().__init__(deployment, JobKind(EXPORTS, timeout_s=300, retry_after_s=(1, 10), failed_ttl_s=600))
        self._pending = PendingJobs(self.router, deployment, EXPORTS)
        self._catalog = catalog
        self._watchdog = watchdog
        self._archive = archive

    async def enqueue_due(self, queue: JobQueue) -> None:
        # Nothing renews a lease while its job waits in RQ's queue, so that queue is kept short.
        room = self.kind.workers - (await queue.lengths()).queued
        claimed = await self._pending.claim(room)
        self.has_backlog = len(claimed) >= room
        for job in claimed:
            # Each claim needs a new key, since RQ may still hold the job of a runner that died.
            key = hashlib.blake2b(f"{job} {self.deployment.now_ms()}".encode(), digest_size=8).hexdigest()
            # Runners of release 0.1 share the queue, and know the argument by this name.
            await queue.add(key, {"errand": job})

    async def perform(self, arguments: Arguments) -> None:
        job = arguments["errand"]
        try:
            async with self._pending.leased(job):
                await self._export(Request.from_job(job))
        except Exception as error:
            if not isinstance(error, Unavailable):
                # RQ retries it meanwhile, and it must not be queued a second time beside those retries.
                await self._pending.postpone(job, FAILED_DELAY_MS)
            raise
        await self._pending.remove(job)

    async def _export(self, request: Request) -> None:
        subject, exports = request.subject, Exports(self.router, self.deployment)
        progress = await exports.progress(subject)
        if progress is None or progress.id != request.id or progress.matches is not None:
            return
        if subject.game not in self._catalog.names:
            raise JobFailed(f"This process lacks the game {subject.game}. Start it with --game.")
        lists = Lists(self.router, self.deployment.keys, self._archive)
        listed = await lists.oldest_of(subject.player, progress.offset, limits.EXPORT_MATCHES + 1)
        match_ids = [entry.match for entry in listed]
        file, matches, left_out, scanned = bytearray(), 0, 0, 0
        async for match_id, stored in self._read(match_ids[: limits.EXPORT_MATCHES]):
            text = await self._write(subject, match_id, stored) if stored else b""
            if text is None:
                text, left_out = b"", left_out + 1
            if len(file) + len(text) > limits.EXPORT_BYTES:
                break
            file += text
            matches, scanned = matches + bool(text), scanned + 1
        next_offset = progress.offset + scanned if scanned < len(match_ids) else None
        await exports.finish(request, await asyncio.to_thread(gzip.compress, file), matches, left_out, next_offset)

    async def _read(self, match_ids: Sequence[str]) -> AsyncIterator[tuple[str, StoredMatch | None]]:
        for start in range(0, len(match_ids), limits.PAGE_ITEMS):
            page = match_ids[start : start + limits.PAGE_ITEMS]
            found = await read_matches(self.router, self.deployment, page, archive=self._archive)
            for match_id, stored in zip(page, found, strict=True):
                yield match_id, stored

    async def _write(self, subject: Subject, match_id: str, stored: StoredMatch) -> bytes | None:
        """Empty for a match that does not belong in the file. None for one that cannot be exported, and is left out."""
        try:
            record = decode_record(stored.record)
        except (UnknownFormat, ValueError):
            return None
        seated = [player for player in record.seats if player]
        if record.game != subject.game or not record.ended or record.deleted or len(seated) < len(record.seats):
            return b""
        # One read for each match, which also yields to the event loop: under `turnkeep up` it serves moves too.
        names = await PlayersAndBots(self.router, self.deployment.keys, self._catalog).shown_names(seated)
        event = await Tournaments(self.router, self.deployment, self._archive).name_for(record)
        transcript = Transcript(match_id, Table(record), [names[player] for player in seated], event)
        if stored.last_views and (
            recording := await read_recording(self.router, self.deployment, match_id, self._archive)
        ):
            template = recording.exports.get(subject.format)
            return _as_lines(template.filled([*transcript.names, event])) if template else None
        try:
            text = self._watchdog.evaluate(
                match_id, subject.format, lambda: self._text(subject, record, stored, transcript)
            )
        except Refused:
            return None
        return text if len(text) <= limits.EXPORT_BYTES else None

    def _text(self, subject: Subject, record: Record, stored: StoredMatch, transcript: Transcript) -> bytes:
        game = self._catalog.version(record.game, record.rules_version)
        return _as_lines(game.exports[subject.format].write(decode_state(game, stored.state), transcript))


def _as_lines(text: str) -> bytes:
    return (text if text.endswith("\n") else f"{text}\n").encode()
