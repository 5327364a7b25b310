"""One deployment in one Redis: its keys, its partitions and its clock."""

import time
from collections.abc import Callable

from turnkeep.engine.formats import FORMAT
from turnkeep.store import scripts
from turnkeep.store.checkup import Finding, check_up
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
    ) -> None:
        self.endpoint = endpoint
        self.keys = Keys(prefix)
        # Empty until `settle` first succeeds: a process may start while Redis is down.
        self.partitions: list[Partition] = []
        self._warn = warn
        self._is_checked = endpoint.description == IN_MEMORY
        self._wanted_partitions = wanted_partitions
        self._clock_offset_ms = time.time() * 1000 - time.monotonic() * 1000

    def partition_of(self, match_id: str) -> Partition:
        if not self.partitions:
            raise Unavailable("Redis has not answered since this process started")
        return self.partitions[partition_number(match_id, len(self.partitions))]

    def now_ms(self) -> int:
        """Redis's time, carried forward from the last `settle`."""
        return int(time.monotonic() * 1000 + self._clock_offset_ms)

    async def settle(self, link: Link) -> None:
        """Agrees with Redis on format and partitions. It is repeated, since Redis may have been emptied."""
        if not self._is_checked:
            self._heed(await check_up(link))
        wanted = len(self.partitions) or self._wanted_partitions
        call = scripts.SETTLE(self.keys.cluster.guarded("settings"), FORMAT, wanted or DEFAULT_PARTITIONS)
        stored_format, count, now_ms = await link.call(call)
        self._clock_offset_ms = now_ms - time.monotonic() * 1000
        if int(stored_format) != FORMAT:
            raise Incompatible(f"The data has format {int(stored_format)}, and this Turnkeep reads {FORMAT}.")
        if wanted not in (None, int(count)):
            raise Incompatible(
                f"This cluster was first started with {int(count)} partitions, and cannot change to {wanted}."
            )
        self.partitions = self.partitions or self.keys.partitions(int(count))

    def _heed(self, findings: list[Finding]) -> None:
        for finding in findings:
            if finding.level == "fail":
                raise Incompatible(finding.text)
            if finding.level == "warn" and self._warn:
                self._warn(finding.text)
        self._is_checked = True
