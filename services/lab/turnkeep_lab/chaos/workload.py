"""The workload of a chaos run: pairs of players, each of which starts a new match when its last one ends."""

import asyncio
import contextlib
import itertools
import random
import time
from collections.abc import AsyncIterator, Callable, Sequence

from turnkeep.client import Client, Match, Refused
from turnkeep_lab.chaos.history import History
from turnkeep_lab.chaos.recording_client import RecordingClient
from turnkeep_lab.load.arena_scenario import ArenaScenario
from turnkeep_lab.load.scenario import Playable, SignUp
from turnkeep_lab.load.scripts import Script, random_scripts
from turnkeep_lab.load.session import starting_at
from turnkeep_lab.local_cluster.processes import until

CLOCK_S = 5
_INCREMENT_S = 0.06
# The least with which so short a clock can be rated. It also slows play, so only some pairs play rated games.
_RATED_INCREMENT_S = 0.25
_PAIRS_PER_RATED_PAIR = 4
# However busy the machine, slow play then never loses on time: only one long wait can.
_RESIGN_BELOW_S = 4
_SCRIPTS = 16
_PLIES = 160
_RATED_PLIES = 40
_PAIRS_PER_ARENA_PAIR = 25
_STUCK_AFTER_S = 10
# The move that waited, the reply, and the resignation of a player whom the wait has left short of time.
_ACKS_TO_RECOVER = 3
_MAX_RECOVERY_S = 8


class _BulletGame(Playable):
    def __init__(self, script: Script, is_rated: bool, is_closing: Callable[[], bool]) -> None:
        self._script = script
        self._is_rated = is_rated
        self._moves = script.moves[:_RATED_PLIES] if is_rated else script.moves
        self._is_closing = is_closing

    async def start(self, sign_up: SignUp) -> None:
        first, second = await sign_up(), await sign_up()
        increment_s = _RATED_INCREMENT_S if self._is_rated else _INCREMENT_S
        options = {"clock": {"initial_s": CLOCK_S, "increment_s": increment_s}, "rated": self._is_rated}
        match = await first.create_match("chess", self._script.options() | options)
        await second.command(match.id, "join")
        self._watches = [await first.watch(match.id), await second.watch(match.id)]
        for watch in self._watches:
            await watch.command("ready")
        await self._watches[0].until(lambda match: match.view["phase"] == "playing")

    async def play_side(self, side: int) -> None:
        watch, moves, color = self._watches[side], self._moves, ("white", "black")[side]

        def is_due(match: Match) -> bool:
            return match.view["turn"] == color or match.status == "ended"

        while (match := await watch.until(is_due)).status != "ended":
            ply, left_s = len(match.view["moves"]), match.view["clock"][f"{color}_ms"] / 1000
            if left_s > CLOCK_S:
                # Use up the time gained from the increment, so that no clock grows longer than an outage.
                await asyncio.sleep(left_s - CLOCK_S)
            try:
                if ply >= len(moves) or left_s < _RESIGN_BELOW_S or self._is_closing():
                    await watch.command("resign")
                else:
                    await watch.command("move", {"move": moves[ply]})
            except Refused as refusal:
                # A player has lost on time, which the checker finds in the log.
                if refusal.code != "match_ended":
                    raise
                return


class Workload:
    def __init__(self, urls: Sequence[str], history: History, pairs: int, seed: int) -> None:
        self._history = history
        self._seed = seed
        self._scripts = random_scripts(_SCRIPTS, _PLIES, seed)
        self._numbers = itertools.count()
        self._is_closing = False
        self._playing: dict[asyncio.Task[None], Sequence[RecordingClient]] = {}
        rng = random.Random(seed)
        self._clients = [RecordingClient(starting_at(urls, number), history, rng) for number in range(2 * pairs)]

    async def until_recovered(self) -> None:
        """Returns when every pair plays again. Otherwise one turn could run into one fault after another."""
        before = {pair: sum(client.acked for client in pair) for pair in self._playing.values()}

        def is_playing(pair: Sequence[RecordingClient]) -> bool:
            return sum(client.acked for client in pair) >= before[pair] + _ACKS_TO_RECOVER

        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_MAX_RECOVERY_S):
                await until(lambda: all(map(is_playing, before)), "the players")

    @contextlib.asynccontextmanager
    async def playing(self) -> AsyncIterator[None]:
        """After the block, the running matches are played to their end."""
        try:
            for client in self._clients:
                await client.sign_up("Chaos")
            for number, pair in enumerate(zip(self._clients[::2], self._clients[1::2], strict=True)):
                self._playing[asyncio.create_task(self._keep_playing(pair, number))] = pair
            yield
            await self._finish()
        finally:
            for task in self._playing:
                task.cancel()
            await asyncio.gather(*self._playing, return_exceptions=True)
            await asyncio.gather(*(client.close() for client in self._clients))

    async def _finish(self) -> None:
        self._is_closing, closing_s = True, time.monotonic()
        unfinished = set(self._playing)
        last_acks_s = self._history.last_ack_s.values()
        while unfinished and time.monotonic() - max([closing_s, *last_acks_s]) < _STUCK_AFTER_S:
            finished, unfinished = await asyncio.wait(unfinished, timeout=0.5)
            for task in finished:
                task.result()
        for task in unfinished:
            self._fail(self._playing[task], f"nothing moved for {_STUCK_AFTER_S} s after the last fault")

    async def _keep_playing(self, pair: Sequence[RecordingClient], pair_number: int) -> None:
        while not self._is_closing:
            if error := await self._play(self._next_scenario(pair_number), pair):
                self._fail(pair, error)
                # A player whose token is refused would otherwise spin.
                await asyncio.sleep(1)
            for client in pair:
                client.leave()

    def _next_scenario(self, pair_number: int) -> ArenaScenario | _BulletGame:
        number = next(self._numbers)
        if pair_number % _PAIRS_PER_ARENA_PAIR == 1:
            return ArenaScenario(number, self._seed)
        is_rated = pair_number % _PAIRS_PER_RATED_PAIR == 0
        return _BulletGame(self._scripts[number % len(self._scripts)], is_rated, lambda: self._is_closing)

    async def _play(self, scenario: ArenaScenario | _BulletGame, pair: Sequence[RecordingClient]) -> str | None:
        clients = iter(pair)

        async def next_client() -> Client:
            return next(clients)

        try:
            await scenario.start(next_client)
            await scenario.play()
            if not scenario.error:
                for client in pair:
                    await client.until_ended()
        except (Refused, TimeoutError) as error:
            return str(error) or "the last frame never came"
        return scenario.error

    def _fail(self, pair: Sequence[RecordingClient], error: str) -> None:
        self._history.violations.add("failed", f"{' and '.join(client.position for client in pair)}: {error}")
        for client in pair:
            client.leave()
