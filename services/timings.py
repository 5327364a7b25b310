"""A histogram of durations that costs a move no lock."""

from bisect import bisect_left
from itertools import accumulate

from prometheus_client.core import HistogramMetricFamily

_BOUNDS_S = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0)


class Timings:
    def __init__(self) -> None:
        self._counts = [0] * (len(_BOUNDS_S) + 1)
        self._sum_s = 0.0

    def add(self, took_s: float) -> None:
        self._counts[bisect_left(_BOUNDS_S, took_s)] += 1
        self._sum_s += took_s

    def metric(self, name: str, description: str) -> HistogramMetricFamily:
        buckets = list(zip([*map(str, _BOUNDS_S), "+Inf"], accumulate(self._counts), strict=True))
        return HistogramMetricFamily(name, description, buckets, self._sum_s)
