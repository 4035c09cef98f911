"""Spends episodes on the contestants that could still win."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from gym_robust_nav.jit import Array
from trainers.trials.protocol import OUTCOME, Contestants, Trials


class Race(NamedTuple):
    order: Array  # the contestants, best first
    merit: Array  # [contestant]: on the episodes that it ran
    outcomes: Array  # OUTCOME [contestant, episode]; an episode that it did not run has 0 steps


def race(
    trials: Trials,
    contestants: Contestants,
    who: Array,
    rounds: Sequence[int],
    survival: float,
    least: int,
    merit_of: Callable[[Array], Array],
) -> Race:
    """Run rounds that end at these episode counts. After each, only the best share goes on.

    At least `least` go on, and whoever lasts longer ranks higher. Results index into `who`.
    """
    outcomes = np.zeros((len(who), rounds[-1]), OUTCOME)
    merit = np.zeros(len(who))
    order, running = np.arange(len(who)), len(who)
    for done, total in zip([0, *rounds], rounds, strict=False):
        ahead = order[:running]
        outcomes[ahead, done:total] = trials.run(contestants, who[ahead], range(done, total))
        merit[ahead] = merit_of(outcomes[ahead, :total])
        order[:running] = ahead[np.argsort(-merit[ahead], kind="stable")]
        running = min(running, max(least, round(survival * running)))
    return Race(order, merit, outcomes)
