"""Reads parties, and keeps each player's pointer to the one place that they may have in any party: point.lua.

A party and a player are in different slots, so no script can move a player. Joining takes four steps instead:

    1. the new party holds a place, or refuses
    2. the place that the pointer names is released
    3. the pointer is set to the new place, unless it has changed since it was read
    4. the player takes the new place, unless it has been released

A released place can never be taken. So wherever a request stops, and however requests overlap, a player is a member
only where their pointer says. A pointer may outlast its place, and then means nothing.
"""

import contextlib
from collections.abc import AsyncIterator, Iterable
from typing import NamedTuple

from turnkeep import limits
from turnkeep.engine.stored_types import PARTY
from turnkeep.parties.party import CHAT_ROOM, Party, Release, envelope_for, is_party_id, new_party_id, unknown_party
from turnkeep.redis import Call, RedisRouter, Script
from turnkeep.refusals import invalid_token
from turnkeep.runtime import mailbox
from turnkeep.runtime.deployment import Deployment
from turnkeep.runtime.events import PartyChanged
from turnkeep.runtime.seal import unless_sealed

POINT = Script("parties/point")


class Pointer(NamedTuple):
    party: str
    place: int

    def __str__(self) -> str:
        return f"{self.party} {self.place}"


class Parties:
    def __init__(self, router: RedisRouter, deployment: Deployment) -> None:
        self._router = router
        self._deployment = deployment

    async def find(self, party_id: str) -> Party | None:
        """A party that has ended is found for another hour."""
        if not is_party_id(party_id):
            return None
        head = self._deployment.partition_of(party_id).key(f"match:{party_id}")
        stored = await self._router.call(unless_sealed(("HGET", head, "state")))
        return PARTY.decode_struct(stored, Party) if stored else None

    async def read(self, party_id: str) -> Party:
        if (party := await self.find(party_id)) is None or party.has_ended:
            raise unknown_party(party_id)
        return party

    async def of_player(self, player: str) -> Party | None:
        pointer = await self.pointer(player)
        party = await self.find(pointer.party) if pointer else None
        return party if party and player in party.members else None

    async def id_for(self, player: str, key_digest: str) -> str:
        """The same for a repeated request. It is random, since whoever could derive it would be invited."""
        key, fresh = self._deployment.keys.player(player).key(f"new-party:{key_digest}"), new_party_id()
        earlier = await self._router.call(("SET", key, fresh, "NX", "GET", "PX", limits.PARTY_KEY_KEPT_MS))
        return earlier.decode() if earlier else fresh

    async def pointer(self, player: str) -> Pointer | None:
        if stored := await self._router.call(("GET", self._deployment.keys.player(player).key("party"))):
            party_id, place = stored.decode().split()
            return Pointer(party_id, int(place))
        return None

    async def point(self, player: str, old: Pointer | None, new: Pointer) -> bool:
        """Returns whether the pointer was still `old`, whose place must have been released."""
        outcome = await self._router.call(self._point_call(player, old, new))
        if outcome == b"deleted":
            raise invalid_token()
        return bool(outcome == b"ok")

    async def clear_released(self, changes: Iterable[PartyChanged]) -> None:
        """Deletes the pointers that still name these released places."""
        calls = [
            self._point_call(player, Pointer(change.party, place), None)
            for change in changes
            for player, place in change.released.items()
        ]
        await self._router.call_all(calls)

    @contextlib.asynccontextmanager
    async def erasing(self, player: str) -> AsyncIterator[None]:
        """Takes the player out of their party, while the block deletes their profile. It waits for no worker."""
        if pointer := await self.pointer(player):
            await self.queue_release(player, pointer)
        yield
        # They may have joined another meanwhile. Without a profile they cannot do so again.
        if pointer := await self.pointer(player):
            await self.queue_release(player, pointer)
            await self._router.call(self._point_call(player, pointer, None))

    async def queue_release(self, player: str, place: Pointer) -> None:
        envelope = envelope_for(place.party, player, Release(place.place))
        for _, refusal in await mailbox.submit(self._router, {self._deployment.partition_of(place.party): [envelope]}):
            if refusal.code != "unknown_party":
                raise refusal

    def chat_key(self, party_id: str) -> str:
        return self._deployment.keys.chat(party_id).key(CHAT_ROOM)

    def _point_call(self, player: str, old: Pointer | None, new: Pointer | None) -> Call:
        slot = self._deployment.keys.player(player)
        return POINT((*slot.guarded("party"), slot.key("profile")), str(old or ""), str(new or ""))
