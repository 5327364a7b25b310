"""Moves an ended season's standings to the archive, and back for a voiding. season_copies.py reads them there.

Workers have no archive, and must know what a returning player brings. So `last-archived` keeps each player's points at
the end of their latest archived season. Earlier copies of a season stay, since a backup of Redis may name one.
"""

import secrets
from functools import partial

from turnkeep.admin.season_copies import COMPLETE, CopiedRow, SeasonCopy, ladder_of, read_copies
from turnkeep.matches.archive import Archive
from turnkeep.matches.archive_index import claim_namespace
from turnkeep.matches.archive_rows import STANDINGS
from turnkeep.ratings.elo import START
from turnkeep.ratings.seasons import Seasons, SeasonSlot
from turnkeep.redis import Keys, RedisRouter, Script, Slot

PREPARE_COPY = Script("ratings/copying", "ratings/prepare_copy")
NOTE_COPIED = Script("ratings/copying", "ratings/note_copied")
RESTORE_SEASON = Script("redis/clock", "ratings/copying", "ratings/restore_season")

_PER_BATCH = 500
# So that the voiding which brought a season back has time to change it, however short the delay of archiving is.
_RESTORED_FOR_MS = 60_000


async def archive_seasons(
    router: RedisRouter, keys: Keys, archive: Archive, name: str, seasons: Seasons, before_ms: int
) -> int:
    """Takes one step with the oldest season that is due, and returns 0 if none is. A crash at any point is safe."""
    key = seasons.ladder.key("seasons")
    # Workers read a season's leaders in order to announce its end.
    announced = range(1, int(await router.call(("HGET", key, "announced")) or 0) + 1)
    copies = await read_copies(router, keys, archive, name, announced)
    for ended in await seasons.ended(router, [number for number in announced if number not in copies]):
        if ended.ended_ms > before_ms:
            break
        restored_ms = await router.call(("HGET", key, f"restored:{ended.season}"))
        if not restored_ms or int(restored_ms) + _RESTORED_FOR_MS <= before_ms:
            return await _step(router, keys, archive, name, ended.season)
    return 0


async def restore_season(copy: SeasonCopy) -> None:
    """It returns to the archive in due course."""
    restore = partial(RESTORE_SEASON, script_keys(copy.keys.ladder(copy.ladder), copy.season), copy.season, copy.id)
    async for rows in copy.pages():
        standing_of = ladder_of(rows).standing_of
        fields = ((row.player, row.standing, -standing_of(row.player).rating, row.carried) for row in rows)
        await copy.router.call(restore(*(word for own in fields for word in own)))
    await copy.router.call(restore())


def script_keys(ladder: Slot, season: int) -> tuple[str, ...]:
    of_copy = (ladder.key(f"{name}:{season}") for name in ("copy", "ranking", "hidden", "hidden-until"))
    own = map(SeasonSlot(ladder, season).key, ("log", "archived", "standings", "carried", "ratings", "banned"))
    others = SeasonSlot(ladder, season).key("bans-applied"), ladder.key("last-archived"), ladder.key("seasons")
    return *ladder.guarded(f"copying:{season}"), *of_copy, *own, *others


async def _step(router: RedisRouter, keys: Keys, archive: Archive, name: str, season: int) -> int:
    # First, so that no ranking takes up memory while the archive is down.
    namespace, own_keys = await claim_namespace(router, keys, archive), script_keys(keys.ladder(name), season)
    # The id fits a double, for readers of an export.
    if not (reply := await router.call(PREPARE_COPY(own_keys, secrets.randbits(52), _PER_BATCH, START))):
        return 1
    copy_id, total, start, above, *flat = reply
    rows = [
        CopiedRow(flat[at].decode(), start + at // 3, above, flat[at + 1].decode(), int(flat[at + 2]))
        for at in range(0, len(flat), 3)
    ]
    standing_of = ladder_of(rows).standing_of
    points = [standing_of(row.player).rating - START for row in rows]
    for at in range(1, len(rows)):
        rows[at] = rows[at]._replace(above=rows[at - 1].above if points[at] == points[at - 1] else rows[at].place)
    last = [COMPLETE] if start + len(rows) == total else []
    stored = [(name, int(copy_id), *row) for row in (*rows, *last)]
    await archive.transact(lambda run: STANDINGS.put(run, namespace, stored), writes=True)
    words = (word for row, own in zip(rows, points, strict=True) for word in (row.player, own))
    await router.call(NOTE_COPIED(own_keys, season, copy_id, start, *words))
    return len(stored)
