"""Players, their sign-in names and their tokens. Redis sees only digests of tokens and hashes of passwords."""

import contextlib
import hashlib
from collections.abc import AsyncIterator, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from turnkeep import limits
from turnkeep.accounts.identities import Identities
from turnkeep.accounts.name_registry import DELETED_NAME, RESERVED_NAMES, NameRegistry
from turnkeep.accounts.sanctions import Sanction, decode_sanction
from turnkeep.engine.catalog import Catalog
from turnkeep.engine.stored_types import PROFILE, TOKEN
from turnkeep.game.bots import is_bot
from turnkeep.ids import derived_id, is_id, new_id
from turnkeep.redis import Call, Keys, RedisRouter, Script, Unavailable
from turnkeep.refusals import Refused, invalid_token, quoted

USE_TOKEN = Script("accounts/use_token")
DELETE_PLAYER = Script("accounts/delete_player")
MARK_BOT = Script("accounts/mark_bot")

# A player whose profile has none of these is a guest.
ACCOUNT_FIELDS = ("password", "external", "account")
# Prefixes a token's digest or a player's id on the token changes channel. It means that a change is about to be made,
# and that the message which confirms it may never come.
PENDING_CHANGE = "?"
# With a session's id, a field of the profile. See sessions.py.
SESSION_FIELD = "session:"
KEY_PREFIX = "tks_"
EXPIRING_PREFIX = "tke_"
TOKEN_PREFIX = "tk_"
_FIXED_EXPIRY = (KEY_PREFIX, EXPIRING_PREFIX)
_MOST_UNCHECKED = 500
TOKEN_IDLE_MS = limits.TOKEN_IDLE_DAYS * 24 * 3600 * 1000


@dataclass(frozen=True, slots=True)
class Player:
    id: str
    name: str
    # The session key that acts for the player, if it is not the player's own token.
    key: str | None = None
    # When the token expires, whether it is used or not.
    expires_ms: int | None = None
    ban: Sanction | None = None
    is_guest: bool = False
    # The digest of the token that was presented, if any.
    digest: str = ""


class ShownName(NamedTuple):
    name: str
    guest: bool = False


@dataclass(frozen=True, slots=True)
class Profile:
    id: str
    name: str
    # Whether the player has a password. Only such players' names are unique.
    signs_in: bool = False
    is_bot: bool = False


def token_digest(token: str) -> str:
    """A token with a fixed expiry keeps its prefix in its digest, so that the expiry is never extended."""
    token = token.strip()
    return (token[:4] if token.startswith(_FIXED_EXPIRY) else "") + _digest(token)


def session_id(digest: str) -> str:
    return derived_id("session", digest)


def _holder(digest: str, token: dict[str, Any], replies: Iterator[Any]) -> Player | None:
    name, banned, signed_out_ms, session, *account = next(replies)
    is_live = next(replies) if token.get("key") else session or not signed_out_ms
    if name is None or not is_live:
        return None
    key, expires_ms = token.get("key"), token.get("expires_ms")
    return Player(token["id"], name.decode(), key, expires_ms, decode_sanction(banned), not any(account), digest)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()


def check_not_banned(player: Player) -> None:
    if player.ban:
        raise player.ban.refusal("banned")


def token_changes_channel(keys: Keys) -> str:
    return keys.cluster.key("token-news")


