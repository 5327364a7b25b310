import asyncio

import pytest

from turnkeep.tasks import apart


async def test_a_time_out_is_still_one_after_a_group_has_failed():
    async def fail():
        raise ConnectionResetError

    async def group():
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(fail())

    with pytest.raises(ExceptionGroup):
        await apart(group())
    assert asyncio.current_task().cancelling() == 0
    with pytest.raises(TimeoutError):
        async with asyncio.timeout(0):
            await asyncio.Event().wait()
