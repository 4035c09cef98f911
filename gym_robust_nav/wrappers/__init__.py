"""`BreakSensors` for single envs. `.vector` and `.parallel` have it for the other kinds."""

from gym_robust_nav.wrappers import vector
from gym_robust_nav.wrappers.single import BreakSensors

__all__ = ["BreakSensors", "vector"]
