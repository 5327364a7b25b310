"""One load run, from seating the players to its figures."""

import asyncio
import time
from collections.abc import Sequence
from typing import Any

from turnkeep.client import Client
from turnkeep_services.cli.load.table import Table, seated
from turnkeep_services.cli.local_cluster import LocalCluster

_PERCENTILES = {"p50": 0.5, "p90": 0.9, "p99": 0.99, "max": 1.0}


async def measure(
    urls: Sequence[str], tables: Sequence[Table], own: LocalCluster | None, limit_s: float
) -> dict[str, Any]:
    async with seated(urls, tables), Client(urls) as referee:
        cpu_before = own.cpu_s() if own else {}
        started_s = time.perf_counter()
        games = {asyncio.create_task(table.play()): table for table in tables}
        finished, unfinished = await asyncio.wait(games, timeout=limit_s)
        seconds = time.perf_counter() - started_s
        cpu_s = {role: spent - cpu_before[role] for role, spent in own.cpu_s().items()} if own else {}
        for game in unfinished:
            game.cancel()
            games[game].fault = f"not finished within {limit_s:g} s"
        for game in finished:
            game.result()
            games[game].fault = games[game].fault or await games[game].wrong_ending(referee)
    latencies_s = sorted(latency for table in tables for latency in table.latencies_s)
    moves = len(latencies_s)
    faults = [f"{table.title}: {table.fault}" for table in tables if table.fault]
    return {
        "ok": not faults,
        "games": len(tables),
        "games_checked": len(tables) - len(faults),
        "moves": moves,
        "seconds": round(seconds, 3),
        "moves_per_s": round(moves / seconds),
        "latency_ms": {
            name: round(latencies_s[min(int(share * moves), moves - 1)] * 1000, 2) if moves else None
            for name, share in _PERCENTILES.items()
        },
        "cpu_s": {role: round(spent, 2) for role, spent in cpu_s.items()} or None,
        "moves_per_cpu_s": round(moves / sum(cpu_s.values())) if any(cpu_s.values()) else None,
        "faults": faults,
    }


def as_text(report: dict[str, Any], verdict: str) -> str:
    latency = ", ".join(f"{name} {ms} ms" for name, ms in report["latency_ms"].items())
    lines = [
        f"{report['games_checked']} of {report['games']} games {verdict}.",
        f"{report['moves']} moves in {report['seconds']} s: {report['moves_per_s']} moves a second.",
    ]
    if report["moves"]:
        lines.append(f"From a move to the opponent's socket: {latency}.")
    if report["moves_per_cpu_s"]:
        cpu = ", ".join(f"{role} {spent} s" for role, spent in report["cpu_s"].items())
        lines.append(f"{report['moves_per_cpu_s']} moves per CPU-second ({cpu}).")
    return "\n".join(lines + [f"FAILED {fault}" for fault in report["faults"]])
