"""Finds the rules and the matches that `turnkeep replay` was pointed at."""

import contextlib
import random
import sys
from collections.abc import AsyncIterator, Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from turnkeep.admin.replays import sources
from turnkeep.admin.replays.comparing import Candidate, Comparer
from turnkeep.admin.replays.sources import Found
from turnkeep.admin.scans import Scans
from turnkeep.engine.catalog import Catalog
from turnkeep.hosting.connecting import connected, no_cluster
from turnkeep.hosting.game_files import game_file, games_in, load_catalog
from turnkeep.matches.archive import Archive, ArchiveUnavailable
from turnkeep.matches.archive_index import check_namespace, read_forgotten
from turnkeep.process.failure import Failure
from turnkeep.redis import RedisRouter
from turnkeep.runtime.deployment import Deployment


def load_comparer(files: Sequence[Path], played_files: Sequence[Path]) -> Comparer:
    """Each game's newest version in `files` is tried. Every other version may be one that was played."""
    with contextlib.redirect_stdout(sys.stderr):
        played = load_catalog([], ())
        defined = [(path, game) for path in dict.fromkeys(map(game_file, files)) for game in games_in(path)]
        others = [game for path in played_files for game in games_in(path)]
    given = Catalog(game for _, game in defined)
    newest = {game.name: Candidate(game, path) for path, game in defined if game is given.newest(game.name)}
    if others and not any(game.name in newest for game in others):
        raise Failure(f"--against has {others[0].name}, and no version of {', '.join(sorted(newest))}.")
    for game in (*(game for game in given if game is not newest[game.name].game), *Catalog(others)):
        played.replace(game)
    return Comparer(newest, played)


@dataclass
class Selection:
    games: Collection[str]
    sample: int | None
    # Called with the number of matches that will be looked at, where that is known, and then once for each.
    on_total: Callable[[int], None]
    on_read: Callable[[], None]
    # Archived matches that were left out, since the archive was not given.
    archived: int = 0

    async def from_redis(self, deployment: Deployment, archive: Archive | None) -> AsyncIterator[Found]:
        async with connected(deployment, "replay") as router:
            if (reading := await sources.for_reading(router, deployment)) is None:
                raise no_cluster(deployment)
            async with reading.fixed_layout(router):
                match_ids = await self._shuffled_ids(router, reading, archive)
                self.on_total(len(match_ids))
                taken = 0
                async for found in self._of_the_games(sources.from_redis(router, reading, match_ids, archive)):
                    yield found
                    if (taken := taken + 1) == self.sample:
                        return

    async def _shuffled_ids(self, router: RedisRouter, reading: Deployment, archive: Archive | None) -> list[str]:
        if archive:
            await check_namespace(router, reading.keys, archive)
        else:
            counts = await router.call_all([("SCARD", each.key("archived")) for each in reading.partitions])
            self.archived = sum(counts) + (await read_forgotten(router, reading.keys)).matches
        match_ids = [*await Scans(router, reading.keys, archive).match_ids(reading.partitions if archive else ())]
        random.shuffle(match_ids)
        return match_ids

    async def from_archive(self, archive: Archive) -> AsyncIterator[Found]:
        try:
            async for found in self._sampled(sources.from_archive(archive)):
                yield found
        except ArchiveUnavailable as error:
            raise Failure(error.cause) from None

    def from_export(self, path: Path) -> AsyncIterator[Found]:
        return self._sampled(sources.from_export(path))

    def _sampled(self, matches: AsyncIterator[Found]) -> AsyncIterator[Found]:
        wanted = self._of_the_games(matches)
        return sources.sampled(wanted, self.sample) if self.sample else wanted

    async def _of_the_games(self, matches: AsyncIterator[Found]) -> AsyncIterator[Found]:
        async for found in matches:
            self.on_read()
            if (game := found.game) is None or game in self.games:
                yield found
