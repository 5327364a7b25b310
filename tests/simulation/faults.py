"""The faults that can be injected. Each is armed for one call to Redis, and fires just before or after it."""

import asyncio
import contextlib
from collections import Counter
from typing import NamedTuple

from turnkeep.admin.growth.plan import begin_growth
from turnkeep.redis import Unavailable
from turnkeep.redis.topology import TIMEOUT_S
from turnkeep.runtime import heartbeats
from turnkeep.runtime.leases import LEASE_TTL_MS

_LONGEST_S = 4.0
# Heartbeats outnumber all other calls, so most faults wait for one that carries a move. None is any call.
_TARGETS = [None] * 6 + ["commit"] * 6 + ["take", "submit", "submit", "read_match", "lease", "project", "rate"]
_STRICT_TARGETS = ["barrier", "WAIT", "publish"]
_RARE_TARGETS = ["mark", "outbox_ack", "SSUBSCRIBE", "SCRIPT"]
_PARTY_TARGETS = ["point", "point", "hold_ticket", "settle_ticket"]
_GROWTH_TARGETS = ["stage", "stage", "dump", "fill", "fill", "UNLINK", "set_layout", "SCAN"]
_LONGEST_WAIT_FOR_TARGET_S = 1.0
_REPLICA_LAG_S = 1.5
_BRIEF_S = 0.1
_SLOW_REPLICA_S = 0.4


class InjectedFault(NamedTuple):
    at_s: float
    fault: str
    when: str
    call: str
    sender: str

    def __str__(self):
        return f"{self.at_s:.6f} {self.fault} {self.when} {self.call} of {self.sender}"


