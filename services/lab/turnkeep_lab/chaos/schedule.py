"""The kinds of fault, and the schedule that is drawn from a seed."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal, NamedTuple

from turnkeep_lab.chaos import redis_faults as redis
from turnkeep_lab.chaos import service_faults as service
from turnkeep_lab.chaos.lost_shard import lose_shard
from turnkeep_lab.chaos.service_faults import Inject, on_gateway, on_worker
from turnkeep_lab.chaos.system import FaultParams
from turnkeep_lab.chaos.workload import CLOCK_S

# Each layer has one fault at a time, so only a fault of Redis and one of Turnkeep can overlap.
Layer = Literal["services", "redis"]
SERVICES: tuple[Layer, ...] = ("services",)
REDIS: tuple[Layer, ...] = ("redis",)
BOTH = SERVICES + REDIS

POWER_CUT = "power-cut"

_EVERY_TOPOLOGY = ("single", "sentinel", "cluster")
_REPLICATED = ("sentinel", "cluster")
_OUTAGE_S = (CLOCK_S + 1, CLOCK_S + 1.5)
_BETWEEN_STARTS_S = (1.0, 2.5)
_RECOVERY_S = 1.0


@dataclass(frozen=True)
class Kind:
    name: str
    inject: Inject
    layers: tuple[Layer, ...]
    weight: int
    duration_s: tuple[float, float] = (0, 0)
    topologies: tuple[str, ...] = _EVERY_TOPOLOGY
    # Whether it can promote a replica that lacks some of the master's writes.
    may_fail_over: bool = False

    @property
    def outlasts_clocks(self) -> bool:
        return self.duration_s == _OUTAGE_S


KINDS = (
    Kind("kill-worker", on_worker(service.kill_and_time_takeover), BOTH, 5, (0.2, 1.5)),
    Kind("drain-worker", on_worker(service.drain), SERVICES, 4, (0, 0.5)),
    Kind("freeze-worker", on_worker(service.freeze), SERVICES, 4, (0.3, 3)),
    Kind("cut-worker", on_worker(service.cut), SERVICES, 3, (0.1, 2.5)),
    Kind("black-hole-worker", on_worker(partial(service.cut, silently=True)), SERVICES, 2, (0.1, 1)),
    Kind("delay-worker", on_worker(service.delay), SERVICES, 2, (0.5, 1.5)),
    Kind("hold-commit", on_worker(service.hold_commit), SERVICES, 3, (0.1, 0.5)),
    Kind("kill-gateway", on_gateway(service.kill), SERVICES, 3, (0, 0.5)),
    Kind("drain-gateway", on_gateway(service.drain), SERVICES, 2, (0, 0.5)),
    Kind("freeze-gateway", on_gateway(service.freeze), SERVICES, 3, (0.3, 2)),
    Kind("cut-gateway", on_gateway(service.cut), SERVICES, 3, (0.1, 1.5)),
    Kind("black-hole-gateway", on_gateway(partial(service.cut, silently=True)), SERVICES, 1, (0.1, 1)),
    Kind("delay-gateway", on_gateway(service.delay), SERVICES, 2, (0.5, 1.5)),
    Kind("lose-all-workers", service.lose_all(lambda fleet: fleet.workers), BOTH, 1, (1, 3)),
    Kind("lose-all-gateways", service.lose_all(lambda fleet: fleet.gateways), BOTH, 1, _OUTAGE_S),
    Kind("lose-all-links", redis.lose_all_links, BOTH, 1, _OUTAGE_S),
    Kind("flush-scripts", redis.flush_scripts, REDIS, 4),
    Kind("cut-master", redis.cut_master, REDIS, 3, (0.05, 1.2)),
    Kind("delay-master", redis.delay_master, REDIS, 2, (0.5, 1.5)),
    Kind("isolate-master", redis.isolate_master, REDIS, 2, (0.3, 2.5), may_fail_over=True),
    Kind("freeze-master", redis.freeze_master, REDIS, 2, (0.3, 2.5), may_fail_over=True),
    Kind("restart-master", redis.restart_master, REDIS, 2, (0, 1.5), may_fail_over=True),
    Kind(POWER_CUT, redis.cut_power, REDIS, 2, (0, 1.5), may_fail_over=True),
    Kind("lose-master", redis.lose_master, REDIS, 2, topologies=_REPLICATED, may_fail_over=True),
    Kind("fail-over", redis.fail_over, REDIS, 3, topologies=_REPLICATED, may_fail_over=True),
    Kind("restart-replica", redis.restart_replica, REDIS, 2, (0, 0.5), _REPLICATED),
    Kind("restart-sentinel", redis.restart_sentinel, REDIS, 2, (0, 1), ("sentinel",)),
    Kind("lose-shard", lose_shard, BOTH, 2, _OUTAGE_S, ("cluster",), may_fail_over=True),
    Kind("reshard", redis.reshard, REDIS, 6, (0, 1.5), ("cluster",)),
)


class Fault(NamedTuple):
    at_s: float
    kind: Kind
    params: FaultParams

    def __str__(self) -> str:
        return f"{self.at_s:.2f} s: {self.kind.name} {self.params.target} for {self.params.duration_s:.2f} s"


def kinds_for(topology: str, survives_fail_over: bool) -> list[Kind]:
    is_safe = survives_fail_over or topology not in _REPLICATED
    return [kind for kind in KINDS if topology in kind.topologies and (is_safe or not kind.may_fail_over)]


def draw_schedule(seed: int, seconds: float, kinds: Sequence[Kind]) -> list[Fault]:
    """A longer run begins with the faults of a shorter one."""
    rng = random.Random(f"faults {seed}")
    faults: list[Fault] = []
    at_s, free_at_s = 0.0, dict.fromkeys(BOTH, 0.0)
    for kind in _shuffled_forever(kinds, rng):
        at_s = max(at_s + rng.uniform(*_BETWEEN_STARTS_S), *(free_at_s[layer] for layer in kind.layers))
        if at_s >= seconds:
            break
        faults.append(Fault(at_s, kind, FaultParams(rng.randrange(1000), rng.uniform(*kind.duration_s))))
        free_at_s |= dict.fromkeys(kind.layers, at_s + faults[-1].params.duration_s + _RECOVERY_S)
    return faults


def _shuffled_forever(kinds: Sequence[Kind], rng: random.Random) -> Iterator[Kind]:
    """Draws without replacement, so that a run of a few minutes has every kind."""
    deck = [kind for kind in kinds for _ in range(kind.weight)]
    while True:
        yield from rng.sample(deck, len(deck))
