"""What experiments measure of a champion. Every number is one that `evaluate` gives."""

from typing import Any

import numpy as np

from gym_robust_nav.robustness import evaluate
from gym_robust_nav.robustness.intervals import estimate_mean
from gym_robust_nav.robustness.metrics import SHARE
from trainers.champion import Champion
from trainers.training import Run

CONDITION = "condition/"


def suite_scores(champion: Champion, suite: Any, episodes: int, threads: int) -> dict[str, float]:
    """The mean of the task's main metric, by condition."""
    report = evaluate(champion.policy(), None, suite, episodes, threads=threads, path_ratio=False)
    return {trial.condition.name: report.estimate(trial).mean for trial in report.trials}


def sweep_scores(suite: Any, episodes: int | None, run: Run, threads: int) -> dict[str, float]:
    """The held-out scores, and with a suite a summary of it and each condition's score."""
    scores = {f"held_out/{name}": score for name, score in run.champion.held_out.items()}
    if suite is None:
        return scores
    policy = run.champion.policy()
    report = evaluate(policy, None, suite, episodes, threads=threads, path_ratio=False)
    trials, first = report.trials, report.trials[0]
    tested = {CONDITION + trial.condition.name: report.estimate(trial).mean for trial in trials}
    scores["suite/mean"] = estimate_mean(list(tested.values())).mean
    scores["suite/worst"] = min(tested.values())
    for name in first.metrics:  # The other shares count too, if every episode has them.
        least = np.min([np.mean(trial.outcomes.get(name, np.nan)) for trial in trials])
        if name != first.main and first.bounds.get(name) == SHARE and not np.isnan(least):
            scores[f"suite/least_{name}"] = float(least)
    return scores | tested
