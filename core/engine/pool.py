"""A pool of tickets for one game and one set of options, and who in it is paired with whom. It does no I/O.

The ticket that has waited longest chooses first. It takes the nearest ratings within its window, which widens
without end, so nobody waits for ever while there is anyone else to play.
"""

import hashlib
from bisect import bisect_left, insort
from collections.abc import Iterator

from msgspec import Struct

from turnkeep import limits
from turnkeep.ratings import HIGHEST

WINDOW = 50
WIDER_EACH_S = 10

_PREFIX = "pool-"
# It bounds a pass over a pool whose tickets' ranges rule one another out.
_NEIGHBOURS = 200


class Ticket(Struct, frozen=True):
    id: str
    player: str
    issued_ms: int
    game: str
    version: int
    seats: int
    # As JSON. Where some are personal, a match begins as the oldest ticket's challenge to the other.
    options: str
    is_personal: bool
    rating: int
    lowest: int = 0
    highest: int = HIGHEST

    def suits(self, other: "Ticket") -> bool:
        return self.lowest <= other.rating <= self.highest and other.lowest <= self.rating <= other.highest


def pool_id(game: str, seats: int, shared_options: bytes) -> str:
    return _PREFIX + hashlib.sha256(f"{game} {seats} ".encode() + shared_options).hexdigest()[:16]


def is_pool(actor_id: str) -> bool:
    return actor_id.startswith(_PREFIX)


class Pool:
    def __init__(self) -> None:
        # By player, so that nobody can meet themselves, and oldest first.
        self.waiting: dict[str, Ticket] = {}
        # When each ticket that has left was issued. It is kept for as long as it could be sent again.
        self.gone: dict[str, int] = {}
        self._by_rating: list[tuple[int, int, str]] = []

    def knows(self, ticket: Ticket) -> bool:
        held = self.waiting.get(ticket.player)
        return ticket.id in self.gone or (held is not None and held.id == ticket.id)

    def add(self, ticket: Ticket) -> None:
        self.waiting[ticket.player] = ticket
        insort(self._by_rating, _place(ticket))

    def remove(self, player: str, ticket_id: str, issued_ms: int) -> None:
        """Also one that has not come yet, which then never can."""
        self.gone[ticket_id] = issued_ms
        if (held := self.waiting.get(player)) and held.id == ticket_id:
            del self.waiting[player]
            del self._by_rating[bisect_left(self._by_rating, _place(held))]

    def forget_old(self, now_ms: int) -> None:
        self.gone = {each: at_ms for each, at_ms in self.gone.items() if not is_too_old_to_enter(at_ms, now_ms)}

    def groups(self, now_ms: int) -> Iterator[list[Ticket]]:
        """Each begins with its oldest ticket. The caller removes a group before it asks for the next."""
        for seeker in list(self.waiting.values()):
            if seeker.player in self.waiting and len(self.waiting) >= seeker.seats:
                group = [seeker]
                for other in self._nearest(seeker, WINDOW + WIDER_EACH_S * max(0, now_ms - seeker.issued_ms) // 1000):
                    if len(group) == seeker.seats:
                        break
                    if all(map(other.suits, group)):
                        group.append(other)
                if len(group) == seeker.seats:
                    yield group

    def _nearest(self, seeker: Ticket, window: int) -> Iterator[Ticket]:
        places, rating = self._by_rating, seeker.rating
        here = bisect_left(places, _place(seeker))
        below, above = here - 1, here + 1
        for _ in range(_NEIGHBOURS):
            down = rating - places[below][0] if below >= 0 else window + 1
            up = places[above][0] - rating if above < len(places) else window + 1
            if min(down, up) > window:
                return
            if down <= up:
                yield self.waiting[places[below][2]]
                below -= 1
            else:
                yield self.waiting[places[above][2]]
                above += 1


def is_too_old_to_enter(issued_ms: int, now_ms: int) -> bool:
    return now_ms - issued_ms > limits.TICKET_ENTRY_MS


def _place(ticket: Ticket) -> tuple[int, int, str]:
    return ticket.rating, ticket.issued_ms, ticket.player
