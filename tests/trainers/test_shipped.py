"""The shipped controllers load by name, and are as good as the results page says."""

import pytest

from gym_robust_nav import evaluate
from gym_robust_nav.robustness import Condition
from trainers import load_policy

ACCIDENT = {"env": {"faults": [{"kind": "stuck", "sensor": 5, "start": 500}]}, "steps": 2_000}


@pytest.mark.parametrize(
    ("name", "condition", "least"),
    [
        ("gp-paper", Condition("disturbed", {"disturbance": 0.6}), 0.7),
        ("gp-robust", Condition("all moved", {"disturbance": 1.0}), 0.95),
        ("gnp-paper", Condition("healthy", {}), 0.8),
        ("gnp-robust", Condition("accident", **ACCIDENT, score_after=1_000), 0.8),
        ("cma-robust", Condition("healthy", {}), 0.8),
        ("cma-robust", Condition("accident", **ACCIDENT, score_after=1_000), 0.65),
        ("ppo-jackal", Condition("thickets", {}), 0.9),
        ("ppo-turtlebot3", Condition("rooms", {"people": 0, "target_distance": (1, 5)}), 0.85),
    ],
)
def test_a_shipped_controller_does_its_job(name, condition, least):
    report = evaluate(load_policy(name), None, condition, 100, path_ratio=False)
    assert report.estimate(report.trials[0]).mean >= least
