"""A pool of tickets for one game and one set of options, and when each of them chooses a group. It does no I/O.

The ticket that has waited longest chooses first, and grouping.py says whom it takes.

No step scans the whole pool. A ticket gets a turn when it arrives, and again when a window will have widened far
enough or its wait is over. In its turn, older compatible tickets whose windows include it choose first, and then it
chooses. A silent ticket keeps its place, but is not in the index and has no turns.
"""

import itertools
import random
from collections.abc import Iterator
from heapq import heappop, heappush

from msgspec import Struct
from msgspec.structs import replace

from turnkeep import limits
from turnkeep.matchmaking.formats import Ticket
from turnkeep.matchmaking.grouping import Group, Grouping, reaches_ms
from turnkeep.matchmaking.ticket_index import Slots, TicketIndex

# A millisecond or two of work. No turn begins once a round has used these up.
SEARCHES_PER_ROUND = 50
# Each group that is found earns its round more searches, so that a busy pool pairs tickets as fast as it reads them.
_SEARCHES_PER_GROUP = 5
_REWARDED_GROUPS = 24

_NEW, _LOADED, _SECOND = range(3)
# For a ticket that has others within reach, and could not fill a table with them.
_RETRY_MS = 1000
# Of turns and ids that are no longer needed.
_DROPPED_PER_ROUND = 500


class _Turn(Struct, order=True, gc=False):
    # Newcomers go first, and a ticket moves further back after each turn that found no group.
    rank: int
    arrival: int
    ticket: Ticket


