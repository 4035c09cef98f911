"""The shipped controllers load by name, and are as good as the results page says."""

import numpy as np
import pytest

from gym_robust_nav import evaluate
from gym_robust_nav.robustness import Condition
from trainers import load_policy

ACCIDENT = {"env": {"faults": [{"kind": "stuck", "sensor": 5, "start": 500}]}, "steps": 2_000}
SECTOR = {"kind": "stuck", "sensor": "random", "width": 8}


@pytest.mark.parametrize(
    ("name", "condition", "least"),
    [
        ("gp-paper", Condition("disturbed", {"disturbance": 0.6}), 0.7),
        ("gp-robust", Condition("all moved", {"disturbance": 1.0}), 0.95),
        ("gnp-paper", Condition("healthy", {}), 0.8),
        ("gnp-robust", Condition("accident", **ACCIDENT, score_after=1_000), 0.8),
        ("cma-robust", Condition("healthy", {}), 0.8),
        ("ppo-jackal", Condition("thickets", {}), 0.9),
        ("ppo-jackal", Condition("blind sector", {"faults": [SECTOR | {"value": 1}]}), 0.85),
        ("ppo-turtlebot3", Condition("dead sector", {"faults": [SECTOR]}), 0.75),
        ("ppo-turtlebot3", Condition("rooms", {"people": 0, "target_distance": (1, 5)}), 0.85),
    ],
)
def test_a_shipped_controller_does_its_job(name, condition, least):
    report = evaluate(load_policy(name), None, condition, 100, path_ratio=False)
    assert report.estimate(report.trials[0]).mean >= least


@pytest.mark.parametrize(
    ("kind", "value"), [("stuck", 0), ("stuck", 1), ("noise", 0.15), ("bias", 0.3)]
)
def test_cma_robust_survives_a_fault_on_any_sensor(kind, value):
    faults = [{"kind": kind, "value": value, "sensor": sensor, "start": 500} for sensor in range(8)]
    suite = [Condition(f"{f}", {"faults": [f]}, steps=2_000, score_after=1_000) for f in faults]
    report = evaluate(load_policy("cma-robust"), None, suite, 50)
    assert min(report.estimate(trial).mean for trial in report.trials) >= 0.65


def test_cma_robust_covers_the_walls():
    report = evaluate(load_policy("cma-robust"), None, "nominal", 200)
    assert report.trials[0].outcomes["wall_covered"].mean() >= 0.74


def test_ppo_turtlebot3_drives_forwards():
    [trial] = evaluate(load_policy("ppo-turtlebot3"), None, "nominal", 10, trajectories=10).trials
    speeds = np.concatenate([each.actions[:, 0] for each in trial.trajectories])
    assert (speeds > 0).mean() > 0.7
