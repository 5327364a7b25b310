"""The Python client, extended to record every ack, refusal and frame in the history."""

import random
import secrets
import time
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from turnkeep.client import Client, Match, Player, Refused
from turnkeep.client.addresses import Gateways
from turnkeep.client.connection import Connection
from turnkeep_lab.chaos.history import SNAPSHOT, History, digest, digest_of_match, now_ms, without_deadlines

_SHARE_REPEATED = 0.02
# Only `ready` would be accepted a second time, so only it can end up twice in a log.
_SHARE_OF_READY_REPEATED = 0.3


def _seats(match: Match) -> list[str | None]:
    return [seat.id if seat else None for seat in match.seats]


class RecordingClient(Client):
    """Plays one match at a time."""

    _connection: "_RecordingConnection | None"

    def __init__(self, urls: Sequence[str], history: History, rng: random.Random) -> None:
        super().__init__(urls)
        self.id = ""
        self.acked = 0
        self.history = history
        self.rng = rng
        self._rules: dict[str, dict[str, Any]] = {}

    @property
    def position(self) -> str:
        watches = self._connected()._watches.items()
        places = (f"at {watch.seq or 'no snapshot'} of match {match_id}" for match_id, watch in watches)
        return f"player {self.id} {next(places, 'between matches')}"

    async def sign_up(self, name: str, password: str | None = None) -> Player:
        player = await super().sign_up(name, password)
        self.id = player.id
        return player

    async def rules(self, game: str) -> dict[str, Any]:
        if game not in self._rules:
            self._rules[game] = await super().rules(game)
        return self._rules[game]

    async def create_match(
        self,
        game: str,
        options: Mapping[str, Any] | None = None,
        *,
        command_id: str | None = None,
        versions: Iterable[int] | None = None,
    ) -> Match:
        command_id = command_id or secrets.token_urlsafe(12)
        match = await super().create_match(game, options, versions=versions, command_id=command_id)
        self.history.matches[match.id][self.id].acks[command_id] = 1
        self.history.acked += 1
        seen = digest_of_match(match.status, match.places, _seats(match), without_deadlines(match.view))
        self.history.matches[match.id][self.id].creation = match.seq, seen
        return match

    def record(self, match: Match, events_digest: int) -> None:
        seen = digest_of_match(match.status, match.places, _seats(match), match.view)
        self.history.matches[match.id][self.id].observations.extend((match.seq, seen, events_digest))

    async def until_ended(self) -> None:
        for watch in list(self._connected()._watches.values()):
            await watch.until(lambda match: match.status == "ended", timeout_s=self._patience_s)

    def leave(self) -> None:
        for match_id, watch in list(self._connected()._watches.items()):
            self.history.matches[match_id][self.id].left_ms = now_ms()
            watch.close()

    def _connected(self) -> "_RecordingConnection":
        if self._connection is None:
            self._connection = _RecordingConnection(self._gateways, self)
        return self._connection


class _RecordingConnection(Connection):
    """The client repairs a gap in the frames silently, so this compares each frame with the watch's state before it."""

    def __init__(self, gateways: Gateways, client: RecordingClient) -> None:
        super().__init__(gateways, token=client.token, patience_s=client._patience_s)
        self._client = client
        self._history = client.history
        self._repeatable: list[tuple[str, str, Mapping[str, Any] | None, str]] = []

    async def command(
        self, match_id: str, name: str, params: Mapping[str, Any] | None, command_id: str | None, if_seq: int | None
    ) -> int:
        history, command_id = self._history, command_id or next(self._ids)
        seen = history.matches[match_id][self._client.id]
        partition = history.partition_of(match_id).number
        history.unanswered[partition] += 1
        try:
            seq = seen.acks[command_id] = await super().command(match_id, name, params, command_id, if_seq)
        except Refused as refusal:
            if refusal.code != "unavailable":
                seen.refused.append(command_id)
            raise
        finally:
            history.unanswered[partition] -= 1
        history.acked += 1
        self._client.acked += 1
        history.last_ack_s[partition] = time.monotonic()
        if self._repeatable and self._repeatable[-1][0] != match_id:
            self._repeatable.clear()
        self._repeatable.append((match_id, name, params, command_id))
        rng = self._client.rng
        if rng.random() < (_SHARE_OF_READY_REPEATED if name == "ready" else _SHARE_REPEATED):
            await self._repeat(*(self._repeatable[-1] if name == "ready" else rng.choice(self._repeatable)))
        return seq

    async def _repeat(self, match_id: str, name: str, params: Mapping[str, Any] | None, command_id: str) -> None:
        first = self._history.matches[match_id][self._client.id].acks[command_id]
        self._history.repeats += 1
        try:
            reply: int | str = await super().command(match_id, name, params, command_id, None)
        except Refused as refusal:
            if refusal.code == "unavailable":
                raise
            reply = refusal.code
        if reply != first:
            text = f"{name} {command_id} in match {match_id} was acknowledged at {first}, and its repeat got {reply}"
            self._history.violations.add("duplicated", text)
            raise Refused("id_reused", "A repeated command was taken for a new one.")

    def _receive(self, message: dict[str, Any]) -> None:
        op = message.get("op")
        watch = self._watches.get(message["match"]) if op in ("frame", "snapshot") else None
        if watch is None:
            super()._receive(message)
            return
        match_id, seq, last_seq = message["match"], message["seq"], watch.seq
        violations = self._history.violations
        super()._receive(message)
        if watch.failure and watch.failure.code == "bad_response":
            violations.add("false_frames", f"frame {seq} of match {match_id} does not fit the one before")
        elif op == "snapshot":
            self._client.record(watch.match, SNAPSHOT)
            if seq < last_seq or message.get("rolled_back"):
                violations.add("out_of_order", f"match {match_id} was rolled back from {last_seq} to {seq}")
        elif last_seq and seq == last_seq + 1:
            self._client.record(watch.match, digest(message.get("events", [])))
        elif last_seq and seq > last_seq:
            violations.add("frame_gaps", f"frame {seq} of match {match_id} came after {last_seq}")
