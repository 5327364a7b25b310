"""Moves the notices that a ladder has stored with its changes to players' inboxes and to webhooks."""

from turnkeep import limits
from turnkeep.engine.stored_types import NOTICE
from turnkeep.jobs.webhook_events import WebhookEvents
from turnkeep.matches.projections import INBOX_TTL_MS
from turnkeep.redis import Call, Keys, RedisRouter, Script
from turnkeep.runtime.events import PlayerNotified

ADD_NOTICE = Script("jobs/add_rating_notice")

_PER_ROUND = 200


async def send_rating_notices(router: RedisRouter, keys: Keys, webhooks: WebhookEvents, ladder: str) -> None:
    """A notice is removed last, and one that is sent again is recognized, so this may be cut off or run twice."""
    untold = keys.ladder(ladder).key("untold")
    while stored := await router.call(("SRANDMEMBER", untold, _PER_ROUND)):
        events = [PlayerNotified(fields["player"], fields["notice"]) for fields in map(NOTICE.decode, stored)]
        events.sort(key=lambda event: event.notice["at_ms"])
        await router.call_all([_add_call(keys, event) for event in events])
        await webhooks.post(events)
        await router.call(("SREM", untold, *stored))


def _add_call(keys: Keys, event: PlayerNotified) -> Call:
    slot = keys.player(event.player)
    script_keys = *slot.guarded("notices"), slot.key("cursors"), slot.key("profile")
    return ADD_NOTICE(script_keys, NOTICE.encode({"notice": event.notice}), limits.KEPT_NOTICES, INBOX_TTL_MS)
