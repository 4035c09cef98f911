"""The shipped controllers load by name, and are as good as the results page says."""

import pytest

from gym_robust_nav import evaluate
from gym_robust_nav.robustness import Condition
from trainers import load_policy

DEAD_SIDE = {"faults": [{"kind": "stuck", "sensor": 5, "start": 100}]}


@pytest.mark.parametrize(
    ("name", "env", "least"),
    [
        ("gp-paper", {"disturbance": 0.6}, 0.7),
        ("gp-robust", {"disturbance": 1.0}, 0.95),
        ("gnp-paper", {}, 0.8),
        ("gnp-robust", DEAD_SIDE, 0.75),
    ],
)
def test_a_shipped_controller_does_its_job(name, env, least):
    report = evaluate(load_policy(name), None, [Condition("test", env)], 100, path_ratio=False)
    assert report.estimate(report.trials[0]).mean >= least
