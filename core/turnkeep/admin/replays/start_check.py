"""A server's check at its start: it replays a sample of the stored matches, and refuses any version that was edited."""

import asyncio
import contextlib
import random
import time
from collections import Counter, defaultdict
from functools import partial
from itertools import takewhile

from turnkeep import limits
from turnkeep.admin.replays.sources import Found, for_reading, from_redis
from turnkeep.engine.catalog import Catalog
from turnkeep.engine.edits import Version, differs
from turnkeep.engine.played import UNREADABLE, Part, parts_of
from turnkeep.ids import new_id
from turnkeep.matches.archive import Archive, ArchiveUnavailable
from turnkeep.matches.archive_index import forgotten_ids
from turnkeep.process.logs import log
from turnkeep.process.watchdog import Watchdog
from turnkeep.redis import RedisRouter
from turnkeep.runtime.deployment import Deployment
from turnkeep.runtime.mailbox import is_match_id

_CANDIDATES = 300
_SCAN_PAGES = 10
_CPU_S = 0.25
# Below either of these only the matches themselves are refused, so that a damaged match cannot stop a game.
_EDITED_SHARE = 0.1
_EDITED_MATCHES = 2


async def refuse_edited_versions(
    router: RedisRouter, deployment: Deployment, catalog: Catalog, watchdog: Watchdog, archive: Archive | None
) -> None:
    if (reading := await for_reading(router, deployment)) is None:
        return
    checked, differing = Counter[Version](), defaultdict[Version, list[str]](list)
    match_ids, spent_s = await _some_matches(router, reading, archive), 0.0
    # The server reports an archive that it cannot use.
    with contextlib.suppress(ArchiveUnavailable):
        async for found in from_redis(router, reading, match_ids, archive):
            began_s = time.thread_time()
            for part in _parts(found):
                version = part.game, part.version
                if version in catalog.offered and checked[version] < limits.MATCHES_CHECKED_AT_START:
                    checked[version] += 1
                    steps = differs(catalog.version(*version), part, watchdog)
                    if any(takewhile(partial(_is_before, began_s + _CPU_S), steps)):
                        differing[version].append(found.id)
            if (spent_s := spent_s + time.thread_time() - began_s) > _CPU_S:
                break
            await asyncio.sleep(0)
    for version, ids in differing.items():
        catalog.edits.suspect.add(version)
        if len(ids) >= max(_EDITED_MATCHES, checked[version] * _EDITED_SHARE):
            catalog.edits.refused.add(version)
        _log(version, ids, checked[version], is_refused=version in catalog.edits.refused)


def _parts(found: Found) -> list[Part]:
    with contextlib.suppress(*UNREADABLE):
        return parts_of(found.opened())
    return []


def _is_before(cpu_s: float, _step: object) -> bool:
    return time.thread_time() < cpu_s


def _log(version: Version, differing: list[str], checked: int, *, is_refused: bool) -> None:
    name, number = version
    log.error(
        f"version {number} of {name} has been edited, and this server refuses it"
        if is_refused
        else f"version {number} of {name} has been edited or a match is damaged, and matches that differ are refused",
        found=f"its rules no longer give {len(differing)} of the {checked} stored matches that were replayed",
        matches=differing[:3],
        remedy=f"Restore the file of version {number}, and ship the change as a new version beside it. "
        "`turnkeep replay --game FILE` shows what differs. While you develop, use `turnkeep up --dev`.",
    )


async def _some_matches(router: RedisRouter, deployment: Deployment, archive: Archive | None) -> list[str]:
    """Only a scan finds a running match that has no timer. It is cut short, so its cost does not grow with Redis."""
    count = _CANDIDATES // len(deployment.partitions) + 1
    kinds = {"timers": "ZRANDMEMBER", "ended": "ZRANDMEMBER", "compacted": "ZRANDMEMBER", "archived": "SRANDMEMBER"}
    calls = [(command, each.key(kind), count) for each in deployment.partitions for kind, command in kinds.items()]
    ids = {member.decode() for members in await router.call_all(calls) for member in members}
    pages = router.scan(f"{deployment.keys.prefix}:{{p[0-9]*}}:match:*")
    for _ in range(_SCAN_PAGES):
        ids.update(key.decode().rpartition(":")[2] for key in await anext(pages, []))
    with contextlib.suppress(ArchiveUnavailable):
        # Ids are random, so those that follow any one are a fair sample. A small archive may have none after it.
        for after_id in (new_id(), ""):
            ids.update(await anext(forgotten_ids(router, deployment.keys, archive, after_id), []))
    matches = [*filter(is_match_id, ids)]
    return random.sample(matches, min(len(matches), _CANDIDATES))
