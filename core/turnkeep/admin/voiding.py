"""An operator's voiding of all of a player's rated results."""

from turnkeep.accounts.players import Players
from turnkeep.admin.ladder_archive import ArchivedLadder
from turnkeep.engine.stored_types import RATED_RESULT
from turnkeep.ids import is_id
from turnkeep.jobs.rating_notices import send_rating_notices
from turnkeep.jobs.webhook_events import WebhookEvents
from turnkeep.matches.archive import Archive
from turnkeep.ratings.voids import void_on_ladder
from turnkeep.redis import Keys, RedisRouter
from turnkeep.redis.keys import owner_of
from turnkeep.runtime.deployment import Deployment


async def void_results(router: RedisRouter, deployment: Deployment, player_id: str, archive: Archive | None) -> int:
    """Returns how many it voided. The player may have been erased, since a cheat could do that to keep the damage."""
    RATED_RESULT.require(2)
    keys, voided = deployment.keys, 0
    # The id goes into a pattern, where "*" would match everybody.
    ladders = await _ladders_of(router, keys, player_id) if is_id(player_id) else []
    if not ladders:
        await Players(router, keys).name_of(player_id)
    for ladder in ladders:
        archived = ArchivedLadder(router, keys, archive, ladder)
        voided += await void_on_ladder(router, keys, ladder, player_id, deployment.now_ms(), archived)
        await send_rating_notices(router, keys, WebhookEvents(router, deployment), ladder)
    return voided


def describe_voided(count: int) -> str:
    if not count:
        return "The player has no rated results left to void."
    return f"Voided {count} rated {'result' if count == 1 else 'results'}. Those who played have been told."


async def _ladders_of(router: RedisRouter, keys: Keys, player_id: str) -> list[str]:
    """Found by a scan, so that it needs no game's code, and covers games that are no longer loaded."""
    found = router.scan(keys.ladder("*").key(f"history:{player_id}"))
    return sorted({owner_of(key.decode()) async for page in found for key in page})
