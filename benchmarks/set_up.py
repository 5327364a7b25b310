"""CPU to create a game and to seat and start both players, beside Colyseus.

Turnkeep's is a creation over HTTP, two signed-in sockets, `join`, two watches and two `ready`. The peer has no
accounts, so signing up is shown apart.
"""

from functools import partial

from benchmarks.figures import Figure
from benchmarks.harness import LIKE_THE_PEERS, Options, games, play
from benchmarks.peer_runs import play_on_peer

GAMES = 1000
PEER = "colyseus"


async def measure(options: Options) -> list[Figure]:
    # Two plies show that the games have started.
    scripts = games(options.scaled(GAMES), plies=2)
    peers = {PEER: partial(play_on_peer, PEER, scripts)} if options.has_peers else {}
    results = await options.alternate({"turnkeep": partial(play, scripts, config=LIKE_THE_PEERS), **peers})
    ours, *theirs = (
        Figure(name, "ms a game", [report["cluster"]["set_up_cpu_ms_per_game"] for report in reports])
        for name, reports in results.items()
    )
    costs = [report["cluster"] for report in results["turnkeep"]]
    split = [
        Figure(
            f"  {role}",
            "ms a game",
            [c["processes"][f"{role}-1"]["cpu_s"]["set_up"] * 1000 / len(scripts) for c in costs],
        )
        for role in costs[0]["cpu_us_per_move"]
    ]
    sign_ups = Figure("  two sign-ups, not counted", "ms a game", [cost["sign_up_cpu_ms_per_game"] for cost in costs])
    return [ours, *split, sign_ups, *theirs, *(ours.over(peer, f"against {PEER}", at_most=1) for peer in theirs)]
