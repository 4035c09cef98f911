"""Gymnasium environments for robots that must survive a changed world or a broken sensor.

Importing this package registers the environments, and loads nothing heavy.
"""

from typing import TYPE_CHECKING, Any

import gymnasium

if TYPE_CHECKING:
    from gym_robust_nav.robustness import evaluate as evaluate

NAVIGATION = "RobustNav-v0"
KHEPERA = "KheperaWallFollow-v0"
KHEPERA_V1 = "KheperaWallFollow-v1"

for _id, _name, _limit in (
    (NAVIGATION, "RobustNav", 10_000),
    (KHEPERA, "KheperaWallFollow", 1_000),
    (KHEPERA_V1, "KheperaWallFollowV1", 1_000),
):
    gymnasium.register(
        _id,
        entry_point=f"gym_robust_nav.envs.single:{_name}Env",
        vector_entry_point=f"gym_robust_nav.envs.vector:{_name}VectorEnv",
        max_episode_steps=_limit,
        # The envs enforce the order of calls themselves, and each wrapper costs a tenth of a step.
        order_enforce=False,
        disable_env_checker=True,
    )


def __getattr__(name: str) -> Any:
    if name == "evaluate":  # it brings numba with it
        from gym_robust_nav.robustness import evaluate

        return evaluate
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
