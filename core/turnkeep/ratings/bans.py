"""Keeps banned players out of every ladder's ranking. Their standings stay, so that they return as they were.

A ban is one write to a numbered list of changes, so nobody has to know which ladders the player is on, or will be.
A ladder catches up with that list, and with timed bans that have run out, before it is read.
"""

from turnkeep.engine.stored_types import RATED_RESULT
from turnkeep.ratings.elo import START
from turnkeep.redis import Keys, RedisRouter, Script, Slot

NOTE_BAN = Script("ratings/note_ban")
APPLY_BANS = Script("redis/clock", "ratings/apply_bans")

CHANGES_PER_WRITE = 250
_NEVER_MS = 2**53 - 1


async def hide_from_ladders(router: RedisRouter, keys: Keys, player_id: str, until_ms: int | None = None) -> None:
    """Replaces any earlier ban. The player returns at `until_ms` with no further call."""
    script_keys = *keys.cluster.guarded("ladder-bans"), keys.cluster.key("ladder-ban-ends")
    await router.call(NOTE_BAN(script_keys, player_id, _NEVER_MS if until_ms is None else until_ms))


async def show_on_ladders(router: RedisRouter, keys: Keys, player_id: str) -> None:
    await hide_from_ladders(router, keys, player_id, until_ms=0)


async def newest_change(router: RedisRouter, keys: Keys) -> int:
    if RATED_RESULT.in_use == 1:
        # A worker of release 0.1 would put the player back.
        return 0
    newest = await router.call(("ZRANGE", keys.cluster.key("ladder-bans"), -1, -1, "WITHSCORES"), durable=False)
    return int(newest[1]) if newest else 0


async def changes_after(router: RedisRouter, keys: Keys, applied: int) -> tuple[dict[str, bytes], int]:
    """Some of the changes after the one numbered `applied`, as ends of bans by player, and the last one's number."""
    after = f"({applied}", "+inf", "BYSCORE", "LIMIT", 0, CHANGES_PER_WRITE, "WITHSCORES"
    changes = await router.call(("ZRANGE", keys.cluster.key("ladder-bans"), *after))
    players, last = changes[::2], int(changes[-1]) if changes else applied
    ends = await router.call(("HMGET", keys.cluster.key("ladder-ban-ends"), *players)) if players else []
    return dict(zip(map(bytes.decode, players), ends, strict=True)), last


async def catch_up(router: RedisRouter, keys: Keys, ladder: Slot, applied: int) -> None:
    """Applies some of the changes after the one numbered `applied`, and ends some bans that have run out."""
    ends, last = await changes_after(router, keys, applied)
    script_keys = *ladder.guarded("bans-applied"), *map(ladder.key, ("banned", "ratings", "standings"))
    pairs = (word for pair in ends.items() for word in pair)
    await router.call(APPLY_BANS(script_keys, applied, last, START, CHANGES_PER_WRITE, *pairs))
