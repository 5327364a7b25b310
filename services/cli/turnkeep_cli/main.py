"""The list of commands.

Every start imports all of these modules, so each imports what is slow (FastAPI, RQ, the client) inside its functions.
"""

from collections.abc import Callable
from importlib.metadata import version
from typing import Annotated

import typer

from turnkeep_cli.arena.balance import balance
from turnkeep_cli.arena.bot import bot as arena_bot
from turnkeep_cli.bot import bot
from turnkeep_cli.chaos import chaos
from turnkeep_cli.client_types import types
from turnkeep_cli.conformance import conformance
from turnkeep_cli.controls import abort, close, open_, pause, resume, retry
from turnkeep_cli.doctor import doctor
from turnkeep_cli.grow import grow
from turnkeep_cli.inspect_match import inspect
from turnkeep_cli.load.command import load
from turnkeep_cli.migrate import migrate
from turnkeep_cli.moderation import ban, bans, delete_line, mute, reports, resolve, unban, unmute
from turnkeep_cli.new import new
from turnkeep_cli.options import as_command
from turnkeep_cli.replay import replay
from turnkeep_cli.rollout import retire, rollout, withdraw
from turnkeep_cli.servers import gateway, jobs, worker
from turnkeep_cli.status import status
from turnkeep_cli.transfer import export, import_
from turnkeep_cli.up import up
from turnkeep_cli.verify import verify
from turnkeep_cli.void import void
from turnkeep_cli.webhooks import enable_webhook

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


def _show_version(requested: bool) -> None:
    if requested:
        typer.echo(f"turnkeep {version('turnkeep')}")
        raise typer.Exit


@app.callback()
def main(
    _version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """A cluster for turn-based games, on Redis."""


def _register(group: typer.Typer, *functions: Callable[..., object]) -> None:
    """Each command takes its function's name: `enable_webhook` is enable-webhook, and `import_` is import."""
    for function in functions:
        group.command(function.__name__.rstrip("_").replace("_", "-"))(as_command(function))


_register(app, up, gateway, worker, jobs, new, types, status, doctor, verify, inspect, load, chaos, bot)
_register(app, pause, resume, close, open_, abort, retry, migrate, enable_webhook, grow, export, import_)
_register(app, replay, rollout, withdraw, retire)
_register(app, conformance)
_register(app, reports, resolve, delete_line, mute, unmute, ban, unban, bans, void)

arena = typer.Typer(no_args_is_help=True, help="Tools for the card arena.")
_register(arena, arena_bot, balance)
app.add_typer(arena, name="arena")
