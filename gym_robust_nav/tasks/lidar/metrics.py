"""What a report on the lidar task measures."""

import dataclasses

import numpy as np

from gym_robust_nav._native import Array
from gym_robust_nav.robustness.metrics import RETURN, SHARE, SUCCESS, Batch, Metric
from gym_robust_nav.robustness.shortest import SHORTEST_PATH, SPL


def step_time(batch: Batch) -> float:
    return float(batch.simulations[0].state.params.dt)


def time_to_arrive(batch: Batch) -> Array:
    """In seconds. An episode that failed has none."""
    return np.where(batch.each("success"), batch.each("steps") * step_time(batch), np.nan)


def _touched(batch: Batch) -> Array:
    return batch.each("bumps") > 0


def _timed_out(batch: Batch) -> Array:
    return ~(batch.each("success") | _touched(batch))


METRICS = [
    SUCCESS,
    Metric("contact", _touched, SHARE, style=".1%"),
    Metric("time_out", _timed_out, SHARE, heading="time-out", style=".1%"),
    Metric("time", time_to_arrive, heading="time (s)", style=".1f"),
    SHORTEST_PATH,
    SPL,
    dataclasses.replace(RETURN, heading=""),
]
