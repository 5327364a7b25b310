"""CPU for a move with 100,000 live matches against 1,000, at full speed and at a human pace.

Only the number of matches differs. Both clusters have one gateway, one worker, and the same 500 pairs of sockets, so
their batches are alike. At full speed each pair has one move in flight, and at a human pace they send 1,000 a second
between them. A pair goes round its matches, 200 or 2, and both players watch them all. Every clock runs. The worker
caches every match, as the five or more workers of so large a deployment would.

The large cluster is filled once, and no move there finds its match in the CPU's caches. Each of the small cluster's
runs has a new one, which plays the next ten plies.

Neither rewrites its append-only file. That cost follows all that is stored, and in a deployment most is ended games.

To be quick, the matches and their first plies go straight into the mailboxes.
"""

import asyncio
import contextlib
import itertools
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial

from benchmarks.figures import Figure
from benchmarks.harness import Options, by_role, cost, games, idle_cores, warm_cluster
from turnkeep.admin.cluster_stats import read_cluster_stats
from turnkeep.client import Connection, Watch
from turnkeep.engine.formats import Arrangement
from turnkeep.game.record import SERVER
from turnkeep.games.chess import game as chess
from turnkeep.hosting import serving
from turnkeep.hosting.connecting import connected_to_existing
from turnkeep.ids import new_id
from turnkeep.jsontext import canonical
from turnkeep.process.failure import Failure
from turnkeep.redis import Partition, RedisRouter
from turnkeep.redis.keys import DEFAULT_PREFIX
from turnkeep.runtime import mailbox
from turnkeep.runtime.deployment import Deployment
from turnkeep.runtime.mailbox import Envelope
from turnkeep_lab.load.pace import Pace, Pacer
from turnkeep_lab.load.report import Report
from turnkeep_lab.load.session import Session, for_each
from turnkeep_lab.local_cluster.cluster import LocalCluster
from turnkeep_lab.local_cluster.fleet import ClusterConfig
from turnkeep_lab.local_cluster.processes import HOST, until

PAIRS = 500
FEW_PER_PAIR, MANY_PER_PAIR = 2, 200
# The first two plies start the clocks, and the third frees the views that they rendered. All later ones are alike.
OPENING_PLIES = 3
PLIES_OF_THE_FEW = 10
MOVES_PER_S = 1000
MAX_RATIO = 1.2
CONFIG = ClusterConfig(worker_flags=("--cached-matches", "2000000"))

_CREATED_AT_ONCE = 1000
# Lists and notices follow a commit.
_TAIL_S = 0.25
_READING_S, _MAX_READINGS = 2, 90
_STEADY_SHARE = 0.8
_DAY_S = 86_400
_OPTIONS = canonical(
    {"color": "white", "clock": {"initial_s": _DAY_S, "increment_s": 2}, "lobby": False, "first_move_s": _DAY_S}
)


@dataclass
class Game:
    id: str
    moves: list[str]
    ply: int = OPENING_PLIES
    # White's and black's.
    watches: list[Watch] = field(default_factory=list)


@dataclass
class Pair:
    players: list[str]
    connections: list[Connection]
    games: list[Game]

    def __post_init__(self) -> None:
        self._in_turn = itertools.cycle(self.games)

    async def watch(self) -> None:
        for game in self.games:
            game.watches = [connection.subscribe(game.id, apply_patches=False) for connection in self.connections]
        await until(lambda: all(watch.seq for game in self.games for watch in game.watches), "the snapshots")
        if any(len(game.watches[0].document["view"]["moves"]) != OPENING_PLIES for game in self.games):
            raise Failure("A match did not play its first plies.")

    async def play(self, moves: int, pacer: Pacer) -> None:
        """A move that is refused raises, and one that either player does not see times out."""
        seqs = {}
        for number, game in enumerate(itertools.islice(self._in_turn, moves)):
            await pacer.wait(number)
            mover, params = self.connections[game.ply % 2], {"move": game.moves[game.ply]}
            seqs[game.id] = await mover.command(game.id, "move", params, None, None)
            game.ply += 1
        watches = [(watch, seqs[game.id]) for game in self.games if game.id in seqs for watch in game.watches]
        await until(lambda: all(watch.seq >= seq for watch, seq in watches), "the frames")


@dataclass(frozen=True)
class Crowd:
    cluster: LocalCluster
    pairs: Sequence[Pair]

    async def play(self, moves_per_pair: int, pace: Pace) -> Report:
        before, began_s = self.cluster.usage(), time.perf_counter()
        await asyncio.gather(*(pair.play(moves_per_pair, Pacer(pace, began_s)) for pair in self.pairs))
        await asyncio.sleep(_TAIL_S)
        spent_s = {name: usage.cpu_s - before[name].cpu_s for name, usage in self.cluster.usage().items()}
        moves = moves_per_pair * len(self.pairs)
        return {"cluster": {"cpu_us_per_move": {name[:-2]: cpu_s / moves * 1e6 for name, cpu_s in spent_s.items()}}}


