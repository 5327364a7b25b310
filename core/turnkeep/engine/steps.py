"""Work that pauses between its steps, so that a worker can do one step for many matches before the next step.

A whole move runs more code than a CPU's caches hold. One step's code stays in them from match to match.
"""

from collections.abc import Generator
from itertools import zip_longest
from typing import TypeVar

T = TypeVar("T")

Steps = Generator[None, None, T]

# Larger groups gain little, and the steps after the first cannot be put off when a round's time is up.
_GROUP = 32


def run_steps(steps: Steps[T]) -> T:
    try:
        while True:
            next(steps)
    except StopIteration as end:
        result: T = end.value
        return result


class Lockstep:
    """Runs each first step at once, and the later steps of a whole group together. Call `finish` at the end."""

    def __init__(self) -> None:
        self._paused: list[Steps[None]] = []

    def start(self, steps: Steps[None]) -> None:
        next(steps, None)
        self._paused.append(steps)
        if len(self._paused) == _GROUP:
            self.finish()

    def finish(self) -> None:
        for _ in zip_longest(*self._paused):
            pass
        self._paused.clear()
