"""`evaluate` of a shipped champion on its default suite, and the same episodes with no report.

Both count episodes, on one thread.
"""

from typing import Any

import numpy as np

from benchmarks.timing import Timing, Workload, timed
from gym_robust_nav import evaluate
from gym_robust_nav.sim.rollout import EPISODE, Rollouts
from trainers import load_policy
from trainers.gp.controller import Programs
from trainers.gp.program import Program


def evaluated(name: str, **keywords: Any) -> Workload:
    """It includes planning, every metric, and the tables with their intervals."""
    policy, counts = load_policy(name), []

    def work() -> None:
        report = evaluate(policy, threads=1, **keywords)
        report.as_text()
        counts.append(len(report.trials) * len(report.seeds))

    def run() -> Timing:
        seconds = timed(work)[1]
        return counts[-1], seconds

    return run


def bare_rollouts(name: str) -> Workload:
    """The compiled rollouts that trained it, shortcuts and all. They give only returns and success.

    Building their envs is not timed, but drawing the episodes' worlds and starts is.
    """
    policy = load_policy(name)
    report, individual = evaluate(policy, path_ratio=False), policy.champion.controller
    episodes, jobs = np.zeros(len(report.seeds), EPISODE), []
    episodes["episode"] = range(len(episodes))
    for trial in report.trials:
        controller = policy.controller
        if isinstance(individual, Program):
            controller = Programs(individual.symbols[None], trial.task).controller
        jobs.append((Rollouts(trial.task, len(episodes), trial.steps), controller, trial))

    def work() -> None:
        for rollouts, controller, trial in jobs:
            rollouts.begin(report.seeds)
            rollouts.play(controller, episodes)
            assert (episodes["steps"] == trial.outcomes["steps"]).all()

    return lambda: timed(work, len(jobs) * len(episodes))
