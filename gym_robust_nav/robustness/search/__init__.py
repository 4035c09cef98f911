"""The stress search, which looks for the smallest things that break a policy."""

from gym_robust_nav.robustness.search.findings import Findings
from gym_robust_nav.robustness.search.stress_test import stress
from gym_robust_nav.robustness.search.tester import Finding

__all__ = ["Finding", "Findings", "stress"]
