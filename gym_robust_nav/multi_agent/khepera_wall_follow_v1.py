"""Kheperas follow the walls of one arena, and earn nothing for following each other."""

import functools

from gym_robust_nav import KHEPERA_V1
from gym_robust_nav.multi_agent import making

parallel_env = functools.partial(making.parallel_env, KHEPERA_V1)
env = functools.partial(making.aec_env, KHEPERA_V1)
