"""Talks to Redis, whether it is one server, Sentinel or Cluster. It knows no game.

Features import what they need of these from the package itself:

    router      `RedisRouter` sends commands and scripts to the right master
    scripts     `Script` loads a Lua file, and builds calls to it
    keys        key names, hash slots and partitions
    errors      `Unavailable`, which every failed call raises, and logs that do not flood in an outage
    pubsub      `Subscriber` listens to channels across fail-overs; `ChannelWaiters` lets a task wait on one
    batcher     `PerNodeBatcher` groups work by master, so that a slow node delays only its own partitions

A deployment is set up with these:

    topology    which node is the master of each slot
    durability  what a reply waits for (an fsync, or replicas), and the barrier that waits
    checks      whether a Redis is configured safely

The router is built on these:

    connection  one pipelined connection to one node, which never resends a call that may have run
    stream      one socket, whose replies go to a callback
    discovery   asks Sentinel or Redis Cluster where the masters are
    replicas    how many replicas a write must reach
    urls        parses Redis URLs, and creates redis-py connections from them
"""

from turnkeep.redis.batcher import PerNodeBatcher
from turnkeep.redis.errors import RedisErrorLog, StorageFault, Unavailable
from turnkeep.redis.keys import Keys, Partition, Slot
from turnkeep.redis.pubsub import Subscriber, Subscription
from turnkeep.redis.router import RedisRouter
from turnkeep.redis.scripts import Argument, Call, Script

__all__ = [
    "Argument",
    "Call",
    "Keys",
    "Partition",
    "PerNodeBatcher",
    "RedisErrorLog",
    "RedisRouter",
    "Script",
    "Slot",
    "StorageFault",
    "Subscriber",
    "Subscription",
    "Unavailable",
]
