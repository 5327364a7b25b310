"""`turnkeep arena bot`: the search bot as a player on any gateway."""

import asyncio
import contextlib
from typing import TYPE_CHECKING, Annotated

import typer

from turnkeep.refusals import Refused
from turnkeep_services.cli import serving
from turnkeep_services.cli.failure import Failure, explained
from turnkeep_services.cli.options import DEFAULT_HOST, DEFAULT_PORT, flag

if TYPE_CHECKING:
    from turnkeep.client import Client, Match
    from turnkeep.client.arena import Bot


def bot(
    url: Annotated[str, flag("--url", "A gateway.")] = f"http://{DEFAULT_HOST}:{DEFAULT_PORT}",
    challenge: Annotated[bool, flag("--challenge", "Post challenges, in place of accepting them.")] = False,
    matches: Annotated[int, flag("--matches", "How many to play, one after another.", min=1)] = 1,
    clan: Annotated[str | None, flag("--clan", "Its clan. Without it, one is drawn for each match.")] = None,
    token: Annotated[str | None, flag("--token", "Play as this player, and not as a new guest.")] = None,
) -> None:
    """Play the arena against whoever comes."""
    from turnkeep.client import Client
    from turnkeep.client.arena import Arena, Bot, new_box_key

    async def play() -> None:
        async with client:
            me = await client.me() if token else await client.sign_up("Arena bot")
            player = Bot(Arena(client, new_box_key()), clan=clan)
            for _ in range(matches):
                match = await player.challenge() if challenge else await _accept_one(client, player, me.id)
                typer.echo(f"Playing {match.id}")
                try:
                    view = (await player.play_out(match.id)).view
                except asyncio.CancelledError:
                    # Its box key ends with this process, so nobody could finish the match.
                    with contextlib.suppress(Refused):
                        await client.command(match.id, "resign")
                    raise
                typer.echo(f"Result: {view['result']} ({view['reason']})")

    with explained():
        try:
            client = Client(url, token=token)
        except ValueError as error:
            raise Failure(f"--url: {error}") from None
        serving.run(play())


async def _accept_one(client: "Client", player: "Bot", me: str) -> "Match":
    board = await client.follow(board="arena")
    try:
        while True:
            for match in await client.challenges("arena"):
                if match.view["players"][0] != me and match.view["opponent"] in (None, me):
                    try:
                        await player.accept(match)
                    except Refused as refusal:
                        if refusal.code not in ("match_full", "match_ended", "expired", "unknown_match"):
                            raise
                    else:
                        return match
            await anext(board)
    finally:
        board.close()
