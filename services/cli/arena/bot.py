"""`turnkeep arena bot`: the search bot as a player on any gateway."""

import asyncio
import contextlib
from typing import Annotated

import typer

from turnkeep.refusals import Refused
from turnkeep_services.cli import serving
from turnkeep_services.cli.bot import take_from_board
from turnkeep_services.cli.failure import Failure, explained
from turnkeep_services.cli.options import DEFAULT_HOST, DEFAULT_PORT, flag


def bot(
    url: Annotated[str, flag("--url", "A gateway.")] = f"http://{DEFAULT_HOST}:{DEFAULT_PORT}",
    challenge: Annotated[bool, flag("--challenge", "Post challenges, in place of accepting them.")] = False,
    matches: Annotated[int, flag("--matches", "How many to play, one after another.", min=1)] = 1,
    clan: Annotated[str | None, flag("--clan", "Its clan. Without it, one is drawn for each match.")] = None,
    token: Annotated[str | None, flag("--token", "Play as this player, and not as a new guest.")] = None,
) -> None:
    """Play the arena against whoever comes."""
    from turnkeep.client import Client, Match
    from turnkeep.client.arena import Arena, Bot, new_box_key

    async def play() -> None:
        async with client:
            me = await client.me() if token else await client.sign_up("Arena bot")
            player = Bot(Arena(client, new_box_key()), clan=clan)

            def is_for_me(match: Match) -> bool:
                return match.view["players"][0] != me.id and match.view["opponent"] in (None, me.id)

            for _ in range(matches):
                match = (
                    await player.challenge()
                    if challenge
                    else await take_from_board(client, "arena", player.accept, is_for_me)
                )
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
