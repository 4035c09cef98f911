"""Several robots in one world, as PettingZoo envs. Importing this registers them there."""

import functools

import pettingzoo

from gym_robust_nav.multi_agent import (
    khepera_wall_follow_v0,
    khepera_wall_follow_v1,
    lidar_nav_v0,
    robust_nav_v0,
)
from gym_robust_nav.multi_agent.making import NAMES, aec_env, parallel_env, usual_limit

__all__ = [
    "aec_env",
    "khepera_wall_follow_v0",
    "khepera_wall_follow_v1",
    "lidar_nav_v0",
    "parallel_env",
    "robust_nav_v0",
]

for _id, _name in NAMES.items():
    for _kind, _make in ("aec", aec_env), ("parallel", parallel_env):
        # To ask for no limit, `pettingzoo.make` leaves the keyword out.
        _unlimited = functools.partial(_make, _id, max_cycles=None)
        pettingzoo.register(
            _kind, f"gym_robust_nav/{_name}", _unlimited, max_cycles=usual_limit(_id)
        )
