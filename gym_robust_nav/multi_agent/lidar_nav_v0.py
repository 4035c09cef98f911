"""Each robot has its own start and target, and leaves on arrival or contact."""

import functools

from gym_robust_nav import LIDAR
from gym_robust_nav.multi_agent import making

parallel_env = functools.partial(making.parallel_env, LIDAR)
env = functools.partial(making.aec_env, LIDAR)
