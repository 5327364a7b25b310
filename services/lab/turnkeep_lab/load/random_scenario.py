"""A match of any game under load, played at random from its legal commands."""

import contextlib
import random

from turnkeep.client import Watch
from turnkeep.client.random_bot import random_commands
from turnkeep.game.bots import is_bot
from turnkeep_lab.load.match_factory import MatchFactory
from turnkeep_lab.load.scenario import ClientScenario, SignUp
from turnkeep_lab.load.server_api import ServerApi
from turnkeep_lab.load.session import Session

_FRAME_WAIT_S = 30


class RandomScenario(ClientScenario):
    def __init__(self, factory: MatchFactory, number: int, plies: int, seed: int) -> None:
        super().__init__(f"match {number}", plies)
        self._factory = factory
        self._seed = f"{seed} {number}"
        # The seq, name and sender of each command that was acknowledged.
        self.acknowledged: list[tuple[int, str, str | None]] = []

    async def start(self, sign_up: SignUp) -> None:
        self.match_id, self._clients = await self._factory.create(self._session, sign_up)
        self.title, self.sides = f"match {self.match_id}", len(self._clients)
        self._watches = [await client.watch(self.match_id) for client in self._clients]
        self._first_seq = self._watches[-1].match.seq

    async def play_side(self, side: int) -> None:
        client, watch, neighbour = self._clients[side], self._watches[side], self._watches[(side + 1) % self.sides]
        rng, player = random.Random(f"{self._seed} {side}"), watch.match.seats[side]
        first_seq = self._first_seq
        async for command in random_commands(
            client, watch, rng, first_seq + self.plies, lambda seq: self.pacer.wait(seq - first_seq)
        ):
            self.acknowledged.append((command.seq, command.name, player.id if player else None))
            await _until_seq(neighbour, command.seq)
            self.timings.add(self.pacer.timed_from_s(command.seq - 1 - first_seq, command.sent_s))

    async def verify(self, session: Session) -> str | None:
        for seat, (client, watch) in enumerate(zip(self._clients, self._watches, strict=True)):
            stored = await client.get_match(self.match_id)
            with contextlib.suppress(TimeoutError):
                await _until_seq(watch, stored.seq)
            # A match that was stopped early changes as its timers fire, and a plain read includes outage credit.
            if (seen := watch.match).seq >= stored.seq and seen != stored:
                stored = await client.get_match(self.match_id, at=seen.seq)
            if seen != stored:
                return f"seat {seat}'s socket shows {seen}, and {stored} is stored"
        return await self._check_acks(stored.seq)

    async def _check_acks(self, stored_seq: int) -> str | None:
        seqs = sorted(seq for seq, _, _ in self.acknowledged)
        if len(set(seqs)) < len(seqs) or not all(self._first_seq < seq <= stored_seq for seq in seqs):
            return f"it went from seq {self._first_seq} to {stored_seq}, and commands were acknowledged at {seqs}"
        if self._factory.server_key:
            log = await ServerApi(self._session, self._factory.server_key).log(self.match_id)
            commands = [entry for entry in log if entry["kind"] == "command" and not is_bot(entry["player"])]
            played = [entry for entry in commands if entry["seq"] > self._first_seq]
            if different := {(entry["seq"], entry["name"], entry["player"]) for entry in played} ^ {*self.acknowledged}:
                return f"its log and the acknowledged commands differ at seq {min(seq for seq, _, _ in different)}"
        return None


async def _until_seq(watch: Watch, seq: int) -> None:
    await watch.until(lambda match: match.seq >= seq, timeout_s=_FRAME_WAIT_S)
