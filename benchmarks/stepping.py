"""Workloads that step envs.

The scripted controllers drive once, untimed. Their actions are then replayed from the same seed,
so the robots follow walls and cross the clutter, resets count, and the policy does not.
"""

import functools
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np

from benchmarks.timing import Timing, Workload, timed
from gym_robust_nav._native import Array
from gym_robust_nav.multi_agent import parallel_env
from gym_robust_nav.robustness.policy import Policy, adapt
from gym_robust_nav.task import Task

STEPS = 2_400  # long enough for every lane to end an episode or two
RECORDED_LANES = 1_024  # more lanes repeat these
TWO_FAULTS = [{"kind": "stuck", "sensor": 0}, {"kind": "noise", "sensor": 1, "value": 0.1}]
DRAWN_FAULTS = [
    {"kind": "noise", "sensor": 1, "value": (0.02, 0.2), "start": (0, 500), "chance": 0.5},
    {
        "kind": "one_of",
        "faults": [
            {"kind": "stuck", "sensor": "random", "start": (0, 500)},
            {"kind": "gain", "sensor": "random", "value": (0.5, 1.5)},
        ],
    },
]
_NOT_PHYSICS = ("observation", "faults", "threads", "autoreset_mode", "render_mode", "fault_info")


def record(env_id: str, lanes: int, steps: int, settings: dict[str, Any], mode: str) -> Array:
    """Actions [step, lane], for lanes seeded by `lane_seeds`."""
    physics = {name: value for name, value in settings.items() if name not in _NOT_PHYSICS}
    env: Any = gym.make_vec(env_id, min(lanes, RECORDED_LANES), autoreset_mode=mode, **physics)
    policy, actions = _driver(env.unwrapped.task), []
    observations, rewards = env.reset(seed=0)[0], np.zeros(env.num_envs)
    policy.reset(np.arange(env.num_envs))
    for _ in range(steps):
        actions.append(policy.act(observations, rewards))
        observations, rewards, *_ = env.step(actions[-1])
    return np.array(actions, env.action_space.dtype).take(range(lanes), axis=1, mode="wrap")


def _driver(task: Task) -> Policy:
    policy: Policy = task.baselines()[0]()
    adapt(policy, task)
    return policy


def lane_seeds(lanes: int) -> list[int]:
    return [lane % RECORDED_LANES for lane in range(lanes)]


def single(env_id: str, wrap: Callable[[Any], Any] | None = None, **settings: Any) -> Workload:
    env = gym.make(env_id, **settings)
    actions = list(record(env_id, 1, 10 * STEPS, settings, "SameStep")[:, 0])
    return _replay_single(wrap(env) if wrap else env, actions)


def vector(
    env_id: str,
    lanes: int = 1_024,
    wrap: Callable[[Any], Any] | None = None,
    steps: int = STEPS,
    **settings: Any,
) -> Workload:
    env = gym.make_vec(env_id, lanes, **settings)
    steps = steps if lanes <= RECORDED_LANES else steps // 2
    actions = record(env_id, lanes, steps, settings, settings.get("autoreset_mode", "NextStep"))
    return _replay_vector(wrap(env) if wrap else env, actions, lane_seeds(lanes))


def stable_baselines(env_id: str, lanes: int, steps: int = STEPS) -> Workload:
    from gym_robust_nav.sb3 import make_vec_env

    env, actions = make_vec_env(env_id, lanes), record(env_id, lanes, steps, {}, "SameStep")

    def run() -> Timing:
        env.seed(0)
        env.reset()
        return timed(lambda: all(map(env.step, actions)), steps * lanes)

    return run


def crowd(env_id: str, robots: int) -> Workload:
    """Agent-steps through PettingZoo's parallel API."""
    env = parallel_env(env_id, robots)
    policy = _driver(env.task)
    turns: list[dict[str, Any] | None] = []  # None is a reset
    observations, _ = env.reset(seed=0)
    policy.reset(np.arange(robots))
    for _ in range(STEPS):
        if not env.agents:
            observations, _ = env.reset()
            turns.append(None)
        anyone = observations[env.agents[0]]
        seen = np.array([observations.get(agent, anyone) for agent in env.possible_agents])
        chosen = dict(zip(env.possible_agents, policy.act(seen, np.zeros(robots)), strict=True))
        turns.append({agent: chosen[agent] for agent in env.agents})
        observations, *_ = env.step(turns[-1])

    def play() -> None:
        env.reset(seed=0)
        for actions in turns:
            env.reset() if actions is None else env.step(actions)

    return lambda: timed(play, sum(len(actions) for actions in turns if actions))


@functools.cache
def single_cartpole() -> Workload:
    actions = list(np.random.default_rng(0).integers(2, size=10 * STEPS))
    return _replay_single(gym.make("CartPole-v1"), actions)


@functools.cache
def vector_cartpole() -> Workload:
    actions = np.random.default_rng(0).integers(2, size=(STEPS, 1_024))
    return _replay_vector(gym.make_vec("CartPole-v1", 1_024), actions, 0)


def random_play(env: gym.Env[Any, Any], steps: int) -> Workload:
    env.action_space.seed(0)
    return _replay_single(env, [env.action_space.sample() for _ in range(steps)])


def _replay_single(env: gym.Env[Any, Any], actions: list[Any]) -> Workload:
    def play() -> None:
        env.reset(seed=0)
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()

    return lambda: timed(play, len(actions))


def _replay_vector(env: Any, actions: Array, seed: Any) -> Workload:
    def run() -> Timing:
        env.reset(seed=seed)  # the autoresets that follow are timed
        return timed(lambda: all(map(env.step, actions)), actions.shape[0] * actions.shape[1])

    return run
