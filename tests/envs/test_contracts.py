"""Gymnasium's own checkers, for every id."""

import gymnasium as gym
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.utils.env_checker import check_env
from gymnasium.utils.env_match import check_environments_match

from gym_robust_nav import KHEPERA, KHEPERA_V1, LIDAR, NAVIGATION
from gym_robust_nav.task import TASKS
from tests.wrappers.lanes import FAULTS, assert_same

IDS = [env_id for env_id, task in TASKS.items() if task.__module__.startswith("gym_robust_nav.")]
CHANGING = {"faults": FAULTS, "drift_every": 3, "disturbance": 1.0}
VARIANTS = [
    *((env_id, {}) for env_id in IDS),
    *((env_id, CHANGING | ({"map": "field"} if env_id == LIDAR else {})) for env_id in IDS),
    (LIDAR, {"map": "thicket", "robot": "jackal", "people": 2}),
    (NAVIGATION, {"observation": "paper", "layout": None}),
    (KHEPERA, {"map": "garden", "start": "anywhere", "sensor_model": "measured"}),
]


def test_every_id_is_covered():
    assert sorted(IDS) == [KHEPERA, KHEPERA_V1, LIDAR, NAVIGATION]


@pytest.mark.parametrize(("env_id", "settings"), VARIANTS)
def test_check_env(env_id, settings, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")  # it tries every render mode
    check_env(gym.make(env_id, **settings).unwrapped, skip_render_check=bool(settings))


@pytest.mark.parametrize(("env_id", "settings"), VARIANTS)
def test_a_spec_remakes_its_env_from_json(env_id, settings):
    env = gym.make(env_id, disable_env_checker=False, **settings)
    check_environments_match(env, gym.make(EnvSpec.from_json(env.spec.to_json())), num_steps=30)


@pytest.mark.parametrize("env_id", IDS)
def test_a_vector_spec_remakes_its_env(env_id):
    env = gym.make_vec(env_id, 3, autoreset_mode="SameStep", faults=FAULTS)
    again = gym.make_vec(EnvSpec.from_json(env.spec.to_json()))
    assert again.autoreset_mode is env.autoreset_mode
    assert_same(env.reset(seed=1), again.reset(seed=1))
    assert env.reset()[0] in env.observation_space


def test_spawned_workers_need_no_import():
    keywords = {"context": "spawn"}
    workers = gym.make_vec(f"gym_robust_nav:{KHEPERA}", 1, "async", keywords)
    try:
        assert_same(workers.reset(seed=1), gym.make_vec(KHEPERA, 1).reset(seed=1))
    finally:
        workers.close()
