"""`turnkeep void`."""

from typing import Annotated

import typer

from turnkeep.admin.actions import parse_id
from turnkeep.admin.voiding import describe_voided, void_results
from turnkeep.hosting.audit import audited
from turnkeep.hosting.connecting import connected_to_existing
from turnkeep.hosting.storage import archive_at
from turnkeep.matches.archive_index import check_namespace
from turnkeep_cli.options import ArchiveLocation, RedisFlags


async def void(
    player: Annotated[str, typer.Argument(metavar="PLAYER", help="The player's id.")],
    redis: RedisFlags,
    archive: ArchiveLocation = None,
) -> None:
    """Take back all of a cheat's rated results, and refund those who lost to them."""
    deployment, player_id = redis.deployment(), parse_id(player)
    match_archive = archive_at(archive)
    async with (
        connected_to_existing(deployment, "operator") as router,
        audited(router, deployment, "void", player=player_id),
    ):
        await check_namespace(router, deployment.keys, match_archive)
        voided = await void_results(router, deployment, player_id, match_archive)
    typer.echo(describe_voided(voided))
