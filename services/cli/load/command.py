"""The flags of `turnkeep load`."""

import contextlib
import itertools
import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from turnkeep_services.cli import serving
from turnkeep_services.cli.failure import Failure, explained
from turnkeep_services.cli.options import flag

if TYPE_CHECKING:
    from turnkeep_services.cli.load.table import Table

_DEFAULT_GAMES = 20


def load(
    game: Annotated[str, flag("--game", "chess or arena.")] = "chess",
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
    timeout_s: Annotated[float, flag("--timeout-s", "Games that take longer have failed.", min=0)] = 600,
    as_json: Annotated[bool, flag("--json", "Print one JSON object.")] = False,
) -> None:
    """Play many games at once, check how each ends, and report speed and latency."""
    from turnkeep.client.addresses import gateway_urls
    from turnkeep_services.cli.load.run import as_text, measure
    from turnkeep_services.cli.local_cluster import local_cluster

    with explained():
        try:
            urls = gateway_urls(url) if url else []
        except ValueError as error:
            raise Failure(f"--url: {error}") from None
        tables = _tables(game.strip().lower(), games, pgn, plies, seed)
        with contextlib.nullcontext() if urls else local_cluster() as own:
            report = serving.run(measure([own.url] if own else urls, tables, own, timeout_s))
    typer.echo(json.dumps(report) if as_json else as_text(report))
    if not report["ok"]:
        raise typer.Exit(1)


def _tables(game: str, count: int | None, pgn: Path | None, plies: int, seed: int) -> "Sequence[Table]":
    if game == "chess":
        from turnkeep_services.cli.load.chess_table import ChessTable
        from turnkeep_services.cli.load.pgn_file import read_scripts
        from turnkeep_services.cli.load.scripts import random_scripts

        scripts = read_scripts(pgn) if pgn else random_scripts(count or _DEFAULT_GAMES, plies, seed)
        return [ChessTable(script) for script in itertools.islice(itertools.cycle(scripts), count or len(scripts))]
    if pgn:
        raise Failure("--pgn is for chess.")
    if game == "arena":
        from turnkeep_services.cli.load.arena_table import ArenaTable

        return [ArenaTable(number, seed) for number in range(1, (count or _DEFAULT_GAMES) + 1)]
    raise Failure(f"--game: {game!r} is neither chess nor arena.")
