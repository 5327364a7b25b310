"""Tracks a gateway's open connections by token, and closes them on a sign-out, a ban or a deletion.

Such a change is published on the token changes channel. Where a connection may have missed the message, or it may never
come, the connection's token is checked again in Redis.
"""

import asyncio
import time
from collections.abc import Collection, Iterator
from typing import Protocol

from turnkeep import limits
from turnkeep.accounts.players import PENDING_CHANGE, Players
from turnkeep.accounts.sanctions import BAN_FOLLOWS, Sanction, decode_sanction
from turnkeep.ids import is_id
from turnkeep.refusals import Refused

_TOKENS_PER_CHECK = 100
_SENDS_PER_TURN = 200
# Far longer than a token's check, or the steps of a ban, can take before they time out.
_CHANGES_KEPT_S = 60
# By then, the call that may bind a session key has been answered.
_BINDING_S = 2 * limits.ANSWER_WAIT_MS / 1000


class Connection(Protocol):
    viewer: str

    @property
    def playable(self) -> Collection[str]: ...

    def sign_out(self, refusal: Refused | None, /) -> None: ...

    def key_bound(self, match_id: str) -> None: ...

    def send(self, message: bytes) -> None: ...


class ConnectionRegistry:
    def __init__(self, players: Players) -> None:
        self._players = players
        # Dicts serve as ordered sets, so that a simulated run can be repeated.
        self._connections: dict[Connection, None] = {}
        self._by_token: dict[str, dict[Connection, None]] = {}
        # Each connection with its token's digest.
        self._by_player: dict[str, dict[Connection, str]] = {}
        # How often messages may have been lost since every token was checked. Sockets can open before we subscribe.
        self._gaps = 1
        # The token digests and player ids that changed lately, each with the time until which that matters.
        self._recent_changes: dict[str, float] = {}
        # The digests to check at every heartbeat, each until a time.
        self._suspects: dict[str, float] = {}
        # The digests of session keys that may be getting bound, each with the time at which to check it once.
        self._binding: dict[str, float] = {}

    def __len__(self) -> int:
        return len(self._connections)

    @property
    def is_full(self) -> bool:
        return len(self) >= limits.SOCKETS_PER_GATEWAY

    def add(self, connection: Connection) -> None:
        self._connections[connection] = None

    def bind(self, connection: Connection, digest: str) -> None:
        """Records the connection's token. Call it again once its player is known."""
        self._by_token.setdefault(digest, {})[connection] = None
        if connection.viewer:
            self._by_player.setdefault(connection.viewer, {})[connection] = digest
        if until_s := max(self._recent_changes.get(subject, 0) for subject in (digest, connection.viewer)):
            self._suspects[digest] = until_s

    def remove(self, connection: Connection, digest: str | None) -> None:
        del self._connections[connection]
        if (of_player := self._by_player.get(connection.viewer)) and of_player.pop(connection, None) and not of_player:
            del self._by_player[connection.viewer]
        if digest:
            del self._by_token[digest][connection]
            if not self._by_token[digest]:
                del self._by_token[digest]
                self._suspects.pop(digest, None)
                self._binding.pop(digest, None)

    def has_token(self, digest: str) -> bool:
        return digest in self._by_token

    def able_to_move(self, except_for: Collection[str]) -> Iterator[tuple[str, str]]:
        """Each match with a player who can move in it over a socket, except for sockets with these tokens."""
        for digest, connections in self._by_token.items():
            if digest not in except_for:
                yield from ((match_id, each.viewer) for each in connections for match_id in each.playable)

    def broadcast(self, message: bytes) -> None:
        self._send_in_slices(message, list(self._connections))

    def _send_in_slices(self, message: bytes, connections: list[Connection]) -> None:
        for connection in connections[-_SENDS_PER_TURN:]:
            connection.send(message)
        del connections[-_SENDS_PER_TURN:]
        if connections:
            asyncio.get_running_loop().call_soon(self._send_in_slices, message, connections)

    def on_token_change(self, message: bytes) -> None:
        """Takes a revoked token's digest, a deleted or banned player's id, or a session key's digest and its match.

        Each comes twice: with the PENDING_CHANGE prefix before the change, and without it afterwards. The second time,
        a banned player's id is followed by the ban.
        """
        change, _, ban = message.decode().partition(BAN_FOLLOWS)
        subject, _, match_id = change.removeprefix(PENDING_CHANGE).partition(" ")
        is_pending = change.startswith(PENDING_CHANGE)
        if match_id:
            self._binding.pop(subject, None)
            for _, connection in self._affected_by(subject):
                if is_pending:
                    self._binding[subject] = time.monotonic() + _BINDING_S
                else:
                    connection.key_bound(match_id)
            return
        until_s = self._recent_changes[subject] = time.monotonic() + _CHANGES_KEPT_S
        for digest, connection in self._affected_by(subject):
            if is_pending:
                self._suspects[digest] = until_s
            else:
                connection.sign_out(_refusal_for(decode_sanction(ban.encode())))

    def on_changes_lost(self) -> None:
        self._gaps += 1

    async def recheck_tokens(self) -> None:
        """Checks every token after a gap, and otherwise only those with a pending change."""
        began_s, gaps, suspects = time.monotonic(), self._gaps, dict(self._suspects)
        due = [digest for digest, due_s in self._binding.items() if due_s <= began_s]
        digests = list(self._by_token) if gaps else [*suspects, *due]
        for start in range(0, len(digests), _TOKENS_PER_CHECK):
            await self._check(digests[start : start + _TOKENS_PER_CHECK])
        self._binding = {digest: due_s for digest, due_s in self._binding.items() if due_s > began_s}
        self._gaps -= gaps
        self._suspects = {
            digest: until_s for digest, until_s in self._suspects.items() if until_s > began_s or digest not in suspects
        }
        self._recent_changes = {
            subject: until_s for subject, until_s in self._recent_changes.items() if until_s > began_s
        }

    async def _check(self, digests: list[str]) -> None:
        key_holders = {}
        for digest, holder in zip(digests, await self._players.holders(digests), strict=True):
            if holder is None or holder.ban:
                for _, connection in self._affected_by(digest):
                    connection.sign_out(_refusal_for(holder.ban if holder else None))
            elif holder.key:
                key_holders[digest] = holder
        matches = await self._players.matches_of_keys(list(key_holders.values()))
        for digest, match_id in zip(key_holders, matches, strict=True):
            if match_id:
                for _, connection in self._affected_by(digest):
                    connection.key_bound(match_id)

    def _affected_by(self, subject: str) -> list[tuple[str, Connection]]:
        """The connections of a player's id or a token's digest, each with its token's digest."""
        if is_id(subject):
            return [(digest, connection) for connection, digest in self._by_player.get(subject, {}).items()]
        return [(subject, connection) for connection in self._by_token.get(subject, ())]


def _refusal_for(ban: Sanction | None) -> Refused | None:
    return ban.refusal("banned") if ban else None
