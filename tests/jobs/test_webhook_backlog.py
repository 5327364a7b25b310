"""The two limits of a receiver's backlog, made small, with the real runner in this process."""

import asyncio
import contextlib
from dataclasses import replace

import pytest

from tests.jobs.receivers import SECRETS, receiver
from tests.support.processes import eventually
from turnkeep import limits
from turnkeep.engine.facts import Finished
from turnkeep.store.cluster import Cluster
from turnkeep.store.endpoint import Endpoint
from turnkeep.store.job_events import Mailing
from turnkeep.store.job_redis import jobs_at
from turnkeep.store.subscriber import Subscriber
from turnkeep_services.jobs import runner, webhooks


@pytest.fixture
async def cluster(deployment):
    cluster = Cluster(Endpoint.from_url(deployment.redis_url), deployment.keys.prefix)
    link = cluster.link("test")
    await cluster.settle(link)
    await link.close()
    return cluster


async def post(cluster, numbers):
    link = cluster.link("test")
    await Mailing(link, cluster).post([Finished({"match": each, "at_ms": 0}) for each in numbers])
    await link.close()


def waiting(deployment):
    keys = deployment.redis.keys(deployment.keys.jobs.key("events:*"))
    return [fields["body"] for key in keys for _, fields in deployment.redis.xrange(key)]


@contextlib.asynccontextmanager
async def delivering(deployment, cluster, url):
    """A delivery that fails is retried in an hour."""
    duty = webhooks.Webhooks(cluster, webhooks.read_url(url), [*map(webhooks.read_secret, SECRETS)])
    duty.kind = replace(duty.kind, retry_after_s=(3600,) * 1000)
    jobs = runner.JobRunner(jobs_at(deployment.redis_url), cluster, Subscriber(cluster.endpoint, "test"), [duty])
    running = asyncio.create_task(jobs.run())
    try:
        await eventually(lambda: deployment.redis.zcard(cluster.keys.jobs.key("receivers")), "the receiver")
        yield
    finally:
        jobs.stop()
        await running


async def test_events_wait_behind_a_full_queue_and_reach_a_receiver_that_is_back(deployment, cluster, monkeypatch):
    monkeypatch.setattr(limits, "QUEUED_WEBHOOKS", 4)
    monkeypatch.setattr(webhooks, "_EVENTS_PER_READ", 10)
    monkeypatch.setattr(webhooks, "_PROBE_EVERY_S", 0.1)
    monkeypatch.setattr(runner, "_LOOK_EVERY_S", 0.05)
    status = [500]
    with receiver(lambda _: status[0]) as (url, got):

        def tried():
            return {event["data"]["match"] for *_, event in got}

        async with delivering(deployment, cluster, url):
            await post(cluster, range(15))
            await eventually(lambda: len(got) > 11, "retries to be brought forward")
            assert (tried(), len(waiting(deployment))) == (set(range(10)), 5)
            status[0] = 200
            await eventually(lambda: tried() == set(range(15)), "the events that waited")


async def test_beyond_the_limit_the_oldest_events_are_dropped(deployment, cluster, monkeypatch):
    monkeypatch.setattr(limits, "WAITING_WEBHOOKS", 200)
    deployment.redis.zadd(cluster.keys.jobs.key("receivers"), {"receiver": "+inf"})
    await post(cluster, range(1000))
    kept = waiting(deployment)
    # Redis trims by nodes of up to 100 entries.
    assert 200 <= len(kept) <= 300
    assert f'"match":{1000 - len(kept)},' in kept[0]
