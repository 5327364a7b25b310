"""When a gateway takes no new matches or players. Those that there are go on."""

from turnkeep.refusals import Refused
from turnkeep.store.cluster import Cluster, not_settled

# The rest is for the matches that are running, so that they can end.
_FULL_FOR_NEWCOMERS = 0.9
_RETRY_MS = 30_000


class Admission:
    def __init__(self, cluster: Cluster) -> None:
        self.memory_ratio = 0.0
        self._cluster = cluster

    def check_room(self) -> None:
        if not self._cluster.partitions:
            raise not_settled()
        if self.memory_ratio > _FULL_FOR_NEWCOMERS:
            detail = "Storage is nearly full, so nothing new is taken. Running matches go on."
            raise Refused("storage_full", detail, retry_after_ms=_RETRY_MS)

    def check_new_match(self) -> None:
        self.check_room()
        if self._cluster.is_closed:
            detail = "An operator has stopped new matches for now. Running matches go on."
            raise Refused("no_new_matches", detail, retry_after_ms=_RETRY_MS)
