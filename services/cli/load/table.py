"""What a load test needs of one game, and the seating of many."""

import asyncio
import contextlib
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Sequence

from turnkeep.client import Client, Refused

_SET_UP_AT_ONCE = 20


class Table(ABC):
    """One match, played in a closed loop by two signed-in clients."""

    def __init__(self, title: str) -> None:
        self.title = title
        # From sending each move to its frame on the opponent's socket.
        self.latencies_s: list[float] = []
        self.fault: str | None = None

    @abstractmethod
    async def start(self, first: Client, second: Client) -> None: ...

    @abstractmethod
    async def play_side(self, side: int) -> None: ...

    @abstractmethod
    async def wrong_ending(self, referee: Client) -> str | None:
        """What differs between the expected ending and what the sockets and the store show."""

    async def play(self) -> None:
        try:
            async with asyncio.TaskGroup() as sides:
                for side in (0, 1):
                    sides.create_task(self.play_side(side))
        except* (Refused, TimeoutError) as errors:
            self.fault = str(errors.exceptions[0]) or "a move never reached the opponent"


@contextlib.asynccontextmanager
async def seated(urls: Sequence[str], tables: Sequence[Table]) -> AsyncIterator[None]:
    """Starts each table's match. With several gateways, opponents sit at different ones."""
    clients = [Client([*urls[n % len(urls) :], *urls[: n % len(urls)]]) for n in range(2 * len(tables))]
    turnstile = asyncio.Semaphore(_SET_UP_AT_ONCE)

    async def seat(table: Table, first: Client, second: Client) -> None:
        async with turnstile:
            await first.sign_up("Load test")
            await second.sign_up("Load test")
            await table.start(first, second)

    try:
        async with asyncio.TaskGroup() as tasks:
            for table, first, second in zip(tables, clients[::2], clients[1::2], strict=True):
                tasks.create_task(seat(table, first, second))
        yield
    finally:
        await asyncio.gather(*(client.close() for client in clients))
