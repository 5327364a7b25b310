"""Keeps new players from filling Redis: a limit for each address, and the expiry of guests who never played."""

import hashlib

from turnkeep import limits
from turnkeep.accounts.players import TOKEN_IDLE_MS
from turnkeep.accounts.sessions import Sessions
from turnkeep.redis import Keys, RedisRouter, Script
from turnkeep.refusals import Refused

CHARGE_ADDRESS = Script("redis/clock", "accounts/charge_address")
EXPIRE_GUEST = Script("accounts/expire_guest")

_HOUR_MS = 3600 * 1000
# A token's use is recorded only once a day.
_GUEST_IDLE_MS = (limits.GUEST_IDLE_DAYS + 1) * 24 * _HOUR_MS


class NewPlayerLimit:
    """Counted in Redis, so that it holds across gateways."""

    def __init__(self, router: RedisRouter, keys: Keys, *, enabled: bool) -> None:
        self._router = router
        self._keys = keys
        self._enabled = enabled

    async def charge(self, address: str) -> None:
        if not self._enabled:
            return
        rate, burst = limits.NEW_PLAYERS_PER_HOUR, limits.NEW_PLAYER_BURST
        bucket = self._keys.new_players(hashlib.sha256(address.encode()).hexdigest())
        if early_ms := await self._router.call(CHARGE_ADDRESS((bucket,), _HOUR_MS // rate, burst)):
            detail = f"Too many new players from this address: {rate} an hour are allowed, after a burst of {burst}."
            raise Refused("rate_limited", detail, retry_after_ms=early_ms)


class NewGuests:
    """The guests who may never have played, each by the time at which to look at them."""

    def __init__(self, router: RedisRouter, keys: Keys) -> None:
        self._router = router
        self._keys = keys
        self._index = keys.cluster.key("new-guests")
        self._sessions = Sessions(router, keys)

    async def add(self, player_id: str, now_ms: int) -> None:
        await self._router.call(("ZADD", self._index, now_ms + _GUEST_IDLE_MS, player_id))

    async def due(self, now_ms: int, most: int) -> list[str]:
        found = await self._router.call(("ZRANGEBYSCORE", self._index, "-inf", now_ms, "LIMIT", 0, most))
        return [player_id.decode() for player_id in found]

    async def expire(self, player_id: str, now_ms: int) -> bool:
        """Returns whether the guest's profile is gone. The caller then deletes their other keys, and calls `forget`."""
        tokens = [self._keys.token(session.digest) for session in await self._sessions.all_of(player_id)]
        left_ms = await self._router.call_all([("PTTL", token) for token in tokens])
        if (idle_ms := TOKEN_IDLE_MS - max(left_ms, default=0)) < _GUEST_IDLE_MS:
            await self.add(player_id, now_ms - idle_ms)
            return False
        slot = self._keys.player(player_id)
        keys = (*slot.guarded("profile"), *map(slot.key, ("matches", "open", "data", "cursors")))
        if not await self._router.call(EXPIRE_GUEST(keys)):
            await self.forget(player_id)
            return False
        await self._router.call_all([("DEL", token) for token in tokens])
        return True

    async def forget(self, player_id: str) -> None:
        await self._router.call(("ZREM", self._index, player_id))
