"""Finds the games that a server runs: installed ones by entry point, and files given with --game."""

import importlib.util
import sys
import traceback
from collections.abc import Collection, Sequence
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from turnkeep.engine.catalog import Catalog
from turnkeep.game import Game
from turnkeep.refusals import describe_faults
from turnkeep_services.cli.failure import Failure

ENTRY_POINTS = "turnkeep.games"


def load_catalog(files: Sequence[Path], disabled: Collection[str], settings: Sequence[str] = ()) -> Catalog:
    installed = entry_points(group=ENTRY_POINTS)
    if unknown := set(disabled) - installed.names:
        raise Failure(
            f"--disable-game: {min(unknown)!r} is not installed. These are: {', '.join(sorted(installed.names))}."
        )
    games = [entry.load() for entry in installed if entry.name not in disabled]
    for number, path in enumerate(dict.fromkeys(path.resolve() for path in files)):
        games += _games_in(path, f"turnkeep_game_{number}")
    catalog = Catalog(games)
    for setting in settings:
        _set(catalog, setting)
    return catalog


def _set(catalog: Catalog, setting: str) -> None:
    path, _, value = setting.partition("=")
    game, _, name = path.strip().partition(".")
    known = sorted({f"{each.name}.{field}" for each in catalog for field in each.settings.model_fields})
    if path.strip() not in known:
        raise Failure(f"--set: there is no setting {path!r}. These exist: {', '.join(known) or 'none'}.")
    catalog.settings.setdefault(game, {})[name] = value.strip()
    try:
        for each in catalog:
            catalog.settings_of(each)
    except ValidationError as error:
        raise Failure(f"--set: {game}.{describe_faults(error)}.") from None


def _games_in(path: Path, module_name: str) -> list[Game[Any]]:
    spec = importlib.util.spec_from_file_location(module_name, path)
    if not path.is_file() or spec is None or spec.loader is None:
        raise Failure(f"--game: {path} is not a Python file.")
    # Dataclasses look their module up by name to resolve their annotations.
    module = sys.modules[module_name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except Exception as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
        place = f"{path}:{lines[-1]}" if lines else path
        raise Failure(f"{place}: {type(error).__name__}: {error}") from error
    games = [value for value in vars(module).values() if isinstance(value, Game)]
    if not games:
        raise Failure(f"{path} defines no game. It needs a line such as: game = Game('name', state=..., seats=2)")
    return games
