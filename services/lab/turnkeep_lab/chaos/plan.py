"""Turns the options of `turnkeep chaos` into a plan with a schedule of faults."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from turnkeep.process.failure import Failure
from turnkeep.redis.durability import Durability
from turnkeep_lab.chaos.power import can_cut_power
from turnkeep_lab.chaos.redis_cluster import RedisCluster
from turnkeep_lab.chaos.schedule import POWER_CUT, Fault, Kind, kinds_for
from turnkeep_lab.chaos.sentinel_set import SentinelSet
from turnkeep_lab.chaos.topology import LocalTopology, SingleRedis
from turnkeep_lab.chaos.tournaments import TERMS

TOPOLOGIES: dict[str, type[LocalTopology]] = {"single": SingleRedis, "sentinel": SentinelSet, "cluster": RedisCluster}


@dataclass(frozen=True)
class Plan:
    seed: int
    seconds: float
    topology: str
    durability: Durability
    games: int
    schedule: Sequence[Fault]
    # With any, the players enter tournaments of these formats in turn, and play no other matches.
    formats: Sequence[str] = ()
    grows: bool = False
    # How long the next fault of a layer waits, once play has recovered from the last.
    calm_s: float = 0


def choose_formats(requested: Collection[str]) -> list[str]:
    if unknown := sorted(name for name in requested if name not in TERMS):
        raise Failure(f"--tournament is one of {', '.join(TERMS)}, and {unknown[0]!r} is not.")
    return [name for name in TERMS if name in requested]


def choose_kinds(
    topology: str, durability: Durability, requested: Collection[str], log: Callable[[str], object]
) -> list[Kind]:
    """The requested kinds of fault, or else every kind that this topology and durability should survive."""
    if topology not in TOPOLOGIES:
        raise Failure(f"--topology is one of {', '.join(TOPOLOGIES)}, and {topology!r} is not.")
    replicas = TOPOLOGIES[topology].replicas
    if durability.replicas > replicas:
        raise Failure(f"--durability {durability} needs more replicas than the {replicas} of --topology {topology}.")
    # Any replica may be promoted, while the old master keeps writing to the others.
    survives_fail_over = durability.is_auto or durability.replicas == replicas
    kinds = {kind.name: kind for kind in kinds_for(topology, survives_fail_over)}
    if unknown := sorted(name for name in requested if name not in kinds):
        run = f"{topology} under {'auto' if durability.is_auto else durability}"
        raise Failure(f"--fault: {run} has no {unknown[0]!r}. It has: {', '.join(kinds)}.")
    # Under `commit` a power cut loses moves by design, so it is injected only on request.
    if not (requested or durability.is_strict):
        kinds.pop(POWER_CUT, None)
    if POWER_CUT in (requested or kinds) and not can_cut_power():
        requirement = f"{POWER_CUT} needs Linux, and a TMPDIR on ext4, XFS or Btrfs"
        if requested:
            raise Failure(f"--fault: {requirement}.")
        log(f"Left out: {requirement}.")
        del kinds[POWER_CUT]
    return [kind for name, kind in kinds.items() if name in (requested or kinds)]
