"""Gymnasium environments for robots that must survive a changed world or a broken sensor.

Importing this package registers the environments, and loads nothing heavy.
"""

import importlib
from typing import TYPE_CHECKING, Any

from gym_robust_nav.registration import register_env

if TYPE_CHECKING:
    from gym_robust_nav.robustness import evaluate as evaluate
    from gym_robust_nav.robustness import stress as stress

NAVIGATION = "RobustNav-v0"
KHEPERA = "KheperaWallFollow-v0"
KHEPERA_V1 = "KheperaWallFollow-v1"
LIDAR = "LidarNav-v0"

register_env(NAVIGATION, "gym_robust_nav.tasks.navigation:Navigation", 10_000)
register_env(KHEPERA, "gym_robust_nav.tasks.khepera:Khepera", 1_000)
register_env(KHEPERA_V1, "gym_robust_nav.tasks.khepera:KheperaV1", 1_000)
register_env(LIDAR, "gym_robust_nav.tasks.lidar:LidarNav", 1_000)


def __getattr__(name: str) -> Any:
    if name in ("evaluate", "stress"):  # They bring numba with them.
        return getattr(importlib.import_module("gym_robust_nav.robustness"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
