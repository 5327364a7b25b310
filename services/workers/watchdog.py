"""Keeps one match's broken rules from holding up the others."""

import contextlib
import signal
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any, TypeVar

from turnkeep import limits
from turnkeep.engine.failures import Overrun, describe_failure
from turnkeep.engine.formats import Entry
from turnkeep_services.logs import log, whereabouts

T = TypeVar("T")

_TICK_MS = 50


class Watchdog:
    """Interrupts rules from a periodic signal, which costs a move no system call.

    It counts signals and reads no clock. A frozen process gets one signal as it wakes, so rules that
    were running at that moment are not blamed for the freeze.
    """

    def __init__(self) -> None:
        self._ticks: int | None = None

    @contextlib.contextmanager
    def armed(self) -> Iterator[None]:
        """Must be entered in the main thread, which is where Python runs signal handlers."""
        previous = signal.signal(signal.SIGALRM, self._on_tick)
        previous_timer = signal.setitimer(signal.ITIMER_REAL, _TICK_MS / 1000, _TICK_MS / 1000)
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_REAL, *previous_timer)
            signal.signal(signal.SIGALRM, previous)

    def run(self, rules: Callable[..., T], *arguments: Any) -> T:
        self._ticks = 0
        try:
            return rules(*arguments)
        finally:
            self._ticks = None

    def report(self, match_id: str, entry: Entry, error: BaseException) -> None:
        log.error(
            "rules failed",
            match=match_id,
            input=entry.name,
            command_id=entry.command_id,
            fault=describe_failure(error),
            where=whereabouts(error),
        )

    def _on_tick(self, _signal: int, _frame: FrameType | None) -> None:
        if self._ticks is not None:
            self._ticks += 1
            if self._ticks * _TICK_MS > limits.RULES_TIME_MS:
                raise Overrun
