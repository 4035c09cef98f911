"""Each robot has its own start and target, and leaves on arrival."""

import functools

from gym_robust_nav import NAVIGATION
from gym_robust_nav.multi_agent import making

parallel_env = functools.partial(making.parallel_env, NAVIGATION)
env = functools.partial(making.aec_env, NAVIGATION)
