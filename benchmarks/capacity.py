"""What two large titles would need, by arithmetic from the benchmarks' results. performance.md has the assumptions."""

import math
from collections.abc import Mapping

from benchmarks.harness import PLIES
from benchmarks.results import Result

SOURCES = ("throughput", "human_pace", "set_up", "gateway_memory", "redis_memory")

_MOVE_EVERY_S = 5
_GAME_S = PLIES * _MOVE_EVERY_S
_HOUR_S, _DAY_S = 3600, 86_400
_PEAK_TO_MEAN = 2
_BUSY_SHARE = 0.7
_LIVE_GAMES_AT_PEAK = {
    "5 million games a day": 5e6 / _DAY_S * _PEAK_TO_MEAN * _GAME_S,
    "1 million players online": 500_000,
}


def rows(results: Mapping[str, Result]) -> list[list[str]]:
    columns = [_needs(results, live_games) for live_games in _LIVE_GAMES_AT_PEAK.values()]
    return [["", *_LIVE_GAMES_AT_PEAK], *([name, *(column[name] for column in columns)] for name in columns[0])]


def _needs(results: Mapping[str, Result], live_games: float) -> dict[str, str]:
    moves_per_s, games_per_s = live_games / _MOVE_EVERY_S, live_games / _GAME_S
    memory, redis = results["gateway_memory"].median, results["redis_memory"].median

    def processes(role: str) -> str:
        set_up_cores = games_per_s * results["set_up"].median(role) / 1000
        batched, unbatched = (
            set_up_cores + moves_per_s * results[source].median(f"{role}, default") / 1e6
            for source in ("throughput", "human_pace")
        )
        return f"{math.ceil(unbatched / _BUSY_SHARE)} ({batched:.1f}–{unbatched:.1f} cores)"

    return {
        "moves a second": f"{round(moves_per_s, -2):,.0f}",
        "new games a second": f"{games_per_s:,.0f}",
        "sockets": f"{round(2 * live_games, -3):,.0f}",
        "gateways": processes("gateway"),
        "workers": processes("worker"),
        "Redis masters": processes("redis"),
        "gateways' memory": _gb(2 * live_games * memory("gateway") * 1000),
        "workers' memory": _gb(live_games * memory("worker") * 1000),
        "Redis: running games": _gb(live_games * redis("live")),
        "Redis: games ended in the last hour": _gb(games_per_s * _HOUR_S * redis("live")),
        "Redis: each day's compacted games": _gb(games_per_s / _PEAK_TO_MEAN * _DAY_S * redis("compacted")),
    }


def _gb(size_bytes: float) -> str:
    return f"{size_bytes / 1e9:,.1f} GB"
