"""A socket's session key: its commands go through the key's lock, one at a time."""

import asyncio
from collections.abc import Callable

from turnkeep.refusals import invalid_token
from turnkeep.store.messages import Mail, Outcome
from turnkeep.store.players import Player
from turnkeep_services.gateway.dispatcher import OnOutcome
from turnkeep_services.gateway.gateway import Gateway
from turnkeep_services.gateway.problems import as_refusal


class KeyHolder:
    def __init__(self, gateway: Gateway, player: Player, on_bound: Callable[[str], None]) -> None:
        self.match: str | None = None
        self._gateway = gateway
        self._player = player
        self._on_bound = on_bound
        self._in_turn = asyncio.Lock()
        self._sending: set[asyncio.Task[None]] = set()

    async def find_match(self) -> None:
        lock = await self._gateway.session_keys.lock(self._player.id, self._player.key or "")
        if lock is None:
            raise invalid_token()
        self.match = lock.match

    def send(self, match_id: str, mail: Mail, params: bytes, on_outcome: OnOutcome) -> None:
        task = asyncio.create_task(self._send(match_id, mail, params, on_outcome))
        self._sending.add(task)
        task.add_done_callback(self._sending.remove)

    async def _send(self, match_id: str, mail: Mail, params: bytes, on_outcome: OnOutcome) -> None:
        outcome: Outcome
        async with self._in_turn:
            try:
                outcome = await self._gateway.envoy.ask(self._player, match_id, mail, params)
            except Exception as error:
                outcome = as_refusal(error)
        on_outcome(outcome)
        if isinstance(outcome, int):
            self._on_bound(match_id)
