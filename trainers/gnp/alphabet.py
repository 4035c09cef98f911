"""The thresholds and the actions that genes are drawn from, in any env."""

from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np

from gym_robust_nav._native import Array
from gym_robust_nav.envs.any_vector import autoreset_mode_of
from trainers.env import TrainingEnv
from trainers.fitness import Interface

_THRESHOLDS = 1_024  # on the Khepera, the readings 0 to 1023
_LEVELS = 21  # and the speeds -10 to 10
_SAMPLED_STEPS, _SAMPLED_ENVS = 200, 32


@dataclass(frozen=True)
class Alphabet:
    thresholds: Array  # float32 [sensor, choice]
    levels: Array  # float32 [action, choice]
    ports: Interface


def alphabet_of(env: TrainingEnv, skew: float = 1.0, least_threshold: float = 0.0) -> Alphabet:
    shares = np.linspace(least_threshold ** (1 / skew), 1, _THRESHOLDS) ** skew
    thresholds = _thresholds(env, shares)
    actions = env.action_space
    if isinstance(actions, gym.spaces.Discrete):
        levels = actions.start + np.arange(actions.n)[None]
    elif isinstance(actions, gym.spaces.Box) and len(actions.shape) == 1 and actions.is_bounded():
        levels = np.linspace(actions.low.astype(float), actions.high.astype(float), _LEVELS, axis=1)
        if skew != 1:  # each level is listed as often as it should be drawn
            shares = 1 - np.linspace(1, 0, 4 * _LEVELS) ** skew
            levels = levels[:, np.round(shares * (_LEVELS - 1)).astype(int)]
    else:
        raise ValueError(f"GNP needs Discrete actions, or a flat and bounded Box, not {actions}")
    return Alphabet(thresholds.astype(np.float32), levels.astype(np.float32), env.interface)


def _thresholds(env: TrainingEnv, shares: Array) -> Array:
    """Spread over a sensor's range or, if it has none, over what it reads in random play."""
    space: Any = env.observation_space
    bounded = np.maximum(np.abs(space.low), np.abs(space.high)) < 1e6
    low, high = (np.where(bounded, bound.astype(float), 0) for bound in (space.low, space.high))
    thresholds = low[:, None] + np.outer(high - low, shares)
    if not bounded.all():
        quantiles = np.nanquantile(_random_play(env.vector_env(_SAMPLED_ENVS)), shares, axis=0)
        thresholds[~bounded] = quantiles.T[~bounded]
    return np.asarray(thresholds)


def _random_play(envs: gym.vector.VectorEnv[Any, Any, Any]) -> Array:
    envs.action_space.seed(0)
    seen = [envs.reset(seed=0)[0].copy()]
    for _ in range(_SAMPLED_STEPS):
        observations, _, terminated, truncated, _ = envs.step(envs.action_space.sample())
        seen.append(observations.copy())
        ended = terminated | truncated
        if autoreset_mode_of(envs) is gym.vector.AutoresetMode.DISABLED and ended.any():
            envs.reset(options={"reset_mask": ended})
    return np.concatenate(seen)
