"""Ends a job in mid-course, as the death of its process would."""

import contextlib

import pytest


class _Crashed(Exception):
    pass


@contextlib.contextmanager
def crashing_after(steps, router, archive):
    """Lets that many calls to Redis or the archive return. The next takes effect, and then the block ends."""
    remaining = iter(range(steps))

    def crashing(step):
        async def call(*arguments, **keywords):
            outcome = await step(*arguments, **keywords)
            if next(remaining, None) is None:
                raise _Crashed
            return outcome

        return call

    with pytest.MonkeyPatch.context() as patch, contextlib.suppress(_Crashed):
        patch.setattr(router, "try_all", crashing(router.try_all))
        patch.setattr(archive, "transact", crashing(archive.transact))
        yield
