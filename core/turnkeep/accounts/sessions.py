"""A player's sessions: one for each token that is not a session key.

They are fields of the profile, so that checking a token takes no further call. Release 0.1 listed none, so a token that
is not listed works too, until its player first ends all their sessions. That sets the profile's `signed_out_ms`.
"""

import secrets
from dataclasses import asdict, dataclass

from turnkeep import limits
from turnkeep.accounts.players import (
    EXPIRING_PREFIX,
    PENDING_CHANGE,
    SESSION_FIELD,
    TOKEN_PREFIX,
    Player,
    Players,
    session_id,
    token_changes_channel,
    token_digest,
)
from turnkeep.accounts.session_keys import SessionKeys
from turnkeep.engine.stored_types import PROFILE, SESSION
from turnkeep.redis import Keys, RedisRouter, Script
from turnkeep.refusals import Refused

ADD_SESSION = Script("redis/clock", "accounts/add_session")
END_SESSIONS = Script("redis/clock", "accounts/end_sessions")


@dataclass(frozen=True, slots=True)
class Session:
    digest: str
    # None for a token of release 0.1.
    created_ms: int | None = None
    expires_ms: int | None = None
    # The User-Agent that signed in.
    device: str | None = None

    @property
    def id(self) -> str:
        return session_id(self.digest)

    def encode(self) -> bytes:
        return SESSION.encode({name: value for name, value in asdict(self).items() if value is not None})


class Sessions:
    def __init__(self, router: RedisRouter, keys: Keys) -> None:
        self._router = router
        self._keys = keys
        self._players = Players(router, keys)
        self._session_keys = SessionKeys(router, keys)

    async def start(
        self, player: Player, now_ms: int, device: str | None = None, password_hash: str = "", issued_by_ms: int = 0
    ) -> str:
        """Returns the new token.

        With `password_hash`, it is refused if the password has changed since its check. With an ID token's
        `issued_by_ms`, it is refused if the player has ended all their sessions since.
        """
        token = (EXPIRING_PREFIX if player.expires_ms else TOKEN_PREFIX) + secrets.token_urlsafe(32)
        session = Session(token_digest(token), now_ms, player.expires_ms, device and device[: limits.DEVICE_CHARS])
        # In this order, a listed session that has no token has ended.
        await self._players.store_token(session.digest, player)
        profile, field = self._profile(player.id), SESSION_FIELD + session.id
        add = ADD_SESSION((profile,), field, session.encode(), password_hash, issued_by_ms or "")
        if (count := await self._router.call(add)) <= 0:
            await self._router.call(("DEL", self._keys.token(session.digest)))
            if count < 0:
                raise Refused("invalid_id_token", "The ID token predates a sign-out everywhere. Get a new one.")
            if password_hash:
                raise Refused("wrong_credentials", "The password has just been changed.")
            raise Refused("unknown_player", "The player has just been deleted.")
        if count > limits.SESSIONS_PER_PLAYER:
            for oldest in (await self.all_of(player.id))[limits.SESSIONS_PER_PLAYER :]:
                await self.end(player.id, oldest)
        return token

    async def all_of(self, player_id: str) -> list[Session]:
        """Newest first. It also drops those whose tokens have expired."""
        listed = await self._listed(player_id)
        exist = await self._router.call_all([("EXISTS", self._keys.token(session.digest)) for session in listed])
        live = []
        for session, has_token in zip(listed, exist, strict=True):
            if has_token:
                live.append(session)
            else:
                await self.end(player_id, session)
        return sorted(live, key=lambda session: session.created_ms or 0, reverse=True)

    async def seen_by(self, caller: Player) -> list[Session]:
        """Like `all_of`, with the caller's own session even if it is not listed."""
        sessions = await self.all_of(caller.id)
        is_listed = any(session.digest == caller.digest for session in sessions)
        return sessions if is_listed else [*sessions, Session(caller.digest, expires_ms=caller.expires_ms)]

    async def token_digests(self, player_id: str) -> list[str] | None:
        """Those of the player's sessions and session keys. None if the player may have tokens that are not listed."""
        stored_format, signed_out_ms = await self._router.call(
            ("HMGET", self._profile(player_id), "format", "signed_out_ms")
        )
        if stored_format == b"1" and signed_out_ms is None:
            return None
        sessions, keys = await self._listed(player_id), await self._session_keys.all_of(player_id)
        return [session.digest for session in sessions] + [key.digest for key in keys]

    async def sign_out(self, caller: Player) -> None:
        own = (session for session in await self._listed(caller.id) if session.digest == caller.digest)
        await self.end(caller.id, next(own, Session(caller.digest)))

    async def end(self, player_id: str, session: Session) -> None:
        """Its keys go first, so that the token can repeat an interrupted call, and again in case it minted one more."""
        await self._revoke_keys(player_id, session)
        await self._players.revoke(session.digest)
        await self._revoke_keys(player_id, session)
        await self._router.call(("HDEL", self._profile(player_id), SESSION_FIELD + session.id))

    async def end_all(self, player_id: str) -> None:
        await self._end_in_one_step(player_id)

    async def change_password(self, caller: Player, old_hash: str, new_hash: str) -> bool:
        """Ends every other session in the same step. False if the caller's own, or the old password, has gone."""
        own = Session(caller.digest, expires_ms=caller.expires_ms)
        return await self._end_in_one_step(caller.id, own.id, own.encode(), old_hash, new_hash)

    async def reset_password(self, player_id: str, old_hash: str, new_hash: str) -> bool:
        """Ends every session in the same step. False if the old password has gone."""
        return await self._end_in_one_step(player_id, "", "", old_hash, new_hash)

    async def _end_in_one_step(self, player_id: str, *password_change: str | bytes) -> bool:
        # A gateway of release 0.1 would go on accepting tokens that are not listed.
        PROFILE.require(2)
        slot, channel = self._keys.player(player_id), token_changes_channel(self._keys)
        # Gateways then check each of the player's sockets themselves, which also finds tokens that are not listed.
        await self._router.call(("SPUBLISH", channel, PENDING_CHANGE + player_id))
        keys = (*slot.guarded("profile"), slot.key("keys"))
        ended = await self._router.call(END_SESSIONS(keys, slot.key("key:"), PROFILE.in_use, *password_change))
        digests = [digest.decode() for digest in ended or ()]
        await self._router.call_all([("DEL", self._keys.token(digest)) for digest in digests])
        await self._router.call_all([("SPUBLISH", channel, digest) for digest in digests])
        return ended is not None

    async def _revoke_keys(self, player_id: str, session: Session) -> None:
        for key in await self._session_keys.all_of(player_id):
            # A key of release 0.1 names no session, and may come from any token of that release.
            if key.session == session.id or (key.session is None and session.created_ms is None):
                await self._session_keys.revoke(player_id, key.id, key.digest)

    async def _listed(self, player_id: str) -> list[Session]:
        flat = await self._router.call(("HGETALL", self._profile(player_id)))
        pairs = zip(flat[::2], flat[1::2], strict=True)
        stored = [SESSION.decode(value) for field, value in pairs if field.startswith(SESSION_FIELD.encode())]
        return [Session(each["digest"], *map(each.get, ("created_ms", "expires_ms", "device"))) for each in stored]

    def _profile(self, player_id: str) -> str:
        return self._keys.player(player_id).key("profile")
