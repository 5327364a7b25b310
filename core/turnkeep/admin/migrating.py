"""Has workers move a game's open and running matches to a newer version. No progress is kept: a record says it all."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, field

from turnkeep.engine.formats import decode_record
from turnkeep.engine.stored_types import LOG_ENTRY, UnknownFormat
from turnkeep.matches.reading import WholeMatch, read_from_redis
from turnkeep.redis import RedisRouter
from turnkeep.refusals import Refused, quoted
from turnkeep.runtime.deployment import Deployment
from turnkeep.runtime.dispatcher import Dispatcher
from turnkeep.runtime.leases import present_workers
from turnkeep.runtime.mailbox import Envelope, is_match_id

# Few enough that moves do not wait behind migrations.
_AT_ONCE = 32
# Together, longer than a dead worker's partitions take to move.
_RETRY_WAITS_S = 0.1, 0.4, 1, 2, 4
_ENDED = "match_ended", "unknown_match"


@dataclass
class MigrationReport:
    game: str
    version: int
    dry_run: bool
    migrated: int = 0
    # Each has `match`, `version` and `reason`.
    failed: list[dict[str, str | int]] = field(default_factory=list)


async def target_version(router: RedisRouter, deployment: Deployment, game: str, asked: int | None) -> int:
    """By default the newest that is not withdrawn. Every worker must have it, since any may come to own a match."""
    LOG_ENTRY.require(2)
    workers = await present_workers(router, deployment.keys, deployment.now_ms())
    if not workers:
        raise Refused("unavailable", "No worker is running, and only a worker can migrate a match.")
    offered = set().union(*workers.values())
    if not (versions := [version for name, version in offered if name == game]):
        known = ", ".join(sorted({name for name, _ in offered}))
        raise Refused("unknown_game", f"No worker has a game {quoted(game)}. The games are: {known}.")
    withdrawn = {version for (name, version), own in deployment.rollouts.items() if name == game and not own.percent}
    version = asked or max({*versions} - withdrawn or versions)
    if version in withdrawn:
        raise Refused("invalid_request", f"Version {version} of {game} is withdrawn. Give it a share first.")
    if lacking := sorted(worker for worker, offer in workers.items() if (game, version) not in offer):
        raise Refused("unavailable", f"Deploy version {version} of {game} first. Worker {lacking[0]} lacks it.")
    return version


@dataclass(eq=False)
class Migrator:
    router: RedisRouter
    deployment: Deployment
    dispatcher: Dispatcher
    report: MigrationReport

    async def run(self, show_progress: Callable[[MigrationReport], None]) -> None:
        await self.dispatcher.open()
        async with self.deployment.fixed_layout(self.router):
            async for versions in self._outdated():
                await asyncio.gather(*(self._migrate(*match) for match in versions.items()))
                show_progress(self.report)

    async def _outdated(self) -> AsyncIterator[dict[str, int]]:
        """Batches of matches, each with its version."""
        # A scan may return a key twice.
        seen: set[str] = set()
        async for page in self.router.scan(f"{self.deployment.keys.prefix}:{{p[0-9]*}}:match:*"):
            ids = sorted(filter(is_match_id, {key.decode().rpartition(":")[2] for key in page} - seen))
            for start in range(0, len(ids), _AT_ONCE):
                batch, versions = ids[start : start + _AT_ONCE], {}
                found = await read_from_redis(self.router, self.deployment, batch)
                for match_id, stored in zip(batch, found, strict=True):
                    if isinstance(stored, WholeMatch) and (version := self._outdated_version(stored)):
                        versions[match_id] = version
                if versions:
                    seen.update(versions)
                    yield versions

    def _outdated_version(self, stored: WholeMatch) -> int | None:
        # A damaged record belongs to no known game, and `verify` reports it.
        with contextlib.suppress(UnknownFormat, ValueError):
            record = decode_record(stored.record)
            if record.game == self.report.game and not record.ended and record.rules_version < self.report.version:
                return record.rules_version
        return None

    async def _migrate(self, match_id: str, version: int) -> None:
        report = self.report
        name = "dry-run" if report.dry_run else ""
        for wait_s in (0, *_RETRY_WAITS_S):
            await asyncio.sleep(wait_s)
            envelope = Envelope("migrate", name, "", "", version=report.version, actor_id=match_id, params=b"{}")
            try:
                await self.dispatcher.send_command(envelope)
            except Refused as refusal:
                if refusal.code in _ENDED:
                    return
                reason = refusal.detail
                if refusal.code not in ("unavailable", "mailbox_full"):
                    break
            else:
                report.migrated += 1
                return
        report.failed.append({"match": match_id, "version": version, "reason": reason})
