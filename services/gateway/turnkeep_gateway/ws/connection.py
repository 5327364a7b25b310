"""One client's WebSocket: the first and the last stop of a move. transport.py carries the bytes.

In: `receive` parses a message, and `_command` wraps it in an envelope for matches/commands.py.
Out: matches/feed.py calls `send_frame`, `_answer` adds the ack to that frame, and `flush` writes it.
"""

import asyncio
from collections.abc import Callable, Collection
from dataclasses import dataclass
from enum import IntEnum
from functools import partial
from typing import Any, Protocol

import orjson

from turnkeep import limits
from turnkeep.accounts.players import Player, token_digest
from turnkeep.ids import is_id
from turnkeep.jsontext import check_depth, parse_unbounded
from turnkeep.refusals import PARKED, Refused, invalid_token, unknown_match
from turnkeep.runtime.dispatcher import OnOutcome
from turnkeep.runtime.mailbox import Outcome
from turnkeep_gateway.http.auth import Authenticator
from turnkeep_gateway.http.problems import as_refusal
from turnkeep_gateway.http.traces import Traces
from turnkeep_gateway.matches.commands import CommandSender, command_envelope
from turnkeep_gateway.matches.feeds import Feeds
from turnkeep_gateway.overload.admission import Admission
from turnkeep_gateway.ws.flusher import Flusher
from turnkeep_gateway.ws.followed_inboxes import FollowedInboxes
from turnkeep_gateway.ws.messages import Auth, Command, Follow, Ping, Watch, read_message, refused_message
from turnkeep_gateway.ws.registry import ConnectionRegistry


class CloseCode(IntEnum):
    BAD_TOKEN = 1008
    TOO_LARGE = 1009
    RESTARTING = 1012
    TRY_LATER = 1013


class Transport(Protocol):
    def write(self, messages: list[bytes]) -> None: ...

    def close(self, code: CloseCode, reason: str) -> None: ...


