"""What a report on wall following measures."""

import dataclasses

from gym_robust_nav.robustness.intervals import Bounds
from gym_robust_nav.robustness.metrics import (
    BUMPS,
    RECOVERED,
    RETURN,
    SCORE,
    SHARE,
    STEPS_TO_RECOVER,
    Batch,
    Metric,
)
from gym_robust_nav.tasks.khepera.coverage import WallCoverage


def _returns(batch: Batch) -> Bounds:
    least, most = batch.rewards.range
    return least * batch.step_limit, most * batch.step_limit


WALL_COVERED = Metric(
    "wall_covered",
    lambda batch: batch.watched(WallCoverage, WallCoverage.shares),
    SHARE,
    heading="wall",
    style=".0%",
    watcher=WallCoverage,
)
METRICS = [
    SCORE,
    WALL_COVERED,
    BUMPS,
    RECOVERED,
    STEPS_TO_RECOVER,
    dataclasses.replace(RETURN, bounds=_returns, heading=""),
]
