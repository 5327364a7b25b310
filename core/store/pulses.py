"""What keeps a partition's clocks running, or stops them: pulse.lua."""

from collections.abc import Sequence
from typing import Literal

from turnkeep.store import scripts
from turnkeep.store.endpoint import Unavailable
from turnkeep.store.keys import Partition
from turnkeep.store.link import Link

_GATEWAY_HEARD_WITHIN_MS = 1000


async def announce_gateway(link: Link, partitions: Sequence[Partition]) -> int:
    """Tells each partition that a gateway is up. Returns the longest that any has been without a worker, in ms."""
    replies = await link.call_all([scripts.PULSE(each.script_keys, "gateway") for each in partitions])
    return max(int(worker_silence_ms) for worker_silence_ms, _ in replies)


async def announce_trouble(link: Link, partitions: Sequence[Partition]) -> bool:
    """Tells those that it can reach that this gateway lacks some of Redis. Returns whether all gateways do."""
    replies = await link.try_all([scripts.PULSE(each.script_keys, "impaired") for each in partitions])
    silences_ms = [reply[1] for reply in replies if not isinstance(reply, Unavailable)]
    return bool(silences_ms) and min(silences_ms) > _GATEWAY_HEARD_WITHIN_MS


async def set_clocks(link: Link, partitions: Sequence[Partition], how: Literal["pause", "resume"]) -> None:
    await link.call_all([scripts.PULSE(each.script_keys, how) for each in partitions])
