"""CPU for a move with 100,000 live matches against 1,000.

Only the number of matches differs. Both clusters have one gateway, one worker, and the same 500 pairs of sockets, each
with one move in flight, so their batches are alike. A pair goes round its matches, 200 or 2, and both players watch
them all. Every clock runs. The worker caches every match, as the five or more workers of so large a deployment would.

The large cluster is filled once, and its runs together make one move in each match, so none finds its match in the
CPU's caches. Each of the small cluster's runs has a new one, which plays the next ten plies.

Some work follows time and not moves, such as renewing each player's presence. A match here waits a hundred times as
long for its move in the large cluster, so the ratio is also given without what a cluster uses while nobody moves.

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

    async def play(self, moves: int) -> None:
        """A move that is refused raises, and one that either player does not see times out."""
        seqs = {}
        for game in itertools.islice(self._in_turn, moves):
            mover, params = self.connections[game.ply % 2], {"move": game.moves[game.ply]}
            seqs[game.id] = await mover.command(game.id, "move", params, None, None)
            game.ply += 1
        watches = [(watch, seqs[game.id]) for game in self.games if game.id in seqs for watch in game.watches]
        await until(lambda: all(watch.seq >= seq for watch, seq in watches), "the frames")


@dataclass(frozen=True)
class Crowd:
    cluster: LocalCluster
    pairs: Sequence[Pair]
    idle_cores: float

    async def play(self, moves_per_pair: int) -> Report:
        before, began_s = self.cluster.usage(), time.monotonic()
        await asyncio.gather(*(pair.play(moves_per_pair) for pair in self.pairs))
        await asyncio.sleep(_TAIL_S)
        spent_s = {name: usage.cpu_s - before[name].cpu_s for name, usage in self.cluster.usage().items()}
        moves, idle_s = moves_per_pair * len(self.pairs), self.idle_cores * (time.monotonic() - began_s)
        return {
            "cluster": {"cpu_us_per_move": {name[:-2]: cpu_s / moves * 1e6 for name, cpu_s in spent_s.items()}},
            "busy_us_per_move": (sum(spent_s.values()) - idle_s) / moves * 1e6,
            "idle_percent": 100 * self.idle_cores,
        }


async def measure(options: Options) -> list[Figure]:
    pairs = options.scaled(PAIRS)

    async def on_few() -> Report:
        async with crowd(pairs, FEW_PER_PAIR) as small:
            return await small.play(FEW_PER_PAIR * PLIES_OF_THE_FEW)

    async with crowd(pairs, MANY_PER_PAIR) as large:
        share = -(-MANY_PER_PAIR // options.runs)
        results = await options.alternate({FEW_PER_PAIR: on_few, MANY_PER_PAIR: lambda: large.play(share)})
        memory = [Figure(f"  {name[:-2]}", "MB", [use.rss_bytes / 1e6]) for name, use in large.cluster.usage().items()]
    figures, costs = [], []
    for count, reports in results.items():
        total = cost(f"{pairs * count:,} live matches", reports)
        busy = Figure("  without idle work", "µs a move", [report["busy_us_per_move"] for report in reports])
        idle = Figure("  idle work", "% of a core", [report["idle_percent"] for report in reports])
        figures += [total, *by_role(reports), busy, idle]
        costs.append((total, busy))
    (few, few_busy), (many, many_busy) = costs
    return [
        *figures,
        many.over(few, "a hundred times the matches", at_most=MAX_RATIO),
        many_busy.over(few_busy, "  without idle work", at_most=MAX_RATIO),
        Figure(f"memory with {many.name}", "MB", [sum(part.median for part in memory)]),
        *memory,
    ]


@contextlib.asynccontextmanager
async def crowd(pair_count: int, games_per_pair: int) -> AsyncIterator[Crowd]:
    scripts = iter(games(pair_count * games_per_pair, OPENING_PLIES + PLIES_OF_THE_FEW))
    async with warm_cluster(CONFIG) as cluster, contextlib.AsyncExitStack() as stack:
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
            yield Crowd(cluster, pairs, await _until_quiet(cluster, partial(_is_idle, router, deployment)))


async def _until_quiet(cluster: LocalCluster, is_idle: Callable[[], Awaitable[bool]]) -> float:
    """Each match hears of its players' presence some seconds after their watches. Returns the cores still in use."""
    earlier = await idle_cores(cluster, _READING_S)
    for _ in range(_MAX_READINGS):
        was_idle = await is_idle()
        cores = await idle_cores(cluster, _READING_S)
        if was_idle and await is_idle() and cores >= _STEADY_SHARE * earlier:
            return cores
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
