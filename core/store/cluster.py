"""One deployment in one Redis: its keys, its partitions, its settings and its clock."""

import time
from collections.abc import Callable

from turnkeep.engine.formats import FORMAT
from turnkeep.store import scripts
from turnkeep.store.checkup import Finding, check_up
from turnkeep.store.durability import Barrier, Durability
from turnkeep.store.endpoint import IN_MEMORY, Endpoint, Unavailable
from turnkeep.store.keys import Keys, Partition, partition_number
from turnkeep.store.link import Link

DEFAULT_PARTITIONS = 16


class Incompatible(Exception):
    """This process cannot work with what it found in Redis. Waiting will not help."""


class Cluster:
    def __init__(
        self,
        endpoint: Endpoint,
        prefix: str,
        wanted_partitions: int | None = None,
        warn: Callable[[str], object] | None = None,
        wanted_durability: Durability | None = None,
    ) -> None:
        self.endpoint = endpoint
        self.keys = Keys(prefix)
        # Empty until `settle` first succeeds: a process may start while Redis is down.
        self.partitions: list[Partition] = []
        # It is kept in Redis, so that no process can be laxer than the others.
        self.durability = wanted_durability or Durability()
        self.is_closed = False
        self._warn = warn
        self._is_checked = endpoint.description == IN_MEMORY
        self._wanted_partitions = wanted_partitions
        self._imposes_durability = wanted_durability is not None
        self._clock_offset_ms = time.time() * 1000 - time.monotonic() * 1000

    def link(self, name: str) -> Link:
        """A link whose replies wait until they are as safe as the cluster's durability asks."""
        return Link(self.endpoint, name, lambda node: Barrier(self.endpoint, node, self.keys, lambda: self.durability))

    def partition_of(self, match_id: str) -> Partition:
        if not self.partitions:
            raise not_settled()
        return self.partitions[partition_number(match_id, len(self.partitions))]

    def now_ms(self) -> int:
        """Redis's time, carried forward from the last `settle`."""
        return int(time.monotonic() * 1000 + self._clock_offset_ms)

    async def settle(self, link: Link) -> None:
        """Agrees with Redis on the settings. It is repeated, since they may change or Redis may have been emptied.

        The link should be a plain one: behind a barrier that cannot pass, it would never hear of a laxer setting.
        """
        if not self._is_checked:
            self._heed(await check_up(link, self.durability))
        settings, wanted = self.keys.cluster.guarded("settings"), len(self.partitions) or self._wanted_partitions
        if self._imposes_durability:
            wanted = wanted or int(await link.call(("HGET", settings[0], "partitions")) or 0) or None
        arguments = FORMAT, wanted or DEFAULT_PARTITIONS, str(self.durability), int(self._imposes_durability)
        stored_format, count, durability, closed, now_ms = await link.call(scripts.SETTLE(settings, *arguments))
        self._clock_offset_ms = now_ms - time.monotonic() * 1000
        if int(stored_format) == 0:
            raise Incompatible("An import here has not finished. Run it again.")
        if int(stored_format) != FORMAT:
            raise Incompatible(f"The data has format {int(stored_format)}, and this Turnkeep reads {FORMAT}.")
        if wanted not in (None, int(count)):
            raise Incompatible(
                f"This cluster was first started with {int(count)} partitions, and cannot change to {wanted}."
            )
        self.durability, self.is_closed = Durability.from_stored(durability), closed is not None
        self._imposes_durability = False
        self.partitions = self.partitions or self.keys.partitions(int(count))

    async def set_closed(self, link: Link, *, is_closed: bool) -> None:
        """A closed cluster takes no new matches."""
        key = self.keys.cluster.key("settings")
        await link.call(("HSET", key, "closed", "closed") if is_closed else ("HDEL", key, "closed"))

    def _heed(self, findings: list[Finding]) -> None:
        for finding in findings:
            if finding.level == "fail":
                raise Incompatible(finding.text)
            if finding.level == "warn" and self._warn:
                self._warn(finding.text)
        self._is_checked = True


def not_settled() -> Unavailable:
    return Unavailable("Redis has not answered since this process started")
