"""Measures how robust a policy is: the same unseen episodes, under many conditions."""

from gym_robust_nav.robustness.conditions import Condition, Suite
from gym_robust_nav.robustness.evaluation import evaluate
from gym_robust_nav.robustness.intervals import Estimate
from gym_robust_nav.robustness.metrics import Metric
from gym_robust_nav.robustness.policy import Policy
from gym_robust_nav.robustness.report import Report
from gym_robust_nav.robustness.sb3_policy import SB3Policy
from gym_robust_nav.robustness.search import Finding, Findings, stress
from gym_robust_nav.robustness.suites import SuiteMaker
from gym_robust_nav.robustness.trajectories import Trajectory

__all__ = [
    "Condition",
    "Estimate",
    "Finding",
    "Findings",
    "Metric",
    "Policy",
    "Report",
    "SB3Policy",
    "Suite",
    "SuiteMaker",
    "Trajectory",
    "evaluate",
    "stress",
]
