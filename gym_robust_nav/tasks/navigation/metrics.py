"""What a report on navigation measures."""

import dataclasses

import numpy as np

from gym_robust_nav.robustness.intervals import Bounds
from gym_robust_nav.robustness.metrics import BUMPS, RETURN, STEPS, SUCCESS, Batch
from gym_robust_nav.robustness.shortest import PATH_RATIO, SHORTEST_PATH
from gym_robust_nav.tasks.navigation.step import MOVE_COST


def _returns(batch: Batch) -> Bounds:
    diagonal = batch.each("diagonal").max()
    return -diagonal - MOVE_COST * batch.step_limit, diagonal


def _ratios(batch: Batch) -> Bounds:
    """A move is one unit long, so no path is longer than the step limit."""
    shortest = SHORTEST_PATH.measure(batch)
    return 0, 0 if shortest is None else batch.step_limit / np.nanmin([np.inf, *shortest])


METRICS = [
    SUCCESS,
    SHORTEST_PATH,
    dataclasses.replace(PATH_RATIO, bounds=_ratios),
    BUMPS,
    STEPS,
    dataclasses.replace(RETURN, bounds=_returns, heading=""),
]
