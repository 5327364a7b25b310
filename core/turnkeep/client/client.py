"""The asyncio client of one player or spectator."""

from collections.abc import Mapping, Sequence

from turnkeep.client.accounts import AccountCalls
from turnkeep.client.email import Email
from turnkeep.client.follow import Notices
from turnkeep.client.identities import Identities
from turnkeep.client.matches import MatchCalls
from turnkeep.client.notifications import Notifications
from turnkeep.client.parties import Parties
from turnkeep.client.player_data import PlayerDataCalls
from turnkeep.client.ratings import RatingCalls
from turnkeep.client.social import SocialCalls
from turnkeep.client.tokens import TokenFunction
from turnkeep.client.tournaments import Tournaments
from turnkeep.client.traceparents import Traceparent


class Client(AccountCalls, MatchCalls, SocialCalls, RatingCalls, PlayerDataCalls):
    """Given several gateways, it moves to the next when one fails.

    Transient errors are retried for `patience_s`. Every other failure raises Refused.
    `token` may be a function that gives tokens, which is called again whenever one ends.
    `traceparent` is a W3C trace context, or a function that gives the current one for each request and command.
    """

    def __init__(
        self,
        url: str | Sequence[str],
        *,
        token: str | TokenFunction | None = None,
        patience_s: float = 30,
        traceparent: Traceparent = None,
    ) -> None:
        super().__init__(url, token, patience_s, traceparent)
        self.notifications = Notifications(self._http, lambda: self._token)
        self.email = Email(self._http, lambda: self._token)
        self.identities = Identities(self._http, lambda: self._token)
        self.parties = Parties(self._http, lambda: self._token, self._follow_whole)
        self.tournaments = Tournaments(self._http, lambda: self._token, self._follow_whole)

    async def _follow_whole(self, address: Mapping[str, str]) -> Notices:
        return await self._connected().follow(address, None)
