"""What gateways and workers have in common as long-running processes."""

import asyncio
import contextlib
import os
import re
import secrets
import socket
from collections.abc import AsyncIterator, Coroutine
from typing import Any


def process_id() -> str:
    """Readable in a dashboard, and never the same for two starts."""
    host = re.sub(r"[^A-Za-z0-9.-]", "-", socket.gethostname())[:40]
    return f"{host}-{os.getpid()}-{secrets.token_hex(3)}"


async def nap(alarm: asyncio.Event, seconds: float) -> None:
    """Sleeps until the alarm is set or the time is up, and clears the alarm."""
    timer = asyncio.get_running_loop().call_later(seconds, alarm.set)
    try:
        await alarm.wait()
    finally:
        timer.cancel()
    alarm.clear()


@contextlib.asynccontextmanager
async def running(*loops: Coroutine[Any, Any, None]) -> AsyncIterator[None]:
    """Runs endless loops beside the block. If one fails, so does the block: half a process is worse than none."""
    async with asyncio.TaskGroup() as group:
        tasks = [group.create_task(loop) for loop in loops]
        try:
            yield
        finally:
            for task in tasks:
                task.cancel()