class Players:
    def __init__(self, router: RedisRouter, keys: Keys) -> None:
        self._router = router
        self._keys = keys
        self.name_registry = NameRegistry(router, keys)
        self._unchecked: set[str] = set()

    async def create(self, name: str, password_hash: str | None) -> Player:
        player = Player(new_id(), name, is_guest=password_hash is None)
        profile = self._profile(player.id)
        password = () if password_hash is None else ("password", password_hash)
        # The two keys are in different slots. In this order, a crash leaves only an unreachable profile.
        await self._router.call(("HSET", profile, "format", PROFILE.in_use, "name", name, *password))
        if password:
            try:
                await self.name_registry.claim(player.id, name)
            except Refused as refusal:
                if refusal.code == "name_taken":
                    await self._router.call(("DEL", profile))
                raise
        return player

    async def credentials(self, name: str) -> tuple[Player, str] | None:
        """The player who signs in with this name, and their password's hash."""
        found = await self._router.call(("GET", self.name_registry.key_of(name)))
        if found is None:
            return None
        call = ("HMGET", self._profile(found.decode()), "format", "name", "password", "banned")
        stored_format, shown_name, password_hash, banned = await self._router.call(call)
        if password_hash is None:
            # The player signs in some other way, or was deleted since the name was looked up.
            return None
        PROFILE.check(int(stored_format))
        return Player(found.decode(), shown_name.decode(), ban=decode_sanction(banned)), password_hash.decode()

    async def find(self, player_id: str) -> Player | None:
        call = ("HMGET", self._profile(player_id), "name", "banned", *ACCOUNT_FIELDS)
        name, banned, *account = await self._router.call(call)
        if name is None:
            return None
        return Player(player_id, name.decode(), ban=decode_sanction(banned), is_guest=not any(account))

    async def delete(self, player_id: str) -> None:
        """The profile is deleted last, so that an interrupted deletion can be repeated."""
        slot = self._keys.player(player_id)
        name, external = await self._router.call(("HMGET", self._profile(player_id), "name", "external"))
        await self.name_registry.release(player_id, (name or b"").decode())
        await Identities(self._router, self._keys).erase(player_id)
        index = self._keys.external(_digest((external or b"").decode()))
        if await self._router.call(("GET", index)) == player_id.encode():
            await self._router.call(("DEL", index))
        async with self._closing_sockets(player_id):
            digests = await self._router.call(DELETE_PLAYER(slot.guarded("profile"), slot.key("")))
        await self._router.call_all([("DEL", self._keys.token(digest.decode())) for digest in digests])

    async def names(self, player_ids: Sequence[str]) -> dict[str, str]:
        """The names of those among the ids that exist."""
        return {player_id: shown.name for player_id, shown in (await self._existing(player_ids)).items()}

    async def name_of(self, player_id: str) -> str:
        return (await self.shown_one(player_id)).name

    async def shown_one(self, player_id: str) -> ShownName:
        if is_id(player_id) and (found := await self._existing([player_id])):
            return found[player_id]
        raise Refused("unknown_player", f"There is no player {quoted(player_id)}.")

    async def shown(self, player_ids: Sequence[str]) -> dict[str, ShownName]:
        """How to show each of these ids from a match, a ladder or a chat, which outlast their players."""
        return dict.fromkeys(player_ids, ShownName(DELETED_NAME)) | await self._existing(player_ids)

    async def _existing(self, player_ids: Sequence[str]) -> dict[str, ShownName]:
        calls = [("HMGET", self._profile(player_id), "name", *ACCOUNT_FIELDS) for player_id in player_ids]
        return {
            player_id: ShownName(name.decode(), not any(account))
            for player_id, (name, *account) in zip(player_ids, await self._router.call_all(calls), strict=True)
            if name is not None
        }

    async def shown_names(self, player_ids: Sequence[str]) -> dict[str, str]:
        return {player_id: shown.name for player_id, shown in (await self.shown(player_ids)).items()}

    async def profiles(self, player_ids: Sequence[str]) -> dict[str, Profile]:
        """The profiles of those among the ids that exist."""
        calls = [("HMGET", self._profile(player_id), "name", "password", "bot") for player_id in player_ids]
        found = await self._router.call_all(calls)
        return {
            player_id: Profile(player_id, name.decode(), password_hash is not None, bot is not None)
            for player_id, (name, password_hash, bot) in zip(player_ids, found, strict=True)
            if name is not None
        }

    async def signing_in_as(self, names: Sequence[str]) -> dict[str, str]:
        """By name, the id of each player who signs in with one of these."""
        found = await self._router.call_all([("GET", self.name_registry.key_of(name)) for name in names])
        return {name: player_id.decode() for name, player_id in zip(names, found, strict=True) if player_id}

    async def mark_bot(self, player_id: str) -> None:
        await self._router.call(MARK_BOT((self._profile(player_id),)))

    async def banned_among(self, player_ids: Sequence[str]) -> list[str]:
        return [*await self._field("banned", player_ids)]

    async def external_ids(self, player_ids: Sequence[str]) -> dict[str, str]:
        return await self._field("external", player_ids)

    async def store_token(self, digest: str, holder: Player) -> None:
        idle_expiry = () if digest.startswith(_FIXED_EXPIRY) else ("PX", TOKEN_IDLE_MS)
        expiry = ("PXAT", holder.expires_ms) if holder.expires_ms else idle_expiry
        stored = TOKEN.encode({"id": holder.id, "key": holder.key, "expires_ms": holder.expires_ms})
        await self._router.call(("SET", self._keys.token(digest), stored, *expiry))

    async def authenticate(self, digest: str) -> Player:
        """The holder of this token. Refuses an unknown token and a banned player."""
        try:
            (player,) = await self.holders([digest])
        except Unavailable:
            if len(self._unchecked) < _MOST_UNCHECKED:
                self._unchecked.add(digest)
            raise
        if player is None:
            raise invalid_token()
        check_not_banned(player)
        return player

    def take_unchecked(self) -> set[str]:
        """The digests of the tokens that could not be checked since the last call."""
        unchecked, self._unchecked = self._unchecked, set()
        return unchecked

    async def holders(self, digests: Sequence[str]) -> list[Player | None]:
        calls = [
            USE_TOKEN((self._keys.token(digest),), 0 if digest.startswith(_FIXED_EXPIRY) else TOKEN_IDLE_MS)
            for digest in digests
        ]
        tokens = [TOKEN.decode(stored) if stored else {} for stored in await self._router.call_all(calls)]
        # A token is valid only while its player exists, and a session key only while its lock does.
        reads: list[Call] = []
        for digest, token in zip(digests, tokens, strict=True):
            if token:
                fields = ("name", "banned", "signed_out_ms", SESSION_FIELD + session_id(digest), *ACCOUNT_FIELDS)
                reads.append(("HMGET", self._profile(token["id"]), *fields))
            if token.get("key"):
                reads.append(("EXISTS", self._keys.player(token["id"]).key(f"key:{token['key']}")))
        replies = iter(await self._router.call_all(reads))
        return [
            _holder(digest, token, replies) if token else None for digest, token in zip(digests, tokens, strict=True)
        ]

    async def matches_of_keys(self, holders: Sequence[Player]) -> list[str | None]:
        """The match that each holder's session key is bound to, if any."""
        calls = [("HGET", self._keys.player(holder.id).key(f"key:{holder.key}"), "match") for holder in holders]
        return [match and match.decode() for match in await self._router.call_all(calls)]

    async def _field(self, field: str, player_ids: Sequence[str]) -> dict[str, str]:
        values = await self._router.call_all([("HGET", self._profile(player_id), field) for player_id in player_ids])
        return {
            player_id: value.decode() for player_id, value in zip(player_ids, values, strict=True) if value is not None
        }

    async def revoke(self, digest: str) -> None:
        async with self._closing_sockets(digest):
            await self._router.call(("DEL", self._keys.token(digest)))

    @contextlib.asynccontextmanager
    async def _closing_sockets(self, subject: str) -> AsyncIterator[None]:
        """The change and its message go to different slots, so a crash can leave one without the other.

        Gateways are therefore warned first, and then check for the change themselves.
        """
        channel = token_changes_channel(self._keys)
        await self._router.call(("SPUBLISH", channel, PENDING_CHANGE + subject))
        yield
        await self._router.call(("SPUBLISH", channel, subject))

    def _profile(self, player_id: str) -> str:
        return self._keys.player(player_id).key("profile")


class PlayersAndBots(Players):
    """Also knows the names of house bots. A bot has no profile in Redis: its game defines its name."""

    def __init__(self, router: RedisRouter, keys: Keys, catalog: Catalog) -> None:
        super().__init__(router, keys)
        self._catalog = catalog
        self.name_registry.reserved = (*RESERVED_NAMES, *(bot.name for game in catalog for bot in game.bots.values()))

    async def _existing(self, player_ids: Sequence[str]) -> dict[str, ShownName]:
        bots = {
            bot_id: ShownName(game.bots[bot_id].name)
            for bot_id in filter(is_bot, player_ids)
            for game in self._catalog
            if bot_id in game.bots
        }
        return await super()._existing([player_id for player_id in player_ids if player_id not in bots]) | bots
