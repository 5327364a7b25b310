"""A scripted game of chess under load."""

import time
from typing import Any, ClassVar

from turnkeep.client import Client
from turnkeep_services.cli.load.scripts import Script
from turnkeep_services.cli.load.table import SignUp, Table


class ChessTable(Table):
    # Clocks run, as they do in real games, and are too long for a flag to fall.
    terms: ClassVar[dict[str, Any]] = {"clock": {"initial_s": 3600, "increment_s": 2}}

    def __init__(self, script: Script) -> None:
        super().__init__(script.title)
        self._script = script
        self._sent_s = 0.0

    async def start(self, sign_up: SignUp) -> None:
        first, second = await sign_up(), await sign_up()
        script = self._script
        color = "white" if " w " in script.initial_fen else "black"
        options = {"color": color, "variant": script.variant, "fen": script.initial_fen, **self.terms}
        match = await first.create_match("chess", options)
        await second.command(match.id, "join")
        self._watches = [await first.watch(match.id), await second.watch(match.id)]
        for watch in self._watches:
            await watch.command("ready")
        await self._watches[0].until(lambda match: match.view["phase"] == "playing")

    async def play_side(self, side: int) -> None:
        watch, moves = self._watches[side], self._script.moves
        for ply in range(side, len(moves) + 1, 2):
            if ply:
                await watch.until(lambda match, ply=ply: len(match.view["moves"]) >= ply)  # type: ignore[misc]
                self.latencies_s.append(time.perf_counter() - self._sent_s)
            if ply < len(moves):
                self._sent_s = time.perf_counter()
                await watch.command("move", {"move": moves[ply]})

    async def wrong_ending(self, referee: Client) -> str | None:
        seen = [watch.match for watch in self._watches]
        for match in (*seen, await referee.get_match(seen[0].id)):
            if (match.view["fen"], match.view["moves"]) != (self._script.final_fen, self._script.moves):
                return f"it shows {match.view['fen']}, and {self._script.final_fen} was expected"
        return None
