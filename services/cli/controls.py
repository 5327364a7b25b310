"""An operator's commands that change a running cluster."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Annotated, Literal

import typer

from turnkeep.refusals import Refused, quoted
from turnkeep.store import pulses
from turnkeep.store.cluster import Cluster
from turnkeep.store.endpoint import Unavailable
from turnkeep.store.link import Link
from turnkeep.store.messages import Mail
from turnkeep.store.players import Players
from turnkeep.store.shelf import archived_among
from turnkeep.store.subscriber import Subscriber
from turnkeep_services.cli import options, serving
from turnkeep_services.cli.failure import Failure, explained
from turnkeep_services.cli.inspection import settled, typed_id
from turnkeep_services.gateway.dispatcher import Dispatcher
from turnkeep_services.process import process_id, running

# Gateways read the settings five times a second.
_GATEWAYS_HEAR_S = 0.5

MatchId = Annotated[str, typer.Argument(metavar="MATCH", help="The match's id.")]
PlayerId = Annotated[str, typer.Argument(metavar="PLAYER", help="The player's id.")]


def pause(redis: options.Redis, prefix: options.Prefix = options.DEFAULT_PREFIX) -> None:
    """Stop every clock, for an outage that Turnkeep cannot see. Moves are still taken."""
    _act(redis, prefix, lambda link, cluster: pulses.set_clocks(link, cluster.partitions, "pause"))
    typer.echo("Every clock is paused, until `turnkeep resume`.")


def resume(redis: options.Redis, prefix: options.Prefix = options.DEFAULT_PREFIX) -> None:
    """Start the clocks again. Each gets the paused time back."""
    _act(redis, prefix, lambda link, cluster: pulses.set_clocks(link, cluster.partitions, "resume"))
    typer.echo("The clocks are running.")


def close(redis: options.Redis, prefix: options.Prefix = options.DEFAULT_PREFIX) -> None:
    """Stop new matches. Those that exist go on."""
    _act(redis, prefix, lambda link, cluster: _set_closed(link, cluster, is_closed=True))
    typer.echo("New matches are stopped, until `turnkeep open`.")


def reopen(redis: options.Redis, prefix: options.Prefix = options.DEFAULT_PREFIX) -> None:
    """Take new matches again."""
    _act(redis, prefix, lambda link, cluster: _set_closed(link, cluster, is_closed=False))
    typer.echo("New matches are taken.")


def abort(match: MatchId, redis: options.Redis, prefix: options.Prefix = options.DEFAULT_PREFIX) -> None:
    """End a match with no result."""
    _act(redis, prefix, lambda link, cluster: _tell_match(link, cluster, typed_id(match), "abort"))
    typer.echo("The match has ended with no result.")


def retry(match: MatchId, redis: options.Redis, prefix: options.Prefix = options.DEFAULT_PREFIX) -> None:
    """Load a parked match again, or run a timer that failed, now."""
    _act(redis, prefix, lambda link, cluster: _tell_match(link, cluster, typed_id(match), "retry"))
    typer.echo("Its worker can run the match.")


def ban(player: PlayerId, redis: options.Redis, prefix: options.Prefix = options.DEFAULT_PREFIX) -> None:
    """Refuse a player's tokens and password, and close their sockets. Their clocks run on."""
    _act(redis, prefix, lambda link, cluster: _set_banned(link, cluster, typed_id(player), is_banned=True))
    typer.echo("The player is banned.")


def unban(player: PlayerId, redis: options.Redis, prefix: options.Prefix = options.DEFAULT_PREFIX) -> None:
    """Lift a ban. The player's tokens work again."""
    _act(redis, prefix, lambda link, cluster: _set_banned(link, cluster, typed_id(player), is_banned=False))
    typer.echo("The player is not banned.")


COMMANDS: dict[str, Callable[..., None]] = {
    "pause": pause,
    "resume": resume,
    "close": close,
    "open": reopen,
    "abort": abort,
    "retry": retry,
    "ban": ban,
    "unban": unban,
}


def _act(redis: str, prefix: str, action: Callable[[Link, Cluster], Awaitable[None]]) -> None:
    async def act(cluster: Cluster) -> None:
        async with settled(cluster, "operator") as link:
            await action(link, cluster)

    with explained():
        serving.run(act(serving.cluster_at(redis, prefix, None)))


async def _set_closed(link: Link, cluster: Cluster, *, is_closed: bool) -> None:
    await cluster.set_closed(link, is_closed=is_closed)
    await asyncio.sleep(_GATEWAYS_HEAR_S)


async def _set_banned(link: Link, cluster: Cluster, player_id: str, *, is_banned: bool) -> None:
    if not await Players(link, cluster.keys).set_banned(player_id, is_banned=is_banned):
        raise Failure(f"There is no player {quoted(player_id)}.")


async def _tell_match(link: Link, cluster: Cluster, match_id: str, kind: Literal["abort", "retry"]) -> None:
    if await archived_among(link, cluster, [match_id]):
        raise Failure("The match is over.")
    subscriber = Subscriber(cluster.endpoint, "turnkeep-operator")
    dispatcher = Dispatcher(link, cluster, subscriber, process_id())
    failure = None
    async with running(subscriber.run(), dispatcher.run()):
        try:
            await dispatcher.open()
            await dispatcher.ask(match_id, Mail(kind, "", "", ""), b"{}")
        except Refused as refusal:
            failure = refusal if isinstance(refusal, Unavailable) else Failure(refusal.detail)
    if failure:
        raise failure
