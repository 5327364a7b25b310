"""The blocking client. It runs the asyncio client in a thread, so watches stay up to date between calls."""

import asyncio
import functools
import threading
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Concatenate, Generic, ParamSpec, Self, TypeVar

from turnkeep.client.client import Client
from turnkeep.client.email import Email
from turnkeep.client.follow import Notices
from turnkeep.client.identities import Identities
from turnkeep.client.models import Match, Update
from turnkeep.client.notifications import Notifications
from turnkeep.client.parties import Parties
from turnkeep.client.tokens import TokenFunction
from turnkeep.client.tournaments import Tournaments
from turnkeep.client.traceparents import Traceparent
from turnkeep.client.watch import Watch

P = ParamSpec("P")
T = TypeVar("T")


@dataclass(eq=False, repr=False)
class Blocking(Generic[T]):
    _inner: T
    _loop: asyncio.AbstractEventLoop


def _wait(loop: asyncio.AbstractEventLoop, work: Callable[[], Awaitable[T]]) -> T:
    async def run() -> T:
        return await work()

    if loop.is_closed():
        raise RuntimeError("the client is closed")
    future = asyncio.run_coroutine_threadsafe(run(), loop)
    try:
        return future.result()
    finally:
        future.cancel()


def _iterate(loop: asyncio.AbstractEventLoop, follow: Callable[[], Awaitable[Notices]]) -> Iterator[dict[str, Any]]:
    notices = _wait(loop, follow)
    return iter(lambda: _wait(loop, lambda: anext(notices)), None)


def blocking(method: Callable[Concatenate[Any, P], Awaitable[T]]) -> Callable[Concatenate[Blocking[Any], P], T]:
    @functools.wraps(method)
    def call(self: Blocking[Any], /, *arguments: P.args, **keywords: P.kwargs) -> T:
        return _wait(self._loop, lambda: method(self._inner, *arguments, **keywords))

    return call


class SyncWatch(Blocking[Watch]):
    """Watch, with methods that block."""

    command = blocking(Watch.command)
    until = blocking(Watch.until)

    @property
    def match(self) -> Match:
        return self._inner.match if self._loop.is_closed() else self.until(lambda _: True)

    def time_left_ms(self, seat: int) -> int | None:
        async def read() -> int | None:
            return self._inner.time_left_ms(seat)

        return _wait(self._loop, read)

    def updates(self) -> Iterator[Update]:
        updates = self._inner.updates()
        while update := _wait(self._loop, lambda: anext(updates, None)):
            yield update

    def close(self) -> None:
        if not self._loop.is_closed():
            self._loop.call_soon_threadsafe(self._inner.close)


class SyncParties(Blocking[Parties]):
    """Parties, with methods that block."""

    create = blocking(Parties.create)
    mine = blocking(Parties.mine)
    get = blocking(Parties.get)
    join = blocking(Parties.join)
    leave = blocking(Parties.leave)
    invite = blocking(Parties.invite)
    remove = blocking(Parties.remove)
    promote = blocking(Parties.promote)
    choose = blocking(Parties.choose)
    say = blocking(Parties.say)

    def follow(self, party_id: str) -> Iterator[dict[str, Any]]:
        return _iterate(self._loop, lambda: self._inner.follow(party_id))


class SyncTournaments(Blocking[Tournaments]):
    """Tournaments, with methods that block."""

    create = blocking(Tournaments.create)
    listed = blocking(Tournaments.listed)
    of_player = blocking(Tournaments.of_player)
    get = blocking(Tournaments.get)
    join = blocking(Tournaments.join)
    leave = blocking(Tournaments.leave)
    start = blocking(Tournaments.start)
    cancel = blocking(Tournaments.cancel)
    invite = blocking(Tournaments.invite)
    remove = blocking(Tournaments.remove)
    correct = blocking(Tournaments.correct)
    standings = blocking(Tournaments.standings)
    standing = blocking(Tournaments.standing)
    matches = blocking(Tournaments.matches)
    log = blocking(Tournaments.log)
    export = blocking(Tournaments.export)

    def follow(self, tournament_id: str) -> Iterator[dict[str, Any]]:
        return _iterate(self._loop, lambda: self._inner.follow(tournament_id))


class SyncNotifications(Blocking[Notifications]):
    """Notifications, with methods that block."""

    get = blocking(Notifications.get)
    choose = blocking(Notifications.choose)
    subscribe = blocking(Notifications.subscribe)
    subscriptions = blocking(Notifications.subscriptions)
    unsubscribe = blocking(Notifications.unsubscribe)


