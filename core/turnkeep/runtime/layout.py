"""Which partitions a deployment has, and how far it has got in growing to more. admin/growth/ does the growing."""

from typing import NamedTuple, Self

from turnkeep.process.failure import Failure
from turnkeep.redis import Keys, Partition, RedisRouter

# Even idle, each costs its master a lease's renewals and heartbeats. If those fall behind, clocks stand still.
PARTITIONS_PER_MASTER = 1024


class Layout(NamedTuple):
    """While it grows, partitions are split in order of their numbers, each into `target // count` children."""

    count_at_first: int
    # Before the growth that is under way, if one is.
    before: int
    target: int
    split: int = 0

    @classmethod
    def from_stored(cls, count: bytes | int, growth: bytes | None) -> Self:
        """From the settings' `partitions` and `growth`. A deployment that has never grown lacks the second."""
        at_first, target, split = map(int, growth.split()) if growth else (int(count), int(count), 0)
        return cls(at_first, int(count), target, split)

    def stored(self) -> tuple[int, str]:
        has_grown = self.target != self.count_at_first
        return self.before, f"{self.count_at_first} {self.target} {self.split}" if has_grown else ""

    @property
    def is_growing(self) -> bool:
        return self.target != self.before

    def has_had(self, count: int) -> bool:
        """Whether `--partitions` may say this, so that no process's flags need to change as the deployment grows."""
        return self.count_at_first <= count <= self.target

    def after_a_split(self) -> Self:
        if self.split + 1 < self.before:
            return self._replace(split=self.split + 1)
        return self._replace(before=self.target, split=0)

    def unsplit(self, keys: Keys) -> list[Partition]:
        """The first is the next to be split."""
        return self._of_count(keys, self.before)[self.split :]

    def children_of(self, keys: Keys, parent: Partition) -> list[Partition]:
        return self.when_grown(keys)[parent.number :: self.before]

    def when_grown(self, keys: Keys) -> list[Partition]:
        return self._of_count(keys, self.target)

    def routes(self, keys: Keys) -> list[Partition]:
        """An actor's partition is at its `partition_number` among these. One that is yet to be split repeats."""
        parents = self._of_count(keys, self.before)
        return [
            child if child.number % self.before < self.split else parents[child.number % self.before]
            for child in self.when_grown(keys)
        ]

    def partitions(self, keys: Keys) -> list[Partition]:
        """Those that serve, by number. While it grows, the numbers have gaps."""
        return [*dict.fromkeys(self.routes(keys))]

    def _of_count(self, keys: Keys, count: int) -> list[Partition]:
        return keys.partitions(count, is_grown=count != self.count_at_first)


def check_masters_suffice(partitions: int, masters: int) -> None:
    if partitions > masters * PARTITIONS_PER_MASTER:
        raise Failure(
            f"A Redis master carries up to {PARTITIONS_PER_MASTER} partitions, and this Redis has {masters}. "
            f"Ask for {masters * PARTITIONS_PER_MASTER} partitions or fewer, or add shards to a Redis Cluster first."
        )


async def read_layout(router: RedisRouter, keys: Keys) -> Layout | None:
    """None if no gateway or worker has started under this prefix."""
    count, growth = await router.call(("HMGET", keys.cluster.key("settings"), "partitions", "growth"))
    return Layout.from_stored(count, growth) if count else None
