"""Registers tasks with Gymnasium, without loading anything heavy."""

from typing import Any

import gymnasium

ENTRY_POINT = "gym_robust_nav.envs.single:RobotEnv"


def register_env(env_id: str, task: Any, step_limit: int) -> None:
    """`task` is a class, or its place as "module:name"."""
    gymnasium.registry.pop(env_id, None)  # A notebook's cell may run twice.
    gymnasium.register(
        env_id,
        entry_point=ENTRY_POINT,
        vector_entry_point="gym_robust_nav.envs.vector:RobotVectorEnv",
        max_episode_steps=step_limit,
        kwargs={"task": task},
        # The envs enforce the order of calls themselves, and each wrapper costs a tenth of a step.
        order_enforce=False,
        disable_env_checker=True,
    )