class SyncEmail(Blocking[Email]):
    """Email, with methods that block."""

    mine = blocking(Email.mine)
    set = blocking(Email.set)
    remove = blocking(Email.remove)
    confirm = blocking(Email.confirm)
    check_confirmation = blocking(Email.check_confirmation)
    request_reset = blocking(Email.request_reset)
    check_reset = blocking(Email.check_reset)
    reset_password = blocking(Email.reset_password)


class SyncIdentities(Blocking[Identities]):
    """Identities, with methods that block."""

    providers = blocking(Identities.providers)
    authorize = blocking(Identities.authorize)
    redeem = blocking(Identities.redeem)
    mine = blocking(Identities.mine)
    link = blocking(Identities.link)
    unlink = blocking(Identities.unlink)


class SyncClient(Blocking[Client]):
    """Client, with methods that block."""

    def __init__(
        self,
        url: str | Sequence[str],
        *,
        token: str | TokenFunction | None = None,
        patience_s: float = 30,
        traceparent: Traceparent = None,
    ) -> None:
        super().__init__(
            Client(url, token=token, patience_s=patience_s, traceparent=traceparent), asyncio.new_event_loop()
        )
        self._thread = threading.Thread(target=self._loop.run_forever, name="turnkeep-client", daemon=True)
        self._thread.start()
        self.notifications = SyncNotifications(self._inner.notifications, self._loop)
        self.email = SyncEmail(self._inner.email, self._loop)
        self.identities = SyncIdentities(self._inner.identities, self._loop)
        self.parties = SyncParties(self._inner.parties, self._loop)
        self.tournaments = SyncTournaments(self._inner.tournaments, self._loop)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self.close()

    sign_up = blocking(Client.sign_up)
    sign_in = blocking(Client.sign_in)
    sign_in_with_id_token = blocking(Client.sign_in_with_id_token)
    sign_out = blocking(Client.sign_out)
    sign_out_everywhere = blocking(Client.sign_out_everywhere)
    sessions = blocking(Client.sessions)
    end_session = blocking(Client.end_session)
    account = blocking(Client.account)
    set_password = blocking(Client.set_password)
    me = blocking(Client.me)
    describe_game = blocking(Client.describe_game)
    rules = blocking(Client.rules)
    challenges = blocking(Client.challenges)
    live_matches = blocking(Client.live_matches)
    matches_of = blocking(Client.matches_of)
    create_match = blocking(Client.create_match)
    find_match = blocking(Client.find_match)
    wait_for_match = blocking(Client.wait_for_match)
    rematch = blocking(Client.rematch)
    get_rematch = blocking(Client.get_rematch)
    invitation = blocking(Client.invitation)
    block = blocking(Client.block)
    unblock = blocking(Client.unblock)
    blocks = blocking(Client.blocks)
    say = blocking(Client.say)
    report = blocking(Client.report)
    get_match = blocking(Client.get_match)
    export = blocking(Client.export)
    export_account = blocking(Client.export_account)
    erase_account = blocking(Client.erase_account)
    export_matches = blocking(Client.export_matches)
    command = blocking(Client.command)
    query = blocking(Client.query)
    ladders = blocking(Client.ladders)
    ratings = blocking(Client.ratings)
    past_ratings = blocking(Client.past_ratings)
    seasons = blocking(Client.seasons)
    ladder = blocking(Client.ladder)
    standing = blocking(Client.standing)
    ladder_around = blocking(Client.ladder_around)
    rating_history = blocking(Client.rating_history)
    match_ratings = blocking(Client.match_ratings)
    uncounted_matches = blocking(Client.uncounted_matches)
    factions = blocking(Client.factions)
    notices = blocking(Client.notices)
    player_data = blocking(Client.player_data)
    get_document = blocking(Client.get_document)
    put_document = blocking(Client.put_document)
    mint_key = blocking(Client.mint_key)
    session_keys = blocking(Client.session_keys)
    revoke_key = blocking(Client.revoke_key)

    @property
    def token(self) -> str | None:
        return self._inner.token

    def watch(self, match_id: str) -> SyncWatch:
        return SyncWatch(_wait(self._loop, lambda: self._inner.watch(match_id)), self._loop)

    def follow(self, *, board: str | None = None, after: int | None = None) -> Iterator[dict[str, Any]]:
        return _iterate(self._loop, lambda: self._inner.follow(board=board, after=after))

    def follow_chat(self, match_id: str, *, room: str = "players", after: int = 0) -> Iterator[dict[str, Any]]:
        return _iterate(self._loop, lambda: self._inner.follow_chat(match_id, room=room, after=after))

    def close(self) -> None:
        if self._loop.is_closed():
            return
        _wait(self._loop, self._inner.close)
        _wait(self._loop, self._loop.shutdown_asyncgens)
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