@dataclass(eq=False)
class ClientConnection:
    commands: CommandSender
    feeds: Feeds
    flusher: Flusher
    auth: Authenticator
    registry: ConnectionRegistry
    admission: Admission
    now_ms: Callable[[], int]
    traces: Traces | None
    # All connections share the parts above.
    transport: Transport
    address: str
    inboxes: FollowedInboxes

    def __post_init__(self) -> None:
        # The player's id, or "" for a spectator.
        self.viewer = ""
        # Whether it has sent a command, or watches a match in which its player is seated.
        self.is_playing = False
        self.is_socket = True
        self._is_open = True
        self._watched: set[str] = set()
        self._unanswered = 0

        self._unsent: list[bytes] = []
        self._is_flush_for_a_player = False
        # The match, the seq and the index in `_unsent` of the newest frame, while an ack can still join it.
        self._last_frame: tuple[str, int, int] | None = None
        # The match of the last frame, and the gateway's delay then, until a command has answered it.
        self._frame_delay = "", 0

        self._player: Player | None = None
        self._token_digest: str | None = None
        self._checking_token: asyncio.Task[None] | None = None
        self._deferred: list[bytes] = []
        self._deferred_bytes = 0
        self._expiry: asyncio.TimerHandle | None = None
        # Only with a session key: the lock that orders its commands, and the match that it is bound to.
        self._key_lock: asyncio.Lock | None = None
        self._key_match: str | None = None
        self.registry.add(self)

    def receive(self, text: bytes) -> None:
        if not self._is_open:
            return
        if self._checking_token:
            self._defer(text)
            return
        fields: dict[str, Any] = {}
        try:
            try:
                fields = parse_unbounded(text)
            finally:
                self.auth.request_rate.charge(self.viewer or self.address)
            check_depth(text, fields)
            message = read_message(fields)
            if isinstance(message, Command):
                self._command(message)
            elif isinstance(message, Watch):
                self._watch(message)
            elif isinstance(message, Auth):
                self._authenticate(token_digest(message.token))
            elif isinstance(message, Follow):
                self.inboxes.handle(message, self, self._player, fields)
            elif isinstance(message, Ping):
                self.send(orjson.dumps({"op": "pong", "now_ms": self.now_ms()}))
            else:
                self._unwatch(message.match)
        except Refused as refusal:
            if fields.get("op") == "auth" and refusal.code == "rate_limited":
                self.close_with(refusal, CloseCode.TRY_LATER)
            else:
                self.send(refused_message(refusal, fields.get("id"), fields.get("match"), fields))

    def _command(self, command: Command) -> None:
        player = self._player
        if player is None:
            raise Refused("unauthenticated", "Send auth before a command.")
        if command.match not in self._watched and not is_id(command.match):
            raise unknown_match(command.match)
        if self._unanswered >= limits.UNANSWERED_PER_SOCKET:
            raise Refused("rate_limited", f"A socket may have {limits.UNANSWERED_PER_SOCKET} commands under way.")
        envelope = command_envelope(
            player, command.match, command.name, command.params or {}, command.id, command.if_seq
        )
        # The player is not charged for the time that the frame which they answer waited in this gateway.
        (frame_match, delay_ms), self._frame_delay = self._frame_delay, ("", 0)
        envelope.delay_ms = delay_ms if frame_match == command.match else self.commands.delay.ms
        answer: OnOutcome = partial(self._answer, command.id, command.match)
        if self.traces:
            answer = self.traces.trace_command(envelope, command.traceparent, self.address, answer)
        self._unanswered += 1
        try:
            self.commands.send(player, envelope, answer, self._key_lock)
        except Refused as refusal:
            answer(refusal)
        else:
            self.is_playing = True

    def send_frame(self, match_id: str, seq: int, frame: bytes) -> None:
        self._last_frame, self._frame_delay = (match_id, seq, len(self._unsent)), (match_id, self.commands.delay.ms)
        self.send(frame)

    def _answer(self, command_id: str, match_id: str, outcome: Outcome) -> None:
        self._unanswered -= 1
        if isinstance(outcome, Refused):
            if outcome.detail == PARKED:
                self.feeds.note_parked(match_id)
            self.send(refused_message(outcome, command_id, match_id))
            return
        if (last := self._last_frame) and last[1] == outcome and last[0] == match_id:
            # The command's own frame has not been written yet, so the ack goes inside it.
            index, self._last_frame = last[2], None
            self._unsent[index] = b'%s,"ack":%s}' % (self._unsent[index][:-1], orjson.dumps(command_id))
        else:
            self.send(orjson.dumps({"op": "ack", "id": command_id, "match": match_id, "seq": outcome}))
        if self._key_lock:
            self.key_bound(match_id)

    def send(self, message: bytes) -> None:
        if not self._unsent or self.is_playing > self._is_flush_for_a_player:
            self._is_flush_for_a_player = self.is_playing
            self.flusher.schedule(self.flush, self.is_playing)
        self._unsent.append(message)

    def flush(self) -> None:
        messages, self._unsent, self._last_frame = self._unsent, [], None
        if messages:
            self.transport.write(messages)

    # Watching matches

    @property
    def playable(self) -> Collection[str]:
        """The watched matches in which it could move without its player's shard. A session key's commands need that."""
        return self._watched if self.is_playing and not self._key_lock else ()

    def _watch(self, watch: Watch) -> None:
        if not is_id(watch.match):
            raise unknown_match(watch.match)
        if watch.match not in self._watched and len(self._watched) >= limits.WATCHES_PER_SOCKET:
            raise Refused("too_many_watches", f"A socket may watch {limits.WATCHES_PER_SOCKET} matches at once.")
        if not self.viewer:
            self.admission.check_not_busy()
        viewer = self._viewer_of(watch.match)
        self.feeds.watch(self, watch.match, viewer, watch.after or 0, watch.tip, watch.held, watch.paused)
        self._watched.add(watch.match)

    def _unwatch(self, match_id: str) -> None:
        if match_id in self._watched:
            self._watched.remove(match_id)
            self.feeds.unwatch(self, match_id)

    def _viewer_of(self, match_id: str) -> str:
        """Outside its own match, a bound session key is a spectator."""
        return self.viewer if self._key_match in (None, match_id) else ""

    def _watch_again(self, match_ids: set[str]) -> None:
        for match_id in match_ids:
            self.feeds.watch(self, match_id, self._viewer_of(match_id))

    def send_clocks_stopped(self, match_id: str, held_ms: int | None) -> None:
        self.send(orjson.dumps({"op": "clocks", "match": match_id, "held_ms": held_ms}))

    def watch_ended(self, match_id: str, refusal: Refused) -> None:
        self._watched.remove(match_id)
        self.send(refused_message(refusal, match_id=match_id))

    # Signing in and closing

    def _authenticate(self, digest: str) -> None:
        if self._token_digest is None:
            # Registered before it is checked, so that a sign-out cannot slip in between.
            self._token_digest = digest
            self.registry.bind(self, digest)
            self._checking_token = asyncio.create_task(self._check_token(digest))
        elif self._token_digest == digest:
            self._welcome()
        else:
            raise Refused("already_authenticated", "This socket has another token. Open a new one.")

    async def _check_token(self, digest: str) -> None:
        try:
            player = self._player = await self.auth.players.authenticate(digest)
            if player.key:
                self._key_lock = asyncio.Lock()
                if (key := await self.auth.session_keys.find(player.id, player.key)) is None:
                    raise invalid_token()
                self._key_match = key.match
        except Exception as error:
            # If it stayed open, the messages that follow would be served as a spectator's.
            refusal = as_refusal(error)
            self.close_with(refusal, CloseCode.BAD_TOKEN if refusal.status in (401, 403) else CloseCode.TRY_LATER)
            return
        self.viewer = player.id
        if self._is_open:
            if player.expires_ms is not None:
                left_s = (player.expires_ms - self.now_ms()) / 1000
                self._expiry = asyncio.get_running_loop().call_later(left_s, self.sign_out)
            # A ban or a deletion during the check could not find this socket by its player.
            self.registry.bind(self, digest)
        self._welcome()
        self._watch_again(self._watched)
        deferred, self._deferred, self._checking_token = self._deferred, [], None
        for text in deferred:
            self.receive(text)

    def _defer(self, text: bytes) -> None:
        """Keeps what a client sends after its `auth` until the token has been checked."""
        self._deferred.append(text)
        self._deferred_bytes += len(text) + 1
        if self._deferred_bytes > limits.BYTES_BEFORE_WELCOME:
            self.close_with(Refused("rate_limited", "Too much was sent before the welcome."), CloseCode.TRY_LATER)

    def _welcome(self) -> None:
        expiry = {"expires_ms": self._player.expires_ms} if self._player and self._player.expires_ms else {}
        self.send(orjson.dumps({"op": "welcome", "player": self.viewer, "now_ms": self.now_ms(), **expiry}))

    def key_bound(self, match_id: str) -> None:
        if self._key_lock and self._key_match != match_id:
            self._key_match = match_id
            self._watch_again(self._watched - {match_id})

    def sign_out(self, refusal: Refused | None = None) -> None:
        self.close_with(refusal or invalid_token(), CloseCode.BAD_TOKEN)

    def close_with(self, refusal: Refused, code: CloseCode) -> None:
        self.send(refused_message(refusal))
        self.flush()
        self.transport.close(code, refusal.code)
        self.end()

    def end(self) -> None:
        if not self._is_open:
            return
        self._is_open = False
        for match_id in list(self._watched):
            self._unwatch(match_id)
        self.inboxes.leave_all(self)
        if self._expiry:
            self._expiry.cancel()
        self.registry.remove(self, self._token_digest)
