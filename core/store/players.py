"""Players, their sign-in names and their tokens. Redis sees only digests of tokens and hashes of passwords."""

import hashlib
import secrets
from collections.abc import Sequence
from dataclasses import dataclass

from turnkeep import limits
from turnkeep.engine.formats import FORMAT, check_format, read_versioned, versioned
from turnkeep.ids import new_id
from turnkeep.names import sign_in_form
from turnkeep.refusals import Refused, quoted
from turnkeep.store import scripts
from turnkeep.store.keys import Keys
from turnkeep.store.link import Link

KEY_PREFIX = "tks_"
_TOKEN_PREFIX = "tk_"
_TOKEN_IDLE_MS = limits.TOKEN_IDLE_DAYS * 24 * 3600 * 1000


@dataclass(frozen=True, slots=True)
class Player:
    id: str
    name: str
    # The session key that acts for the player, if it is not the player's own token.
    key: str | None = None


def token_digest(token: str) -> str:
    """A session key's digest says what it is, so that its expiry is never pushed back."""
    token = token.strip()
    return (KEY_PREFIX if token.startswith(KEY_PREFIX) else "") + _digest(token)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()


def signed_out_channel(keys: Keys) -> str:
    return keys.cluster.key("signed-out")


class Players:
    def __init__(self, link: Link, keys: Keys) -> None:
        self._link = link
        self._keys = keys

    async def create(self, name: str, password_hash: str | None) -> Player:
        player = Player(new_id(), name)
        profile = self._profile(player.id)
        password = () if password_hash is None else ("password", password_hash)
        # The two keys lie in different slots. In this order a crash leaves only a profile that nobody can reach.
        await self._link.call(("HSET", profile, "format", FORMAT, "name", name, *password))
        if password and not await self._link.call(("SET", self._name_key(name), player.id, "NX")):
            await self._link.call(("DEL", profile))
            raise Refused("name_taken", f"Someone already signs in as {quoted(name)}.")
        return player

    async def credentials(self, name: str) -> tuple[Player, str] | None:
        """The player who signs in with this name, and their password's hash."""
        found = await self._link.call(("GET", self._name_key(name)))
        if found is None:
            return None
        call = ("HMGET", self._profile(found.decode()), "format", "name", "password")
        stored_format, shown_name, password_hash = await self._link.call(call)
        check_format(int(stored_format))
        return Player(found.decode(), shown_name.decode()), password_hash.decode()

    async def names(self, player_ids: Sequence[str]) -> dict[str, str]:
        """The names of those among the ids that exist."""
        names = await self._link.call_all([("HGET", self._profile(each), "name") for each in player_ids])
        return {each: name.decode() for each, name in zip(player_ids, names, strict=True) if name is not None}

    async def mint_token(self, player: Player) -> str:
        token = _TOKEN_PREFIX + secrets.token_urlsafe(32)
        holder = versioned({"id": player.id, "name": player.name})
        await self._link.call(("SET", self._keys.token(token_digest(token)), holder, "PX", _TOKEN_IDLE_MS))
        return token

    async def holders(self, token_digests: Sequence[str]) -> list[Player | None]:
        calls = [
            scripts.USE_TOKEN((self._keys.token(each),), 0 if each.startswith(KEY_PREFIX) else _TOKEN_IDLE_MS)
            for each in token_digests
        ]
        return [stored and Player(**read_versioned(stored)) for stored in await self._link.call_all(calls)]

    async def revoke(self, digest: str) -> None:
        channel = signed_out_channel(self._keys)
        await self._link.call_all([("DEL", self._keys.token(digest)), ("SPUBLISH", channel, digest)])

    def _profile(self, player_id: str) -> str:
        return self._keys.player(player_id).key("profile")

    def _name_key(self, name: str) -> str:
        return self._keys.name(_digest(sign_in_form(name)))
