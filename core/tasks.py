"""A way round a fault of asyncio."""

import asyncio
from collections.abc import Coroutine
from typing import Any, TypeVar

T = TypeVar("T")


async def apart(work: Coroutine[Any, Any, T]) -> T:
    """For work with a TaskGroup, whose failure the caller catches and outlives.

    A group that fails can leave its task counted as being cancelled. On Python 3.11.2, which Debian 12 has, each later
    `asyncio.timeout` that runs out in that task then ends it in silence. So the group gets a task of its own.
    """
    return await asyncio.create_task(work)
