"""The suites that only navigation has."""

from gym_robust_nav.robustness.suites import SuiteMaker, arenas

SUITES = {"arenas-v0": SuiteMaker(lambda task: arenas(start=None, target=None, coverage=0.05))}
