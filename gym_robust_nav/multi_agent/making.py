"""Makes either PettingZoo form of a task, from its Gymnasium id."""

from typing import Any

import gymnasium as gym
from pettingzoo.utils.conversions import parallel_to_aec

from gym_robust_nav import KHEPERA, KHEPERA_V1, LIDAR, NAVIGATION
from gym_robust_nav.multi_agent.crowd import CrowdEnv
from gym_robust_nav.task import find_task

NAMES = {
    NAVIGATION: "robust_nav_v0",
    KHEPERA: "khepera_wall_follow_v0",
    KHEPERA_V1: "khepera_wall_follow_v1",
    LIDAR: "lidar_nav_v0",
}


def parallel_env(env_id: str, robots: int = 4, **keywords: Any) -> CrowdEnv:
    """For any registered task. It takes `max_cycles`, and the keywords of the single env."""
    task = find_task(env_id)
    keywords.setdefault("max_cycles", usual_limit(task.env_id))
    return CrowdEnv(task, NAMES.get(task.env_id, task.env_id), robots, **keywords)


def aec_env(env_id: str, robots: int = 4, **keywords: Any) -> Any:
    """The robots choose in turn, and all move once the last has chosen."""
    return parallel_to_aec(parallel_env(env_id, robots, **keywords))


def usual_limit(env_id: str) -> int | None:
    return gym.spec(env_id).max_episode_steps
