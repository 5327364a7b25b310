"""The history of a chaos run: what each player saw, compact enough for millions of commands, and the violations."""

import time
from array import array
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

import orjson

from turnkeep.redis import Partition

Kind = Literal[
    "lost",
    "duplicated",
    "out_of_order",
    "frame_gaps",
    "false_frames",
    "flagged",
    "failed",
    "wrong_results",
    "crashes",
    "verify_faults",
]
KINDS: tuple[Kind, ...] = get_args(Kind)
SNAPSHOT = -1

_EXAMPLES_PER_KIND = 10


def now_ms() -> int:
    """Redis runs on this machine, so this is its time too."""
    return int(time.time() * 1000)


def digest(value: object) -> int:
    """Never SNAPSHOT: Python keeps the hash -1 for errors."""
    return hash(orjson.dumps(value, option=orjson.OPT_SORT_KEYS))


def digest_of_match(status: str, places: object, seats: list[str | None], view: dict[str, Any]) -> int:
    # An arena box is a memo, which is not in the log.
    return digest([status, places, seats, {**view, "box": None} if "box" in view else view])


def without_deadlines(view: dict[str, Any]) -> dict[str, Any]:
    """A new match is read with its pending outage credit, which is not in its log yet."""
    return {**view, "expires_ms": None, "deadline_ms": None}


class Violations:
    def __init__(self) -> None:
        self.counts: Counter[Kind] = Counter()
        self.examples: list[str] = []

    def add(self, kind: Kind, text: str) -> None:
        self.counts[kind] += 1
        if self.counts[kind] <= _EXAMPLES_PER_KIND:
            self.examples.append(f"{kind}: {text}")


@dataclass(slots=True)
class PlayerHistory:
    """What one player saw of one match."""

    # In the order of sending, each command's id with the `seq` of its ack.
    acks: dict[str, int] = field(default_factory=dict)
    refused: list[str] = field(default_factory=list)
    # For each frame and snapshot: its `seq`, the digest of the match then, and that of its events or SNAPSHOT.
    observations: "array[int]" = field(default_factory=lambda: array("q"))
    # The `seq` and the digest of the match in the response to its creation.
    creation: tuple[int, int] | None = None
    # When the player stopped watching.
    left_ms: int | None = None


class History:
    def __init__(self, partition_of: Callable[[str], Partition]) -> None:
        self.partition_of = partition_of
        # By match id, and then by player id.
        self.matches: dict[str, dict[str, PlayerHistory]] = defaultdict(lambda: defaultdict(PlayerHistory))
        self.violations = Violations()
        self.acked = 0
        self.repeats = 0
        # Those that have ended, by format.
        self.tournaments: Counter[str] = Counter()
        # By the partition's number.
        self.unanswered: Counter[int] = Counter()
        self.last_ack_s: defaultdict[int, float] = defaultdict(float)
