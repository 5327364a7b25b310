"""What a load test needs of one game, and the seating of many."""

import asyncio
import contextlib
import itertools
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence

from turnkeep.client import Client, Refused

_SET_UP_AT_ONCE = 20

# Gives a client that is signed in as a new player.
SignUp = Callable[[], Awaitable[Client]]


class Table(ABC):
    """One match, played in a closed loop by a signed-in client for each side."""

    sides = 2
    verdict = "reached their expected ending"

    def __init__(self, title: str) -> None:
        self.title = title
        # From sending each move to its frame on the opponent's socket.
        self.latencies_s: list[float] = []
        self.fault: str | None = None

    @abstractmethod
    async def start(self, sign_up: SignUp) -> None: ...

    @abstractmethod
    async def play_side(self, side: int) -> None: ...

    @abstractmethod
    async def wrong_ending(self, referee: Client) -> str | None:
        """What differs between the expected ending and what the sockets and the store show."""

    async def play(self) -> None:
        try:
            async with asyncio.TaskGroup() as sides:
                for side in range(self.sides):
                    sides.create_task(self.play_side(side))
        except* (Refused, TimeoutError) as errors:
            error = errors.exceptions[0]
            self.fault = " ".join([str(error) or "a move never reached the opponent", *getattr(error, "__notes__", ())])


@contextlib.asynccontextmanager
async def seated(urls: Sequence[str], tables: Sequence[Table]) -> AsyncIterator[None]:
    """Starts each table's match. With several gateways, opponents sit at different ones."""
    clients: list[Client] = []
    turnstile = asyncio.Semaphore(_SET_UP_AT_ONCE)

    async def seat(table: Table, number: int) -> None:
        gateways = itertools.count(number)

        async def sign_up() -> Client:
            first = next(gateways) % len(urls)
            clients.append(client := Client([*urls[first:], *urls[:first]]))
            await client.sign_up("Load test")
            return client

        async with turnstile:
            await table.start(sign_up)

    try:
        async with asyncio.TaskGroup() as tasks:
            for number, table in enumerate(tables):
                tasks.create_task(seat(table, 2 * number))
        yield
    finally:
        await asyncio.gather(*(client.close() for client in clients))
