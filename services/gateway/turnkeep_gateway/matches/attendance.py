"""Reports when a seated player opens a socket on their match or closes their last one, in games with `Departures`.

Only changes are reported, so a socket that stays open costs nothing, and a gateway that dies makes nobody away. A
player may have another socket at another gateway, so each departure asks the match's other gateways to report again.
"""

import asyncio
import itertools
from collections import defaultdict
from collections.abc import Callable

from turnkeep import limits
from turnkeep.redis import Partition, RedisErrorLog, RedisRouter, Script, StorageFault, Unavailable
from turnkeep.runtime.deployment import Deployment

# Published on a match's feed channel.
ROLL_CALL = b"roll call"

_DEPARTURES = Script("redis/clock", "runtime/partition", "runtime/seal", "runtime/departures")
_SEATS_PER_CALL = 200
_RETRY_S = 0.2


class Attendance:
    def __init__(self, router: RedisRouter, deployment: Deployment, is_stopping: Callable[[], bool]) -> None:
        self._router = router
        self._deployment = deployment
        self._is_stopping = is_stopping
        # By match and socket: the seated player.
        self._players: dict[str, dict[object, str]] = {}
        # Pairs of a match and a player.
        self._unreported: set[tuple[str, str]] = set()
        self._has_work = asyncio.Event()

    def arrive(self, match_id: str, socket: object, player: str) -> None:
        if self._players.get(match_id, {}).get(socket) != player:
            self.leave(match_id, socket)
        self._players.setdefault(match_id, {})[socket] = player
        self._report_soon(match_id, player)

    def leave(self, match_id: str, socket: object) -> None:
        if player := self._players.get(match_id, {}).pop(socket, None):
            if not self._players[match_id]:
                del self._players[match_id]
            # A gateway that is stopping closes its sockets itself.
            if not self._is_stopping():
                self._report_soon(match_id, player)

    def answer_roll_call(self, match_id: str) -> None:
        for player in self._players.get(match_id, {}).values():
            self._report_soon(match_id, player)

    def _report_soon(self, match_id: str, player: str) -> None:
        self._unreported.add((match_id, player))
        self._has_work.set()

    async def run(self) -> None:
        errors = RedisErrorLog("reporting departures")
        while await self._has_work.wait():
            seats = list(itertools.islice(self._unreported, _SEATS_PER_CALL))
            self._unreported.difference_update(seats)
            if failure := await self._report(seats):
                errors.failed(failure)
                await asyncio.sleep(_RETRY_S)
            else:
                errors.succeeded()
            if not self._unreported:
                self._has_work.clear()

    async def _report(self, seats: list[tuple[str, str]]) -> Unavailable | None:
        """Says where each player is now, so a retry never reports what is outdated."""
        seats_in: defaultdict[Partition, list[tuple[str, str]]] = defaultdict(list)
        arguments: defaultdict[Partition, list[str | bytes]] = defaultdict(list)
        for match_id, player in seats:
            is_here = player in self._players.get(match_id, {}).values()
            if is_here or not self._is_stopping():
                partition = self._deployment.partition_of(match_id)
                seats_in[partition].append((match_id, player))
                arguments[partition] += (
                    match_id,
                    player,
                    partition.feed_channel(match_id),
                    "here" if is_here else "left",
                )
        replies = await self._router.try_all(
            [_DEPARTURES(each.script_keys, limits.AWAY_AFTER_MS, ROLL_CALL, *arguments[each]) for each in seats_in]
        )
        failure = None
        for batch, reply in zip(seats_in.values(), replies, strict=True):
            if isinstance(reply, Unavailable) and not isinstance(reply, StorageFault):
                self._unreported.update(batch)
                failure = reply
        return failure
