"""Records rated results on their ladders, and tells players of those that did not count."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

from turnkeep.admin.ladder_archive import list_ladder
from turnkeep.admin.season_ends import SeasonEnds
from turnkeep.engine.stored_types import RATED_RESULT
from turnkeep.jobs.rating_notices import send_rating_notices
from turnkeep.jobs.webhook_events import WebhookEvents
from turnkeep.ratings.draft import RESULTS_PER_WRITE
from turnkeep.ratings.ladders import LadderStore
from turnkeep.ratings.log import results_in_outboxes
from turnkeep.ratings.queue import rate_in_turn
from turnkeep.ratings.switch import are_gains_limited
from turnkeep.redis import RedisRouter
from turnkeep.runtime.deployment import Deployment
from turnkeep.runtime.events import MatchRated, Result
from turnkeep.runtime.outbox import EventBatch
from turnkeep_workers.consumers.consumer import events_in


@dataclass
class Ratings:
    router: RedisRouter
    deployment: Deployment
    webhooks: WebhookEvents
    rated_per_day: int | None
    rate_limits: bool
    # The ladders that the job runners are known to have been told of.
    _listed: set[str] = field(default_factory=set)

    async def deliver(self, batch: EventBatch[MatchRated]) -> None:
        """The batch must be of one ladder."""
        events = events_in(batch)
        ladder, results = events[0].ladder, [event.result for event in events]
        record, latest_ms = partial(self._record, ladder), max(result.at_ms for result in results)
        await SeasonEnds(self.router, self.deployment).end_before(ladder, latest_ms, record)
        if ladder not in self._listed and RATED_RESULT.in_use > 1:
            await list_ladder(self.router, self.deployment.keys, ladder)
            self._listed.add(ladder)
        results.sort(key=lambda result: result.at_ms)
        for start in range(0, len(results), RESULTS_PER_WRITE):
            await self._share(ladder, results[start : start + RESULTS_PER_WRITE])
        await send_rating_notices(self.router, self.deployment.keys, self.webhooks, ladder)

    async def _share(self, ladder: str, results: Sequence[Result]) -> None:
        router, keys = self.router, self.deployment.keys
        await rate_in_turn(router, keys.ladder(ladder), results, partial(self._record, ladder))
        counted = await LadderStore(router, keys, ladder).counted_among([result.match for result in results])
        if left := [result for result in results if result.match not in counted]:
            await self._record(ladder, left)

    async def _record(self, ladder: str, results: Sequence[Result]) -> None:
        router, keys, in_order = self.router, self.deployment.keys, sorted(results, key=lambda result: result.at_ms)
        limits_gains = self.rate_limits and await are_gains_limited(router, keys)
        read_waiting = partial(results_in_outboxes, router, self.deployment.partitions, ladder)
        await LadderStore(router, keys, ladder).record(
            in_order, self.rated_per_day, limits_gains=limits_gains, read_waiting=read_waiting
        )
