"""The actors that a worker keeps in memory. Redis has all that they have, so any may be dropped."""

from collections import OrderedDict

from turnkeep_services.workers.actor import Actor
from turnkeep_services.workers.pool_actor import PoolActor

AnyActor = Actor | PoolActor


class ActorCache:
    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._actors: OrderedDict[str, AnyActor] = OrderedDict()

    def __len__(self) -> int:
        return len(self._actors)

    def check_out(self, match_id: str, tip: str) -> AnyActor | None:
        """Removes the actor, and returns it if it is at this tip. Only a commit puts it back."""
        actor = self._actors.pop(match_id, None)
        return actor if actor is not None and actor.tip == tip else None

    def check_in(self, actor: AnyActor) -> None:
        if not actor.is_worth_caching:
            return
        self._actors[actor.id] = actor
        if len(self._actors) > self._capacity:
            self._actors.popitem(last=False)
