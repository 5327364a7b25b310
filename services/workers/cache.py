"""The actors that a worker keeps in memory. Redis has all that they have, so any may be dropped."""

from collections import OrderedDict

from turnkeep_services.workers.actor import Actor


class ActorCache:
    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._actors: OrderedDict[str, Actor] = OrderedDict()

    def __len__(self) -> int:
        return len(self._actors)

    def check_out(self, match_id: str, tip: str) -> Actor | None:
        """Removes the actor, and returns it if it is at this tip. Only a commit puts it back."""
        actor = self._actors.pop(match_id, None)
        return actor if actor is not None and actor.tip == tip else None

    def check_in(self, actor: Actor) -> None:
        # One with changes is ahead of Redis: it was loaded and credited, and then not reached in its round.
        if actor.match is None or actor.match.changes:
            return
        self._actors[actor.id] = actor
        if len(self._actors) > self._capacity:
            self._actors.popitem(last=False)
