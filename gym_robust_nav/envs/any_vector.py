"""What works on any Gymnasium vector env, ours or not, under any wrappers."""

from typing import Any

from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv, VectorEnv

from gym_robust_nav._native import Array
from gym_robust_nav.envs.vector import RobotVectorEnv
from gym_robust_nav.task import Task

Envs = VectorEnv[Any, Any, Any]


def autoreset_mode_of(envs: Envs) -> AutoresetMode:
    """The attribute comes first: some versions of `SyncVectorEnv` share their metadata."""
    declared = envs.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP)
    return AutoresetMode(getattr(envs.unwrapped, "autoreset_mode", declared))


def task_of(envs: Envs) -> Task | None:
    inner = envs.unwrapped
    task = getattr(inner, "task", None)
    # Asking a worker for an attribute that it lacks would shut it down.
    if isinstance(inner, SyncVectorEnv | AsyncVectorEnv):
        is_ours = all(inner.call("has_wrapper_attr", name)[0] for name in ("simulation", "task"))
        task = inner.get_attr("task")[0] if is_ours else None
    return task if isinstance(task, Task) else None


def reset_with(envs: Envs, seeds: Array, options: Any = None) -> Any:
    """Reset with a seed for each sub-env, and return the observations."""
    # Other native vector envs take one seed, and give each sub-env a different episode from it.
    takes_lists = isinstance(envs.unwrapped, SyncVectorEnv | AsyncVectorEnv | RobotVectorEnv)
    return envs.reset(seed=(seeds if takes_lists else seeds[0]).tolist(), options=options)[0]
