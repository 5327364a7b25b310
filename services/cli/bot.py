"""`turnkeep bot`: a random player for any game that lists its legal commands."""

import itertools
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Annotated, Any

import typer

from turnkeep import limits
from turnkeep.refusals import Refused
from turnkeep_services.cli import serving
from turnkeep_services.cli.failure import Failure, explained
from turnkeep_services.cli.options import DEFAULT_HOST, DEFAULT_PORT, flag

if TYPE_CHECKING:
    from turnkeep.client import Client, Match

_NOT_FOR_US = ("match_full", "match_ended", "expired", "unknown_match", "reserved", "already_seated")


def bot(
    game: Annotated[str | None, flag("--game", "Join this game's open matches.", metavar="NAME")] = None,
    url: Annotated[str, flag("--url", "A gateway.")] = f"http://{DEFAULT_HOST}:{DEFAULT_PORT}",
    match: Annotated[str | None, flag("--match", "Play this one match.", metavar="ID")] = None,
    matches: Annotated[int, flag("--matches", "How many to play, one after another.", min=1)] = 1,
    token: Annotated[str | None, flag("--token", "Play as this player, and not as a new guest.")] = None,
) -> None:
    """Join open matches of a game and play them at random."""
    from turnkeep.client import Client
    from turnkeep.client.random_bot import play_randomly

    async def play() -> None:
        async with client:
            me = await client.me() if token else await client.sign_up("Random bot")
            for _ in range(matches):
                joined = await (_sit_at(client, match, game, me.id) if match else _sit_anywhere(client, game or ""))
                typer.echo(f"Playing {joined.id}")
                ending = await play_randomly(client, joined.id)
                places = dict(zip(ending.seats, ending.places or (), strict=False))
                typer.echo(f"Result: place {places[me]} of {len(ending.seats)}" if places else "Result: aborted")

    with explained():
        if not game and not match:
            raise Failure("Say what to play, with --game NAME or --match ID.")
        if match and matches > 1:
            raise Failure("--match is one match, so it does not go with --matches.")
        try:
            client = Client(url, token=token)
        except ValueError as error:
            raise Failure(f"--url: {error}") from None
        serving.run(play())


async def describe_playable(client: "Client", game: str) -> dict[str, Any]:
    """The game's description, provided that it can be played at random."""
    description = await client.describe_game(game)
    if "legal" not in description["queries"]:
        raise Failure(f"{game} does not list its legal commands, so it cannot be played at random. Add @game.legal.")
    return description


async def take_from_board(
    client: "Client",
    game: str,
    take_seat: Callable[["Match"], Awaitable[object]],
    suits: Callable[["Match"], bool] = lambda _: True,
) -> "Match":
    """Takes a seat in the newest open match that will have this player, and waits for one if there is none."""
    board = await client.follow(board=game)
    try:
        while True:
            for offset in itertools.count(0, limits.PAGE_ITEMS):
                page = await client.challenges(game, offset=offset, limit=limits.PAGE_ITEMS)
                for match in filter(suits, page):
                    try:
                        await take_seat(match)
                    except Refused as refusal:
                        if refusal.code not in _NOT_FOR_US:
                            raise
                    else:
                        return match
                if len(page) < limits.PAGE_ITEMS:
                    break
            await anext(board)
    finally:
        board.close()


async def _sit_anywhere(client: "Client", game: str) -> "Match":
    description = await describe_playable(client, game)
    if "join" not in description["commands"] or not description["clients_create"]:
        raise Failure(f"{game} has no open matches to join. Seat a player, and give its --token and the --match.")
    typer.echo(f"Waiting for an open match of {game}")
    return await take_from_board(client, game, lambda match: client.command(match.id, "join"))


async def _sit_at(client: "Client", match_id: str, game: str | None, me: str) -> "Match":
    try:
        match = await client.get_match(match_id)
    except Refused as refusal:
        if refusal.code != "unknown_match":
            raise
        # A private match can be read only from a seat.
        await client.command(match_id, "join")
        match = await client.get_match(match_id)
    if game and game != match.game:
        raise Failure(f"{match_id} is a match of {match.game}, not of {game}.")
    await describe_playable(client, match.game)
    if not any(player and player.id == me for player in match.seats):
        await client.command(match_id, "join")
    return match
