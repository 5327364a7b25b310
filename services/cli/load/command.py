"""The flags of `turnkeep load`."""

import contextlib
import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from turnkeep_services.cli import serving
from turnkeep_services.cli.failure import Failure, explained
from turnkeep_services.cli.inspection import show
from turnkeep_services.cli.options import Json, flag

if TYPE_CHECKING:
    from turnkeep_services.cli.load.table import Table
    from turnkeep_services.cli.local_cluster import LocalCluster

_DEFAULT_GAMES = 20
_SCRIPTED = ("chess", "arena")


def load(
    game: Annotated[str, flag("--game", "A game's name, or its file.", metavar="NAME|FILE")] = "chess",
    url: Annotated[
        list[str] | None, flag("--url", "A gateway. Repeatable. Without it, a cluster is started for the run.")
    ] = None,
    games: Annotated[
        int | None, flag("--games", f"Games at once: {_DEFAULT_GAMES}, or those of --pgn.", min=1, max=100_000)
    ] = None,
    pgn: Annotated[
        Path | None, flag("--pgn", "Play this file's games in place of random ones.", metavar="FILE")
    ] = None,
    plies: Annotated[int, flag("--plies", "The longest that a random game is.", min=1, max=10_000)] = 80,
    seed: Annotated[int, flag("--seed", "Chooses the random games.")] = 1,
    options: Annotated[str | None, flag("--options", "The matches' options.", metavar="JSON|FILE")] = None,
    setup: Annotated[str | None, flag("--setup", "The matches' secret set-up.", metavar="JSON|FILE")] = None,
    server_key: Annotated[
        str | None, flag("--server-key", "That of --url, to create matches and read their logs.", metavar="KEY")
    ] = None,
    timeout_s: Annotated[float, flag("--timeout-s", "Games that take longer have failed.", min=0)] = 600,
    as_json: Json = False,
) -> None:
    """Play many games at once, check how each ends, and report speed and latency."""
    from turnkeep.client.addresses import gateway_urls
    from turnkeep_services.cli.load.arguments import game_and_files, json_object
    from turnkeep_services.cli.load.random_table import RandomTable
    from turnkeep_services.cli.load.run import as_text, measure
    from turnkeep_services.cli.load.seating import seating_for
    from turnkeep_services.cli.local_cluster import local_cluster

    async def play(urls: Sequence[str], key: str | None, own: "LocalCluster | None") -> dict[str, Any]:
        if scripted:
            return await measure(urls, scripted, own, timeout_s)
        async with seating_for(urls, name, match_options, secret_setup, key) as seating:
            tables = [RandomTable(seating, number, plies, seed) for number in range(games or _DEFAULT_GAMES)]
            return await measure(urls, tables, own, timeout_s)

    with explained():
        try:
            urls = gateway_urls(url) if url else []
        except ValueError as error:
            raise Failure(f"--url: {error}") from None
        name, files = game_and_files(game, is_served=bool(urls))
        match_options, secret_setup = json_object("--options", options), json_object("--setup", setup)
        if name in _SCRIPTED and (match_options or secret_setup):
            raise Failure(f"{name} is played from scripts, which bring their own --options and --setup.")
        if pgn and name != "chess":
            raise Failure("--pgn is for chess.")
        scripted = _scripted_tables(name, games, pgn, plies, seed) if name in _SCRIPTED else []
        with contextlib.nullcontext() if urls else local_cluster(files) as own:
            report = serving.run(play([own.url], own.server_key, own) if own else play(urls, server_key, None))
    show(report, as_text(report, (scripted[0] if scripted else RandomTable).verdict), as_json=as_json)


def _scripted_tables(game: str, count: int | None, pgn: Path | None, plies: int, seed: int) -> "Sequence[Table]":
    if game == "chess":
        from turnkeep_services.cli.load.chess_table import ChessTable
        from turnkeep_services.cli.load.pgn_file import read_scripts
        from turnkeep_services.cli.load.scripts import random_scripts

        scripts = read_scripts(pgn) if pgn else random_scripts(count or _DEFAULT_GAMES, plies, seed)
        return [ChessTable(script) for script in itertools.islice(itertools.cycle(scripts), count or len(scripts))]
    from turnkeep_services.cli.load.arena_table import ArenaTable

    return [ArenaTable(number, seed) for number in range(1, (count or _DEFAULT_GAMES) + 1)]
