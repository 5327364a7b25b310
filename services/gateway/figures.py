"""A gateway's share of the cluster's figures. It comes from counts that are kept anyway, so a move pays nothing."""

import asyncio
import contextlib
from collections import Counter

from turnkeep.store.cluster import Cluster
from turnkeep.store.endpoint import Unavailable
from turnkeep.store.figures import STEP_MS, add_figures
from turnkeep.store.link import Link
from turnkeep_services.gateway.dispatcher import Dispatcher


async def report_figures(link: Link, cluster: Cluster, dispatcher: Dispatcher) -> None:
    """Reports as each step ends by Redis's clock, so that all gateways count the same span."""
    reported: Counter[str] = Counter()
    while True:
        step = cluster.now_ms() // STEP_MS
        # Each reading of Redis's clock may move ours a little, also backwards.
        while (left_ms := (step + 1) * STEP_MS - cluster.now_ms()) > 0:
            await asyncio.sleep(min(left_ms, STEP_MS) / 1000)
            step = min(step, cluster.now_ms() // STEP_MS)
        totals = dispatcher.outcomes + Counter(dispatcher.timings.counts())
        # It leaves a gap in the plots. The heartbeat logs the outage.
        with contextlib.suppress(Unavailable):
            if cluster.partitions:
                await add_figures(link, cluster, step, totals - reported)
        reported = totals
