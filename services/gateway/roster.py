"""A gateway's open sockets: their count and their tokens."""

from typing import Protocol

from turnkeep.ids import is_id
from turnkeep.store.players import Players

_TOKENS_PER_CHECK = 500


class Member(Protocol):
    viewer: str

    def sign_out(self) -> None: ...

    def key_bound(self, match_id: str) -> None: ...

    def send(self, message: bytes) -> None: ...


class Roster:
    def __init__(self, players: Players) -> None:
        self.members: set[Member] = set()
        self._doubts = 0
        self._players = players
        self._by_token: dict[str, set[Member]] = {}

    def bind(self, member: Member, token_digest: str) -> None:
        self._by_token.setdefault(token_digest, set()).add(member)

    def unbind(self, member: Member, token_digest: str) -> None:
        members = self._by_token[token_digest]
        members.remove(member)
        if not members:
            del self._by_token[token_digest]

    def on_token_news(self, message: bytes) -> None:
        """Takes a revoked token's digest, a deleted or banned player's id, or a key's digest and its match."""
        subject, _, match_id = message.decode().partition(" ")
        concerned = (
            [each for each in self.members if each.viewer == subject]
            if is_id(subject)
            else self._by_token.get(subject, ())
        )
        for member in list(concerned):
            if match_id:
                member.key_bound(match_id)
            else:
                member.sign_out()

    def doubt(self) -> None:
        """News of a sign-out may have been lost."""
        self._doubts += 1

    def tell_all(self, message: bytes) -> None:
        for member in self.members:
            member.send(message)

    async def recheck_if_in_doubt(self) -> None:
        if not self._doubts:
            return
        doubts, digests = self._doubts, list(self._by_token)
        for start in range(0, len(digests), _TOKENS_PER_CHECK):
            some = digests[start : start + _TOKENS_PER_CHECK]
            for token_digest, holder in zip(some, await self._players.holders(some), strict=True):
                if holder is None or holder.is_banned:
                    self.on_token_news(token_digest.encode())
        self._doubts -= doubts
