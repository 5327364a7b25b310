"""Plays scripted games in a closed loop, as two signed-in clients each."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass, field

from turnkeep.client import Client, Refused, Watch
from turnkeep_services.cli.load.scripts import Script

_SET_UP_AT_ONCE = 20
# Clocks run, as they do in real games, and are too long for a flag to fall.
_CLOCK = {"initial_s": 3600, "increment_s": 2}


@dataclass
class Pairing:
    script: Script
    # In the order of their first moves.
    watches: list[Watch]
    latencies_s: list[float] = field(default_factory=list)
    fault: str | None = None
    _sent_s: float = 0.0

    async def play(self) -> None:
        try:
            async with asyncio.TaskGroup() as sides:
                for side in (0, 1):
                    sides.create_task(self._play_side(side))
        except* (Refused, TimeoutError) as errors:
            self.fault = str(errors.exceptions[0]) or "a move never reached the opponent"

    async def check(self, referee: Client) -> None:
        """Both sockets, and the store, must show the script's ending."""
        if self.fault:
            return
        stored = await referee.get_match(self.watches[0].match.id)
        for where, match in (
            ("a socket", self.watches[0].match),
            ("a socket", self.watches[1].match),
            ("HTTP", stored),
        ):
            if (match.view["fen"], match.view["moves"]) != (self.script.final_fen, self.script.moves):
                self.fault = f"{where} shows {match.view['fen']}, and {self.script.final_fen} was expected"

    async def _play_side(self, side: int) -> None:
        watch, moves = self.watches[side], self.script.moves
        for ply in range(side, len(moves) + 1, 2):
            if ply:
                await watch.until(lambda match, ply=ply: len(match.view["moves"]) >= ply)  # type: ignore[misc]
                self.latencies_s.append(time.perf_counter() - self._sent_s)
            if ply < len(moves):
                self._sent_s = time.perf_counter()
                await watch.command("move", {"move": moves[ply]})


@contextlib.asynccontextmanager
async def seated(urls: Sequence[str], scripts: Sequence[Script]) -> AsyncIterator[list[Pairing]]:
    """A started game for each script. With several gateways, opponents sit at different ones."""
    clients = [Client([*urls[n % len(urls) :], *urls[: n % len(urls)]]) for n in range(2 * len(scripts))]
    turnstile = asyncio.Semaphore(_SET_UP_AT_ONCE)

    async def seat(number: int) -> Pairing:
        async with turnstile:
            return await _start(scripts[number], clients[2 * number], clients[2 * number + 1])

    try:
        async with asyncio.TaskGroup() as tasks:
            seatings = [tasks.create_task(seat(number)) for number in range(len(scripts))]
        yield [seating.result() for seating in seatings]
    finally:
        await asyncio.gather(*(client.close() for client in clients))


async def _start(script: Script, first: Client, second: Client) -> Pairing:
    await first.sign_up("Load test")
    await second.sign_up("Load test")
    color = "white" if " w " in script.initial_fen else "black"
    options = {"color": color, "clock": _CLOCK, "variant": script.variant, "fen": script.initial_fen}
    match = await first.create_match("chess", options)
    await second.command(match.id, "join")
    watches = [await first.watch(match.id), await second.watch(match.id)]
    for watch in watches:
        await watch.command("ready")
    await watches[0].until(lambda match: match.view["phase"] == "playing")
    return Pairing(script, watches)
