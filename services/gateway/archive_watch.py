"""Tells the operator when this gateway cannot serve archived matches, whether or not anyone has asked for one."""

import asyncio
import contextlib

from turnkeep.archive.archive import Archive, ArchiveTrouble
from turnkeep.store.cluster import Cluster
from turnkeep.store.endpoint import Unavailable
from turnkeep.store.link import Link
from turnkeep.store.shelf import check_shelf
from turnkeep_services.logs import log

_LOOK_EVERY_S = 30


async def watch_archive(link: Link, cluster: Cluster, archive: Archive | None) -> None:
    while True:
        try:
            # The heartbeat reports Redis.
            with contextlib.suppress(Unavailable):
                await check_shelf(link, cluster.keys, archive)
        except ArchiveTrouble as trouble:
            log.error("archived matches cannot be served", cause=trouble.cause)
        await asyncio.sleep(_LOOK_EVERY_S)
