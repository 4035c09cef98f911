"""What a report on navigation measures."""

import dataclasses

from gym_robust_nav.robustness.intervals import Bounds
from gym_robust_nav.robustness.metrics import BUMPS, RETURN, STEPS, SUCCESS, Batch
from gym_robust_nav.robustness.shortest import PATH_RATIO, SHORTEST_PATH
from gym_robust_nav.tasks.navigation.step import MOVE_COST


def _returns(batch: Batch) -> Bounds:
    diagonal = batch.each("diagonal").max()
    return -diagonal - MOVE_COST * batch.step_limit, diagonal


METRICS = [
    SUCCESS,
    SHORTEST_PATH,
    PATH_RATIO,
    BUMPS,
    STEPS,
    dataclasses.replace(RETURN, bounds=_returns, heading=""),
]
