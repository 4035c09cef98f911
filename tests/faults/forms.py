"""Plays the same episodes through each of the six ways to give faults."""

from typing import NamedTuple

import gymnasium as gym
import numpy as np
import pytest

from gym_robust_nav import wrappers
from gym_robust_nav.multi_agent import parallel_env
from gym_robust_nav.wrappers import parallel

WRAPPERS = {
    "single": wrappers.BreakSensors,
    "vector": wrappers.vector.BreakSensors,
    "parallel": parallel.BreakSensors,
}
KEYWORDS = [f"{kind} keyword" for kind in WRAPPERS]
every_form = pytest.mark.parametrize("form", [*KEYWORDS, *(f"{kind} wrapper" for kind in WRAPPERS)])
every_keyword = pytest.mark.parametrize("form", KEYWORDS)


class Played(NamedTuple):
    """The arrays are [episode, step, value], and step 0 is the reset."""

    seen: np.ndarray
    true: np.ndarray
    faulty: np.ndarray
    poses: np.ndarray
    rewards: np.ndarray
    drawn: list


def make(form, env_id, faults, envs=1, **settings):
    kind, way = form.split()
    keywords = {"faults": faults, "fault_info": True}
    settings |= keywords if way == "keyword" else {}
    if kind == "vector":
        env = gym.make_vec(env_id, envs, **settings)
    else:
        env = (
            gym.make(env_id, **settings)
            if kind == "single"
            else parallel_env(env_id, 1, **settings)
        )
    return env if way == "keyword" else WRAPPERS[kind](env, **keywords)


def play(form, env_id, faults, actions=(), seeds=(0,), **settings):
    env = make(form, env_id, faults, len(seeds), **settings)
    if form.startswith("vector"):
        seen, info = env.reset(seed=list(seeds))
        rows, drawn = (
            [_row(seen, np.zeros(len(seeds)), info, env.unwrapped.poses)],
            env.drawn_faults,
        )
        for action in actions:
            seen, rewards, _, _, info = env.step([action] * len(seeds))
            rows.append(_row(seen, rewards, info, env.unwrapped.poses))
        return Played(*(np.stack(column, axis=1) for column in zip(*rows, strict=True)), drawn)
    run = _single_episode if form.startswith("single") else _parallel_episode
    episodes, drawn = zip(*(run(env, seed, actions) for seed in seeds), strict=True)
    columns = [[[row[i] for row in rows] for rows in episodes] for i in range(5)]
    return Played(*map(np.array, columns), list(drawn))


def _row(seen, reward, info, pose):
    return seen, info["true_observation"], info["faulty"], pose, reward


def _single_episode(env, seed, actions):
    seen, info = env.reset(seed=seed)
    rows = [_row(seen, 0.0, info, env.unwrapped.pose)]
    for action in actions:
        seen, reward, _, _, info = env.step(action)
        rows.append(_row(seen, reward, info, env.unwrapped.pose))
    return rows, env.get_wrapper_attr("drawn_faults")


def _parallel_episode(env, seed, actions, agent="robot_0"):
    seen, infos = env.reset(seed=seed)
    rows = [_row(seen[agent], 0.0, infos[agent], env.poses[agent])]
    for action in actions:
        seen, rewards, _, _, infos = env.step({agent: action})
        rows.append(_row(seen[agent], rewards[agent], infos[agent], env.poses[agent]))
    return rows, env.drawn_faults[agent]
