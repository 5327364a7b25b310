"""A seek: a ticket that lives as long as its request. The game itself comes on the event stream."""

import asyncio
import contextlib

from turnkeep import limits
from turnkeep.refusals import Refused
from turnkeep_services.gateway.routes.common import Visit
from turnkeep_services.lichess.hub import Hub
from turnkeep_services.lichess.stream import Stream

_CANCEL_WAIT_IN_A_STOP_S = 1


class SeekStream(Stream):
    def __init__(self, hub: Hub, visit: Visit, ticket_id: str) -> None:
        super().__init__(hub, visit, None, [])
        self._ticket_id = ticket_id

    async def attend(self) -> None:
        held = await self.gateway.matchmaking.wait(self.player, self._ticket_id, limits.TICKET_WAIT_MS / 1000)
        if held.status != "waiting":
            self.close()

    async def release(self) -> None:
        # A ticket that cannot be cancelled now expires by itself, but may be paired first.
        wait_s = _CANCEL_WAIT_IN_A_STOP_S if self.gateway.doorbells.is_closing else None
        with contextlib.suppress(Refused, TimeoutError):
            async with asyncio.timeout(wait_s):
                await self.gateway.matchmaking.cancel(self.player, self._ticket_id)