class Pool:
    def __init__(self, chance: random.Random) -> None:
        # By the player who made it, so that nobody can meet themselves.
        self.waiting: dict[str, Ticket] = {}
        # By id, when each removed ticket was issued. An entry is kept for as long as the ticket could be sent again.
        self.gone: dict[str, int] = {}
        self._gone_by_age: list[tuple[int, str]] = []
        self._index = TicketIndex()
        self._grouping = Grouping(self._index, chance)
        # Two heaps of turns: those that are due by rank, and the others by time. A turn may outlive its ticket.
        self._due: list[_Turn] = []
        self._later: list[tuple[int, _Turn]] = []
        # A heap of the tickets that avoid someone, by when they stop.
        self._avoiding: list[tuple[int, _Turn]] = []
        self._arrivals = itertools.count()

    @property
    def searches(self) -> int:
        """The work done so far, in queries of the index."""
        return self._grouping.searches

    @property
    def has_urgent_turns(self) -> bool:
        """Whether a ticket's first or second turn is due. Later turns may repeat for ever, so they can wait."""
        return bool(self._due) and self._due[0].rank <= _SECOND

    def next_turn_ms(self, now_ms: int) -> int | None:
        return (
            now_ms if self._due else min((heap[0][0] for heap in (self._later, self._avoiding) if heap), default=None)
        )

    def is_waiting(self, ticket: Ticket) -> bool:
        current = self.waiting.get(ticket.player)
        return current is not None and current.id == ticket.id

    def is_current(self, ticket: Ticket) -> bool:
        """Whether it waits, and has not been replaced by a changed copy."""
        return self.waiting.get(ticket.player) is ticket

    def add(self, ticket: Ticket, *, is_new: bool = True) -> None:
        """It takes the place of its player's last ticket, which must be an earlier copy of it if it still waits."""
        self._drop(ticket.player)
        self.waiting[ticket.player] = ticket
        if not ticket.is_silent:
            self._index.add(ticket, ticket.blocked + ticket.avoided)
            self._grouping.note_arrival(ticket)
            heappush(self._due, turn := _Turn(_NEW if is_new else _LOADED, next(self._arrivals), ticket))
            if ticket.avoided:
                heappush(self._avoiding, (ticket.avoids_until_ms, turn))

    def remove(self, player: str, ticket_id: str, issued_ms: int) -> None:
        """It may be a ticket that has not arrived yet, which is then ignored when it does."""
        self.gone[ticket_id] = issued_ms
        heappush(self._gone_by_age, (issued_ms, ticket_id))
        if (current := self.waiting.get(player)) and current.id == ticket_id:
            self._drop(player)

    def _drop(self, player: str) -> None:
        if (ticket := self.waiting.pop(player, None)) and not ticket.is_silent:
            self._index.remove(ticket)

    def forget_old(self, now_ms: int) -> None:
        """Forgets some of the removed tickets that could no longer enter anyway."""
        for _ in range(_DROPPED_PER_ROUND):
            if not self._gone_by_age or not is_too_old_to_enter(self._gone_by_age[0][0], now_ms):
                break
            self.gone.pop(heappop(self._gone_by_age)[1], None)

    def groups(self, now_ms: int) -> Iterator[Group]:
        """Runs one round's turns. The caller removes a group's tickets before it requests the next."""
        self._stop_avoiding(now_ms)
        for _ in range(SEARCHES_PER_ROUND):
            if not self._later or self._later[0][0] > now_ms:
                break
            heappush(self._due, heappop(self._later)[1])
        until, found = self.searches + SEARCHES_PER_ROUND, 0
        for _ in range(_DROPPED_PER_ROUND):
            if not self._due or self.searches >= until + _SEARCHES_PER_GROUP * min(found, _REWARDED_GROUPS):
                break
            turn = self._due[0]
            if self.is_current(turn.ticket):
                outcome = self._take_turn(turn.ticket, now_ms)
                if isinstance(outcome, Group):
                    # If the group does not include this ticket, the ticket keeps its turn.
                    yield outcome
                    found += 1
                    continue
                if outcome is not None:
                    # A turn keeps its ticket in memory, so none is put off for long.
                    at_ms = min(outcome, now_ms + limits.TICKET_ENTRY_MS)
                    heappush(self._later, (at_ms, replace(turn, rank=max(turn.rank, _LOADED) + 1)))
            heappop(self._due)

    def _stop_avoiding(self, now_ms: int) -> None:
        for _ in range(SEARCHES_PER_ROUND):
            if not self._avoiding or self._avoiding[0][0] > now_ms:
                break
            _, turn = heappop(self._avoiding)
            if self.is_current(turn.ticket):
                self._index.remove(turn.ticket)
                self._index.add(turn.ticket, turn.ticket.blocked)
                heappush(self._due, turn)

    def _take_turn(self, ticket: Ticket, now_ms: int) -> Group | int | None:
        """Returns a group, or the time of the ticket's next turn, or None if only a newcomer can help it."""
        index, grouping = self._index, self._grouping
        compatible, times_ms = index.compatible_with(ticket), list[int]()
        has_bot = ticket.seating is not None and ticket.seating.bot is not None
        could_fill = grouping.could_fill(ticket, compatible)
        if not (could_fill or has_bot):
            return None
        if group := self._let_older_choose(ticket, compatible, now_ms, times_ms):
            return group
        if group := grouping.choose(ticket, compatible, now_ms):
            return group
        if could_fill and compatible:
            times_ms.append(reaches_ms(ticket, index.nearest(ticket.rating, compatible)))
        if ticket.overdue_ms is not None:
            times_ms.append(ticket.overdue_ms)
        return min((at_ms if at_ms > now_ms else now_ms + _RETRY_MS for at_ms in times_ms), default=None)

    def _let_older_choose(self, ticket: Ticket, others: Slots, now_ms: int, times_ms: list[int]) -> Group | None:
        """Adds to `times_ms` the times from which they reach the ticket."""
        index, until = self._index, self.searches + SEARCHES_PER_ROUND // 2
        while others and self.searches < until and (older := index.oldest(others)).issued_ms < ticket.issued_ms:
            times_ms.append(reaches_ms(older, ticket))
            if times_ms[-1] > now_ms:
                # A younger one has a narrower window, so it reaches this ticket sooner only if its rating is nearer.
                others = index.within(ticket.rating, abs(older.rating - ticket.rating) - 1, others)
            elif group := self._grouping.choose(older, index.compatible_with(older), now_ms):
                return group
            else:
                others = index.without(older, others)
        return None


def is_too_old_to_enter(issued_ms: int, now_ms: int) -> bool:
    return now_ms - issued_ms > limits.TICKET_ENTRY_MS
