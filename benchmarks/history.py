"""Redis's keys and bytes after N and after 3N archived games by the same players.

Short unrated games run through the engine, the lists, compaction and both steps of archiving. Each player has enough
of them for a full inbox. The feed of results is left out: it grows until it has `KEPT_RESULTS`.
"""

import itertools
import random
import tempfile
from pathlib import Path

from benchmarks.figures import Figure
from benchmarks.harness import Options, redis_server
from turnkeep import limits
from turnkeep.engine.formats import Entry, Origin, encode_entry, encode_origin, encode_record
from turnkeep.engine.live import LiveMatch
from turnkeep.engine.outages import OutageLog
from turnkeep.games.chess import game
from turnkeep.hosting.private_redis import private_redis
from turnkeep.ids import new_id
from turnkeep.matches.archive import Archive
from turnkeep.matches.archive_index import archive_batch
from turnkeep.matches.events import events_of
from turnkeep.matches.forgetting import forget_batch
from turnkeep.matches.projections import project
from turnkeep.process.watchdog import Watchdog
from turnkeep.redis import RedisRouter
from turnkeep.redis.topology import Topology
from turnkeep.runtime.deployment import Deployment
from turnkeep.runtime.mailbox import Envelope
from turnkeep_workers.compactor import Compactor

PLAYERS, PARTITIONS = 20, 16
_SCRIPT = (1, "join"), (0, "ready"), (1, "ready"), (0, "resign")
_WEEK_MS = 7 * 24 * 3600 * 1000


class History:
    def __init__(self, url: str, prefix: str, players: int) -> None:
        self.deployment = Deployment(Topology.from_url(url), prefix, PARTITIONS)
        self.router = RedisRouter(self.deployment.topology, "benchmark")
        self.players = [new_id() for _ in range(players)]
        self._rng, self._entry_numbers = random.Random(1), itertools.count()

    async def start(self) -> None:
        await self.deployment.sync_settings(self.router)
        self._began_ms = self.deployment.now_ms() - _WEEK_MS
        # Without a profile a player counts as deleted, and gets no lists.
        profiles = [self.deployment.keys.player(player).key("profile") for player in self.players]
        await self.router.call_all([("HSET", profile, "name", "Player") for profile in profiles])

    async def play(self) -> None:
        """Writes what a game's commits and outbox events would leave behind."""
        match_id, players = new_id(), self._rng.sample(self.players, 2)
        at_ms, origin = self._began_ms + next(self._entry_numbers), Origin("chess", game.version, new_id())
        creation = Entry("create", "chess", at_ms, at_ms, 0, players[0], None, b"{}")
        match = LiveMatch.create(match_id, game, origin, creation, Watchdog())
        for seat, name in _SCRIPT:
            entry = Entry("command", name, at_ms, at_ms, 0, players[seat], None, b"{}")
            match.command(entry, OutageLog(), Envelope("command", name, players[seat], "Player"))
        partition, record = self.deployment.partition_of(match_id), encode_record(match.record)
        head = "tip", "tip", "committed_ms", at_ms, "record", record, "state", match.state_json
        log = encode_origin(origin), *(encode_entry(change.entry) for change in match.changes)
        await self.router.call_all(
            [
                ("HSET", partition.key(f"match:{match_id}"), *head),
                ("RPUSH", partition.key(f"log:{match_id}"), *log),
                ("ZADD", partition.key("ended"), at_ms, match_id),
            ]
        )
        events = [event for change in match.changes for event in events_of(match_id, change)]
        entries = [(b"%d-%d" % (at_ms, number), event) for number, event in enumerate(events)]
        await project(self.router, self.deployment.keys, {partition: entries})

    async def archive_all(self, archive: Archive, *, forget: bool) -> None:
        router, deployment = self.router, self.deployment
        while await Compactor(router, deployment, lambda: deployment.partitions, 0).compact_some():
            pass
        for partition in deployment.partitions:
            while await archive_batch(router, deployment, archive, partition, deployment.now_ms()):
                pass
            while forget and await forget_batch(router, deployment, archive, str(partition.number)):
                pass

    async def size(self) -> tuple[int, int]:
        """Keys and bytes."""
        keys = self.deployment.keys
        found = {key async for page in self.router.scan(f"{keys.prefix}:*") for key in page}
        found.discard(keys.results.key("feed").encode())
        return len(found), sum(await self.router.call_all([("MEMORY", "USAGE", key, "SAMPLES", 0) for key in found]))


async def measure(options: Options) -> list[Figure]:
    players, figures = options.scaled(PLAYERS, least=2), list[Figure]()
    games = players * limits.KEPT_NOTICES // 2
    with tempfile.TemporaryDirectory() as folder, private_redis(redis_server(), Path(folder)) as redis:
        for name, forget in ("ids and lists kept in Redis", False), ("ids and lists in the archive", True):
            history, sizes = History(redis.url, f"forget-{forget}", players), []
            await history.start()
            for total, more in (games, games), (3 * games, 2 * games):
                for _ in range(more):
                    await history.play()
                await history.archive_all(Archive(f"{folder}/archive.sqlite"), forget=forget)
                keys, size = await history.size()
                sizes.append(Figure(f"{name}: after {total:,} games", "bytes", [size]))
                figures += Figure(f"{name}: after {total:,} games", "keys", [keys]), sizes[-1]
            figures.append(sizes[1].over(sizes[0], f"{name}: growth", at_most=1.05 if forget else None))
            await history.router.close()
    return figures
