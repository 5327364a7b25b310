"""Connects a command to Redis, and turns outages and refusals into failures that an operator can read."""

import contextlib
from collections.abc import AsyncIterator

from turnkeep.admin.cluster_stats import read_cluster_stats
from turnkeep.matches.archive import ArchiveUnavailable
from turnkeep.process.failure import Failure
from turnkeep.redis import RedisRouter, Unavailable
from turnkeep.redis.checks import describe_lost_shards
from turnkeep.refusals import Refused
from turnkeep.runtime.deployment import Deployment


@contextlib.asynccontextmanager
async def connected(deployment: Deployment, command: str) -> AsyncIterator[RedisRouter]:
    router = RedisRouter(deployment.topology, f"turnkeep-{command}")
    try:
        yield router
    except Unavailable as error:
        cause = (deployment.topology.is_cluster and await describe_lost_shards(router)) or error.cause
        raise Failure(f"Cannot use the Redis at {deployment.topology.description}: {cause}") from None
    except ArchiveUnavailable as error:
        raise Failure(error.cause) from None
    finally:
        await router.close()


@contextlib.asynccontextmanager
async def connected_to_existing(deployment: Deployment, command: str) -> AsyncIterator[RedisRouter]:
    """Fails, and writes nothing, if no deployment has started under the prefix."""
    async with connected(deployment, command) as router:
        if await read_cluster_stats(router, deployment.keys) is None:
            raise no_cluster(deployment)
        await deployment.refresh_settings(router)
        try:
            yield router
        except (Unavailable, ArchiveUnavailable):
            # `connected` reports their cause, which their detail hides from clients.
            raise
        except Refused as refusal:
            raise Failure(refusal.detail) from None


def no_cluster(deployment: Deployment) -> Failure:
    return Failure(f"This Redis has no cluster under the prefix {deployment.keys.prefix!r}.")
