"""Virtual time, and an event loop for each simulated process.

All loops share one queue, and the clock jumps to whatever is next in it. So a process is frozen by putting
its callbacks off, and killed by never running another: no `finally` of its own gets to tidy up.
"""

import asyncio
import contextlib
import heapq
import itertools
import random
from types import SimpleNamespace
from unittest.mock import patch

from turnkeep.redis import Partition

EPOCH_S = 1_800_000_000
_MOST_STEPS_IN_NO_TIME = 100_000
_THREAD_S = 0.02


class Scheduler:
    def __init__(self, seed):
        self.now_s = 0.0
        self.random = random.Random(seed)
        self.serials = itertools.count()
        self.trace = []
        self.tasks = []
        self.failed_callbacks = []
        self._queue = []

    def wall_s(self):
        return EPOCH_S + self.now_s

    def note(self, who, what):
        self.trace.append(f"{self.now_s:10.6f} {who} {what}")

    def enqueue(self, when_s, process, handle):
        heapq.heappush(self._queue, (max(when_s, self.now_s), next(self.serials), process, handle))

    def run_until(self, is_done):
        steps = 0
        while not is_done():
            when_s, _, process, handle = heapq.heappop(self._queue)
            steps = steps + 1 if when_s == self.now_s else 0
            assert steps < _MOST_STEPS_IN_NO_TIME, f"{process.name} spins in {handle}"
            self.now_s = when_s
            if not process.is_alive or process.frozen_until_s > when_s:
                self._defer(process, handle)
            elif not handle.cancelled():
                asyncio._set_running_loop(process)
                handle._run()

    def uncaught(self):
        """The exceptions of callbacks, and of tasks that nobody has asked for their outcome."""
        return self.failed_callbacks + [task.exception() for task in self.tasks if task._log_traceback]

    def _defer(self, process, handle):
        if process.is_alive:
            self.enqueue(process.frozen_until_s, process, handle)
        else:
            process.never_run.append(handle)

    def _unwind(self):
        """Ends every task, even of killed processes, or the garbage collector would run them in a later simulation."""
        while unfinished := [task for task in self.tasks if not task.done()]:
            for task in unfinished:
                process = task.get_loop()
                process.is_alive, process.frozen_until_s = True, 0
                while process.never_run:
                    self.enqueue(self.now_s, process, process.never_run.pop(0))
                task.cancel()
            self.run_until(lambda: not self._queue or self._queue[0][0] > self.now_s)
        self.uncaught()

    @contextlib.contextmanager
    def in_control(self):
        """Takes over the clocks, chance, and all else that differs from one run to the next."""
        fakes = {
            "time.time": self.wall_s,
            "time.monotonic": lambda: self.now_s,
            "time.thread_time": lambda: self.now_s,
            "secrets.token_bytes": self.random.randbytes,
            "random.randrange": self.random.randrange,
            "turnkeep_workers.actors.pool.random": SimpleNamespace(Random=lambda: self.random),
            "turnkeep.process.tasks.os": SimpleNamespace(getpid=lambda: 1),
            "turnkeep.process.tasks.socket": SimpleNamespace(gethostname=lambda: "simulated"),
        }
        with contextlib.ExitStack() as stack:
            for name, fake in fakes.items():
                stack.enter_context(patch(name, fake))
            # The order of a set of them would otherwise follow their addresses.
            stack.enter_context(patch.object(Partition, "__hash__", lambda partition: partition.number))
            stack.callback(asyncio._set_running_loop, None)
            stack.callback(self._unwind)
            yield


class _Task(asyncio.Task):
    """A TaskGroup cancels its tasks in the order of a set."""

    def __init__(self, coroutine, *, loop, **options):
        self._serial = next(loop.scheduler.serials)
        super().__init__(coroutine, loop=loop, **options)

    def __hash__(self):
        return self._serial


class Process(asyncio.AbstractEventLoop):
    def __init__(self, scheduler, role):
        self.scheduler = scheduler
        self.role = role
        self.name = f"{role}-{next(scheduler.serials)}"
        self.is_alive = True
        self.frozen_until_s = 0.0
        self.never_run = []
        self.on_death = []

    def kill(self):
        if self.is_alive:
            self.is_alive = False
            for callback in self.on_death:
                callback()

    def freeze(self, seconds):
        self.frozen_until_s = max(self.frozen_until_s, self.time() + seconds)

    def call_exception_handler(self, context):
        self.scheduler.failed_callbacks.append(context.get("exception") or RuntimeError(context["message"]))

    def time(self):
        return self.scheduler.now_s

    def call_at(self, when, callback, *args, context=None):
        handle = asyncio.Handle(callback, args, self, context)
        self.scheduler.enqueue(when, self, handle)
        return handle

    def call_later(self, delay, callback, *args, context=None):
        return self.call_at(self.scheduler.now_s + delay, callback, *args, context=context)

    def call_soon(self, callback, *args, context=None):
        return self.call_at(0, callback, *args, context=context)

    def run_in_executor(self, _executor, work, *args):
        async def later():
            await asyncio.sleep(self.scheduler.random.expovariate(1 / _THREAD_S))
            return work(*args)

        return self.create_task(later())

    def create_future(self):
        return asyncio.Future(loop=self)

    def create_task(self, coro, **options):
        self.scheduler.tasks.append(task := _Task(coro, loop=self, **options))
        return task

    def get_debug(self):
        return False

    def is_running(self):
        return True

    def is_closed(self):
        return False
