"""How a load test gets a match of any game with every seat taken."""

import contextlib
import re
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from typing import Any

from turnkeep.client import Client, Refused
from turnkeep_services.cli.bot import describe_playable
from turnkeep_services.cli.failure import Failure
from turnkeep_services.cli.load.back_end import BackEnd
from turnkeep_services.cli.load.table import SignUp


@dataclass(frozen=True)
class Seating:
    description: dict[str, Any]
    options: dict[str, Any]
    setup: dict[str, Any]
    back_end: BackEnd | None

    async def fill_match(self, sign_up: SignUp) -> tuple[str, list[Client]]:
        """A match's id, and its players' clients in the order of their seats."""
        game = self.description["name"]
        needs_server = self.setup or not self.description["clients_create"]
        can_join = "join" in self.description["commands"]
        if self.back_end and (needs_server or not can_join):
            return await self._as_server(self.back_end, sign_up)
        if needs_server:
            raise Failure(f"Only a server can create these matches of {game}. Give its --server-key.")
        clients = [await sign_up()]
        match = await clients[0].create_match(game, self.options)
        for _ in range(match.seats.count(None)):
            if not can_join:
                raise Failure(f"{game} has no command join, so a server must seat its players. Give its --server-key.")
            clients.append(await sign_up())
            await clients[-1].command(match.id, "join")
        return match.id, clients

    async def _as_server(self, back_end: BackEnd, sign_up: SignUp) -> tuple[str, list[Client]]:
        async def create() -> str:
            players = [(await client.me()).id for client in clients]
            return await back_end.create_match(self.description["name"], players, self.options, self.setup)

        clients = [await sign_up()]
        try:
            return await create(), clients
        except Refused as refusal:
            # Only the game knows how many seats these options make.
            needed = re.search(r"needs (\d+) players", refusal.detail)
            if refusal.code != "wrong_player_count" or needed is None:
                raise
        clients += [await sign_up() for _ in range(int(needed[1]) - 1)]
        return await create(), clients


@contextlib.asynccontextmanager
async def seating_for(
    urls: Sequence[str], game: str, options: dict[str, Any], setup: dict[str, Any], server_key: str | None
) -> AsyncIterator[Seating]:
    async with Client(urls) as client:
        description = await describe_playable(client, game)
    back_end = BackEnd(urls, server_key) if server_key else None
    try:
        if back_end:
            await back_end.check_key()
        yield Seating(description, options, setup, back_end)
    finally:
        if back_end:
            await back_end.close()