async def measure(options: Options) -> list[Figure]:
    pairs, moves_of_the_few = options.scaled(PAIRS), FEW_PER_PAIR * PLIES_OF_THE_FEW

    async def on_few(pace: Pace) -> Report:
        async with crowd(pairs, FEW_PER_PAIR) as small:
            return await small.play(moves_of_the_few, pace)

    async def compare(name: str, pace: Pace, moves_of_the_many: int) -> list[Figure]:
        turns = {FEW_PER_PAIR: partial(on_few, pace), MANY_PER_PAIR: partial(large.play, moves_of_the_many, pace)}
        results = await options.alternate(turns)
        few, many = (cost(f"{name}, {pairs * count:,} live matches", reports) for count, reports in results.items())
        return [
            *(few, *by_role(results[FEW_PER_PAIR]), many, *by_role(results[MANY_PER_PAIR])),
            many.over(few, f"{name}, a hundred times the matches", at_most=MAX_RATIO),
        ]

    async with crowd(pairs, MANY_PER_PAIR) as large:
        figures = await compare("full speed", Pace(), -(-MANY_PER_PAIR // options.runs))
        figures += await compare("a human pace", Pace(interval_s=pairs / MOVES_PER_S), moves_of_the_few)
        memory = [Figure(f"  {name[:-2]}", "MB", [use.rss_bytes / 1e6]) for name, use in large.cluster.usage().items()]
    total = Figure(f"memory with {pairs * MANY_PER_PAIR:,} live matches", "MB", [sum(part.median for part in memory)])
    return [*figures, total, *memory]


@contextlib.asynccontextmanager
async def crowd(pair_count: int, games_per_pair: int) -> AsyncIterator[Crowd]:
    scripts = iter(games(pair_count * games_per_pair, OPENING_PLIES + PLIES_OF_THE_FEW))
    async with warm_cluster(CONFIG) as cluster, contextlib.AsyncExitStack() as stack:
        await cluster.shards[0].call("CONFIG", "SET", "auto-aof-rewrite-percentage", 0)
        session, pairs = await stack.enter_async_context(contextlib.aclosing(Session(cluster.urls))), []

        async def sign_up(_: int) -> None:
            players = [await session.request("POST", "/v1/players", body={"name": "Load test"}) for _ in range(2)]
            connections = [Connection(cluster.urls, token=player["token"], ping_after_s=None) for player in players]
            for connection in connections:
                stack.push_async_callback(connection.close)
            own = [Game(new_id(), script.moves) for script in itertools.islice(scripts, games_per_pair)]
            pairs.append(Pair([player["id"] for player in players], connections, own))

        await for_each(range(pair_count), sign_up)
        deployment = serving.deployment_at(f"redis://{HOST}:{cluster.shards[0].port}", DEFAULT_PREFIX, None)
        async with connected_to_existing(deployment, "benchmark") as router:
            envelopes = (_opening(game, pair.players) for pair in pairs for game in pair.games)
            while batch := [*itertools.islice(envelopes, _CREATED_AT_ONCE)]:
                await _deliver(router, deployment, (opening[0] for opening in batch))
                await _deliver(router, deployment, (move for opening in batch for move in opening[1:]))
            await for_each(pairs, Pair.watch)
            await _until_quiet(cluster, partial(_is_idle, router, deployment))
            yield Crowd(cluster, pairs)


async def _until_quiet(cluster: LocalCluster, is_idle: Callable[[], Awaitable[bool]]) -> None:
    """So many watches at once stop the clocks, and then every match takes its credit."""
    earlier = await idle_cores(cluster, _READING_S)
    for _ in range(_MAX_READINGS):
        was_idle = await is_idle()
        cores = await idle_cores(cluster, _READING_S)
        if was_idle and await is_idle() and cores >= _STEADY_SHARE * earlier:
            return
        earlier = cores
    raise Failure("The worker was still busy long after the set-up, with no move being made.")


def _opening(game: Game, players: list[str]) -> list[Envelope]:
    envelope, seats = partial(Envelope, player_name="", actor_id=game.id), Arrangement(players, {})
    create = envelope("create", chess.name, SERVER, version=chess.version, arrangement=seats, params=_OPTIONS)
    moves = [canonical({"move": move}) for move in game.moves[:OPENING_PLIES]]
    return [create, *(envelope("command", "move", players[ply % 2], params=move) for ply, move in enumerate(moves))]


async def _deliver(router: RedisRouter, deployment: Deployment, envelopes: Iterable[Envelope]) -> None:
    """Returns once the worker has handled them, and their events."""
    by_partition: dict[Partition, list[Envelope]] = defaultdict(list)
    for envelope in envelopes:
        by_partition[deployment.partition_of(envelope.actor_id)].append(envelope)
    if refused := await mailbox.submit(router, by_partition):
        raise refused[0][1]
    await until(partial(_is_idle, router, deployment), "the matches to be set up")


async def _is_idle(router: RedisRouter, deployment: Deployment) -> bool:
    stats = await read_cluster_stats(router, deployment.keys)
    return stats is not None and not any(one.backlog or one.outbox_wait_ms for one in stats.partitions)
