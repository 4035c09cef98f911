"""Wall following, on the robot of Michel's Khepera Simulator 2.0. Units are mm."""

from gym_robust_nav.tasks.khepera.config import Khepera, KheperaV1

__all__ = ["Khepera", "KheperaV1"]
