"""Moves per CPU-second with 1,000 games in a closed loop, under `commit` and by default, beside Colyseus."""

from collections.abc import Sequence
from functools import partial

from benchmarks.figures import Figure
from benchmarks.harness import DURABILITIES, Options, by_role, games, play
from benchmarks.peer_runs import play_on_peer
from turnkeep_lab.load.report import Report

GAMES = 1000
# By title: the peer's name in peers/stack.js, and the least ratio to it.
PEERS = {"Colyseus, chess.js": ("colyseus", 1.5), "Colyseus, chessops, Redis": ("colyseus-chessops-redis", 0.5)}
MIN_DEFAULT_TO_COMMIT = 0.9


async def measure(options: Options) -> list[Figure]:
    scripts = games(options.scaled(GAMES))
    ours = {name: partial(play, scripts, config=config) for name, config in DURABILITIES.items()}
    peers = {title: partial(play_on_peer, peer, scripts) for title, (peer, _) in PEERS.items() if options.has_peers}
    results = await options.alternate({**ours, **peers})
    commit, default = (speed(f"Turnkeep, {name}", results[name]) for name in ours)
    figures = [commit, *by_role(results["commit"], "commit"), default, *by_role(results["default"], "default")]
    figures.append(default.over(commit, "default against commit", at_least=MIN_DEFAULT_TO_COMMIT))
    for title in peers:
        peer = speed(title, results[title])
        figures += [peer, commit.over(peer, "  commit against it", at_least=PEERS[title][1])]
        figures.append(default.over(peer, "  default against it"))
    return figures


def speed(name: str, reports: Sequence[Report]) -> Figure:
    return Figure(name, "moves per CPU-second", [report["cluster"]["moves_per_cpu_s"] for report in reports])
