"""A scripted game of chess under load. Each move is sent from the socket's own callback, and no rules run."""

import asyncio
import time
from functools import partial

from turnkeep.client import Match
from turnkeep.process.failure import Failure
from turnkeep_lab.load.match_socket import MatchSocket
from turnkeep_lab.load.scenario import Scenario
from turnkeep_lab.load.scripts import Script
from turnkeep_lab.load.session import Session

_DAY_S = 86_400
# Clocks run, as they do in real games, and are too long for a flag to fall.
_CLOCK_OPTIONS = {"clock": {"initial_s": _DAY_S, "increment_s": 2}, "first_move_s": _DAY_S}


class ChessScenario(Scenario):
    def __init__(self, script: Script) -> None:
        super().__init__(script.title, len(script.moves))
        # `play` stops here, and continues from here if this is raised and `play` is called again.
        self.last_ply = self.plies
        self._script = script
        self._timed_from_s = 0.0

    async def set_up(self, session: Session, gateway: int) -> None:
        tokens = await session.guest(), await session.guest()
        body = {"game": "chess", "options": self._script.options() | _CLOCK_OPTIONS}
        self.match_id = (await session.request("POST", "/v1/matches", tokens[0], body=body))["id"]
        self.sockets = [session.socket(gateway + side, self.match_id, token) for side, token in enumerate(tokens)]
        self.sockets[1].send("join", {})
        await self.sockets[1].until_seq(0)
        for socket in self.sockets:
            socket.subscribe()
            socket.send("ready", {})
        for socket in self.sockets:
            await socket.until(partial(_has_started, socket), "the start of play")

    async def play_side(self, side: int) -> None:
        loop, socket = asyncio.get_running_loop(), self.sockets[side]
        done: asyncio.Future[None] = loop.create_future()
        timer: asyncio.TimerHandle | None = None
        seen = -1

        def on_change() -> None:
            nonlocal seen, timer
            match = socket.watch.document
            ply = len(match["view"]["moves"])
            if ply != seen and ply % 2 == side:
                seen = ply
                if ply > len(self.timings.arrived_s):
                    self.timings.add(self._timed_from_s)
                if ply < self.last_ply:
                    if (wait_s := self.pacer.wait_s(ply)) > 0:
                        timer = loop.call_later(wait_s, self._move, socket, ply)
                    else:
                        self._move(socket, ply)
            if (ply >= self.last_ply or socket.error or match["status"] == "ended") and not done.done():
                done.set_result(None)

        socket.on_change = on_change
        try:
            on_change()
            await done
        finally:
            socket.on_change = None
            if timer:
                timer.cancel()
        if socket.error:
            raise Failure(socket.error)

    def _move(self, socket: MatchSocket, ply: int) -> None:
        self._timed_from_s = self.pacer.timed_from_s(ply, time.perf_counter())
        socket.send("move", {"move": self._script.moves[ply]})

    async def verify(self, session: Session) -> str | None:
        stored = await session.get_match(self.match_id)
        shown = {"the store": stored}
        for side, socket in enumerate(self.sockets):
            await socket.until_seq(stored.seq)
            shown[f"side {side}'s socket"] = Match.from_json(socket.watch.document)
        for source, match in shown.items():
            if (match.view["fen"], match.view["moves"]) != (self._script.final_fen, self._script.moves):
                plies = len(match.view["moves"])
                expected = f"{self._script.final_fen} after {self.plies}"
                return f"{source} shows {match.view['fen']} after {plies} plies, and {expected} was expected"
            # A plain read includes outage credit that no frame has brought yet.
            if match.seq == stored.seq and match != stored and match != await session.get_match(match.id, match.seq):
                return f"{source} shows {match}, and {stored} is stored"
        return None


def _has_started(socket: MatchSocket) -> bool:
    return socket.seq > 0 and socket.watch.document["view"]["phase"] == "playing"
