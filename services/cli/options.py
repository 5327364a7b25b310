"""The flags that several commands share. Each flag is also a TURNKEEP_* variable."""

from pathlib import Path
from typing import Annotated, Any

import typer

from turnkeep.store.keys import MAX_PARTITIONS

DEFAULT_PREFIX = "turnkeep"
DEFAULT_HOST = "127.0.0.1"
DEFAULT_PORT = 8000
DEFAULT_CACHED_MATCHES = 20_000


def flag(name: str, help: str, **settings: Any) -> Any:
    variable = "TURNKEEP_" + name.removeprefix("--").replace("-", "_").upper()
    return typer.Option(name, help=help, envvar=variable, **settings)


def is_on(name: str, text: str) -> bool:
    word = text.strip().lower()
    if word not in ("on", "true", "yes", "1", "off", "false", "no", "0"):
        raise typer.BadParameter(f"{text!r} is neither on nor off", param_hint=name)
    return word in ("on", "true", "yes", "1")


_REDIS_HELP = "A redis://, rediss:// or unix:// URL."

Redis = Annotated[str, flag("--redis", _REDIS_HELP, metavar="URL")]
OptionalRedis = Annotated[str | None, flag("--redis", _REDIS_HELP, metavar="URL")]
Prefix = Annotated[str, flag("--prefix", "What every key begins with.")]
Partitions = Annotated[
    int | None, flag("--partitions", "Fixed when a cluster first starts; 16 if not given.", min=1, max=MAX_PARTITIONS)
]
Host = Annotated[str, flag("--host", "The address to listen on.")]
Port = Annotated[int, flag("--port", "The port to listen on; 0 takes a free one.", min=0, max=65_535)]
GameFiles = Annotated[list[Path] | None, flag("--game", "Also run the game in this file. Repeatable.", metavar="FILE")]
DisabledGames = Annotated[
    list[str] | None, flag("--disable-game", "Do not load this installed game. Repeatable.", metavar="NAME")
]
RateLimits = Annotated[str, flag("--rate-limits", "off lifts rates and quotas, for load tests.", metavar="on|off")]
CachedMatches = Annotated[int, flag("--cached-matches", "How many matches a worker keeps in memory.", min=0)]
GameSettings = Annotated[
    list[str] | None, flag("--set", "A game's setting for new matches. Repeatable.", metavar="GAME.NAME=VALUE")
]
RatedPerDay = Annotated[
    int | None, flag("--rated-per-day", "The most rated results a day between the same players.", min=1)
]
