"""The games of `throughput` beside boardgame.io, which takes too long to be part of it."""

from functools import partial

from benchmarks.figures import Figure
from benchmarks.harness import LIKE_THE_PEERS, Options, games, play
from benchmarks.peer_runs import play_on_peer
from benchmarks.throughput import GAMES, speed

MIN_RATIO = 2.5


async def measure(options: Options) -> list[Figure]:
    scripts = games(options.scaled(GAMES))
    peers = {"boardgame.io, chess.js": partial(play_on_peer, "bgio", scripts)} if options.has_peers else {}
    results = await options.alternate({"Turnkeep, commit": partial(play, scripts, config=LIKE_THE_PEERS), **peers})
    ours, *theirs = (speed(name, reports) for name, reports in results.items())
    return [ours, *theirs, *(ours.over(peer, "  Turnkeep against it", at_least=MIN_RATIO) for peer in theirs)]
