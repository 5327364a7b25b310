"""The JSON report of a chaos run."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

from turnkeep_lab.chaos.checker import Checker
from turnkeep_lab.chaos.history import KINDS
from turnkeep_lab.chaos.schedule import Fault
from turnkeep_lab.chaos.system import System
from turnkeep_lab.chaos.tournaments import TournamentWorkload

_MIN_ACKED_PER_FAULT = 50


def report_of(
    heading: dict[str, Any], faults: Sequence[Fault], seconds: float, system: System, checker: Checker, verified: int
) -> dict[str, Any]:
    history, takeovers_ms = system.history, sorted(system.takeovers_ms)
    violations = history.violations
    had_outage = any(fault.kind.outlasts_clocks for fault in faults)
    requirements = {
        "no fault was injected": faults,
        f"fewer than {_MIN_ACKED_PER_FAULT} commands were acknowledged for each fault": (
            history.acked >= _MIN_ACKED_PER_FAULT * len(faults)
        ),
        "no game of chess ended": checker.ended["chess"],
        "no command was repeated": history.repeats,
    }
    if isinstance(system.workload, TournamentWorkload):
        requirements["no tournament ended"] = history.tournaments
        requirements["a tournament was not verified"] = verified >= history.tournaments.total()
    else:
        requirements["no arena match ended"] = checker.ended["arena"]
        requirements["no outage outlasted a clock"] = (
            not had_outage or checker.saved_by_credit or violations.counts["flagged"]
        )
    too_little = [shortfall for shortfall, is_met in requirements.items() if not is_met]
    return {
        "ok": not violations.counts and not too_little,
        **heading,
        "seconds": round(seconds, 1),
        "partitions": len(system.fleet.deployment.partitions),
        "acked": history.acked,
        "acked_per_s": round(history.acked / seconds),
        "repeats": history.repeats,
        "frames": checker.frames,
        "matches": dict(checker.ended),
        "tournaments": dict(history.tournaments),
        "faults": len(faults),
        "faults_by_kind": dict(sorted(Counter(fault.kind.name for fault in faults).items())),
        **{kind: violations.counts[kind] for kind in KINDS},
        "saved_by_credit": checker.saved_by_credit,
        "takeovers": len(takeovers_ms),
        "takeover_ms_p99": takeovers_ms[math.ceil(0.99 * len(takeovers_ms)) - 1] if takeovers_ms else None,
        "violations": violations.examples,
        "too_little": too_little,
    }
