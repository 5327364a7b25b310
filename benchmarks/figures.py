"""A measured figure, and its target if it has one."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    name: str
    unit: str
    # One for each run. The figure is their median.
    values: Sequence[float]
    at_least: float | None = None
    at_most: float | None = None
    notes: Sequence[str] = ()

    @property
    def median(self) -> float:
        return statistics.median(self.values)

    @property
    def is_met(self) -> bool | None:
        if self.at_least is not None:
            return self.median >= self.at_least
        return None if self.at_most is None else self.median <= self.at_most

    def over(self, other: "Figure", name: str, at_least: float | None = None, at_most: float | None = None) -> "Figure":
        """The ratio of the medians."""
        return Figure(name, "x", [self.median / other.median], at_least, at_most)

    def __str__(self) -> str:
        text = f"{self.name:58} {number(self.median):>8} {self.unit}"
        if len(self.values) > 1:
            text += f" ({number(min(self.values))} to {number(max(self.values))})"
        if self.is_met is not None:
            side, bound = ("most", self.at_most) if self.at_least is None else ("least", self.at_least)
            text += f"   target at {side} {number(bound or 0)}: {'met' if self.is_met else 'MISSED'}"
        return "\n      ".join([text, *self.notes])


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(round(value, 2)) >= 100 or value == int(value) else f"{value:.2f}"