class Faults:
    def __init__(self, server, fleet, operator):
        self.injected = []
        # The spans in which some gateway was frozen.
        self.frozen_gateways = []
        self._server = server
        self._fleet = fleet
        self._operator = operator
        self._scheduler = server.scheduler
        self._random = server.scheduler.random
        self._armed = []
        self._over_s = 0.0

    async def run_storm(self, scenario):
        """Returns once the last fault is over."""
        targets = _TARGETS + _RARE_TARGETS + (_STRICT_TARGETS if scenario.durability == "replica" else [])
        targets += _PARTY_TARGETS if scenario.party_players else []
        targets += _GROWTH_TARGETS * 3 if scenario.grows_by else []
        self._server.on_call = self._on_call
        until_s = self._scheduler.now_s + scenario.storm_s
        while self._scheduler.now_s < until_s:
            await asyncio.sleep(self._random.expovariate(1 / scenario.fault_every_s))
            when, fault = self._random.choice(["before", "after"]), self._random.choice(scenario.faults)
            deadline_s = self._scheduler.now_s + _LONGEST_WAIT_FOR_TARGET_S
            self._armed.append((when, self._random.choice(scenario.targets or targets), deadline_s, fault))
        self._armed.clear()
        await asyncio.sleep(self._over_s - self._scheduler.now_s)

    def crash_at(self, number, when):
        """Kills the sender of the call with this number, counted from now, and starts another in its place."""
        seen = Counter()

        def on_call(now, pipe, name):
            seen[now] += 1
            if (now, seen[now]) == (when, number + 1) and pipe.client in self._fleet.processes:
                self._record("crash", when, pipe, name)
                pipe.cut()
                self._fleet.replace(pipe.client, 0)

        self._server.on_call = on_call

    def _on_call(self, now, pipe, name):
        for armed in self._armed:
            when, target, deadline_s, fault = armed
            is_met = when == now and (target in (None, name) or self._scheduler.now_s > deadline_s)
            if is_met and pipe.client in self._fleet.processes:
                self._armed.remove(armed)
                self._record(fault, when, pipe, name)
                getattr(self, fault)(pipe)
                return

    def _record(self, fault, when, pipe, name):
        self.injected.append(InjectedFault(self._scheduler.now_s, fault, when, name, pipe.client.name))
        self._scheduler.note("FAULT", f"{fault} {when} {name} of {pipe.client.name}")

    def _span_s(self, least_s=0.0):
        seconds = self._random.uniform(least_s, _LONGEST_S) * (1 if least_s else self._random.random())
        self._over_s = max(self._over_s, self._scheduler.now_s + seconds)
        return seconds

    def crash(self, pipe):
        pipe.cut()
        self._fleet.replace(pipe.client, self._span_s())

    def crash_all_of_a_kind(self, pipe):
        pipe.cut()
        for process in [each for each in self._fleet.processes if each.role == pipe.client.role]:
            self._fleet.replace(process, self._span_s(least_s=1.0))

    def drain(self, _pipe):
        if workers := list(self._fleet.workers.items()):
            process, worker = self._random.choice(workers)
            process.call_soon(worker.stop)

    def freeze(self, pipe):
        seconds, now_s = self._span_s(least_s=LEASE_TTL_MS / 1000), self._scheduler.now_s
        pipe.client.freeze(seconds)
        is_subscribed = any(each.channels for each in self._server.pipes if each.client is pipe.client)
        if pipe.client in self._fleet.gateways and is_subscribed:
            self.frozen_gateways.append((now_s, now_s + seconds))

    def stutter(self, pipe):
        pipe.client.freeze(self._span_s())

    def reset(self, pipe):
        pipe.cut()

    def black_hole(self, pipe):
        pipe.cut(is_silent=True)

    def late_call(self, pipe):
        pipe.delay(self._span_s(least_s=TIMEOUT_S))

    def slow_call(self, pipe):
        pipe.delay(self._span_s())

    def drop_subscriptions(self, _pipe):
        for pipe in [each for each in self._server.pipes if each.channels and self._random.random() < 0.7]:
            pipe.cut(is_silent=self._random.random() < 0.2)

    def flush_scripts(self, _pipe):
        self._server.data.scripts.clear()

    def freeze_redis(self, _pipe):
        seconds = self._span_s()
        for pipe in self._server.pipes:
            pipe.delay(seconds)
        self._server.down_until_s = max(self._server.down_until_s, self._scheduler.now_s + seconds)

    def restart_redis(self, _pipe):
        self._server.restart(self._span_s(), is_silent=self._random.random() < 0.2)

    def fail_over(self, pipe):
        self.restart_redis(pipe)
        self._server.roll_back(_REPLICA_LAG_S)

    def fail_over_unnoticed(self, pipe):
        """The sender has its reply, and sleeps through a fail-over that may lose the call."""
        pipe.client.freeze(2 * _BRIEF_S)
        self._server.process.call_later(_BRIEF_S, lambda: self._server.restart(0, is_silent=False))
        self._server.process.call_later(_BRIEF_S, self._server.roll_back, _BRIEF_S + 0.0001)
        self._over_s = max(self._over_s, self._scheduler.now_s + 2 * _BRIEF_S)

    def lose_replica(self, _pipe):
        absences, now_s = self._server.replica_absences, self._scheduler.now_s
        if absences[-1][1] < now_s:
            absences.append((now_s, now_s + self._span_s()))

    def slow_replica(self, _pipe):
        """Too brief to be an outage."""
        absences, now_s = self._server.replica_absences, self._scheduler.now_s
        if absences[-1][1] < now_s:
            absences.append((now_s, now_s + _SLOW_REPLICA_S))

    def pause(self, _pipe):
        self._operator.process.create_task(self._operator.pause_for(self._span_s()))


class Operator:
    """Signs the players up, stops the clocks, and at the end runs `turnkeep verify`."""

    def __init__(self, process, deployment):
        self.process = process
        self.deployment = deployment
        self.router = deployment.router("operator")

    async def pause_for(self, seconds):
        await self.set_clocks("pause")
        await asyncio.sleep(seconds)
        await self.set_clocks("resume")

    async def grow(self, partitions, after_s):
        """Returns once the growth is over. It asks again if a fail-over loses the request."""
        await asyncio.sleep(after_s)
        while self.deployment.layout.before != partitions:
            with contextlib.suppress(Unavailable):
                await begin_growth(self.router, self.deployment.keys, partitions)
                await self.deployment.refresh_settings(self.router)
            await asyncio.sleep(0.2)

    async def set_clocks(self, how):
        while True:
            try:
                await self.deployment.refresh_settings(self.router)
                return await heartbeats.set_clocks(self.router, self.deployment.partitions, how)
            except Unavailable:
                await asyncio.sleep(0.2)


ALL = (
    *("crash", "crash", "crash", "crash_all_of_a_kind", "drain", "freeze", "stutter"),
    *("reset", "reset", "black_hole", "late_call", "slow_call", "drop_subscriptions", "flush_scripts"),
    *("freeze_redis", "restart_redis", "fail_over", "fail_over", "fail_over_unnoticed", "lose_replica", "pause"),
    "slow_replica",
)
