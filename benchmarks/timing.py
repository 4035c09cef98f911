"""Times workloads in turns with a yardstick, so that the machine's drift cancels."""

import statistics
import time
from collections.abc import Callable
from typing import NamedTuple

Timing = tuple[float, float]  # (units of work, seconds)
Workload = Callable[[], Timing]


class Spread(NamedTuple):
    median: float
    low: float
    high: float

    def show(self, pattern: str) -> str:
        return f"{self.median:{pattern}} ({self.low:{pattern}}–{self.high:{pattern}})"


def spread(values: list[float]) -> Spread:
    return Spread(statistics.median(values), min(values), max(values))


def timed(work: Callable[[], object], units: float = 1) -> Timing:
    began = time.perf_counter()
    work()
    return units, time.perf_counter() - began


def rate(workload: Workload) -> float:
    units, seconds = workload()
    return units / seconds


def rates(workload: Workload, repeats: int) -> Spread:
    """Units a second, after a pass that compiles and warms up."""
    workload()
    return spread([rate(workload) for _ in range(repeats)])


def compare(workload: Workload, yardstick: Workload, repeats: int) -> tuple[Spread, Spread]:
    """The workload's rates, and their ratios to the yardstick's."""
    workload()
    yardstick()
    pairs = [(rate(workload), rate(yardstick)) for _ in range(repeats)]
    return spread([ours for ours, _ in pairs]), spread([ours / other for ours, other in pairs])


def count(number: float) -> str:
    for size, letter in (1e9, "G"), (1e6, "M"), (1e3, "k"):
        if number >= size:
            return f"{number / size:.3g}{letter}"
    return f"{number:.3g}"
