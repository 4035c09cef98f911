"""One seed gives one episode, however it is run. tests/test_hosts.py adds other processes."""

import pickle
import random

import gymnasium as gym
import numpy as np
import pytest

from gym_robust_nav import KHEPERA
from gym_robust_nav.seeds import Purpose, derive_seeds
from gym_robust_nav.wrappers import BreakSensors, vector
from tests.episodes import each_task, make, make_vec, observe, script

RANDOM = {"disturbance": 1, "faults": {"kind": "noise", "sensor": "random", "value": 0.1}}


@each_task
def test_batch_size_and_threads_change_nothing(env_id):
    actions, alone = script(env_id, 40), make(env_id, drift_every=25, **RANDOM)
    for lanes, threads in (1, 1), (64, 1), (2_049, 2):  # small batches stay on one thread
        envs = make_vec(env_id, lanes, threads=threads, drift_every=25, **RANDOM)
        seen = [envs.reset(seed=7)[0], *(envs.step(np.repeat([a], lanes, 0))[0] for a in actions)]
        for lane in {0, lanes // 2, lanes - 1}:
            assert (
                np.array(seen)[:, lane].tobytes()
                == observe(alone, actions, seed=7 + lane).tobytes()
            )


@each_task
def test_every_bit_of_a_seed_counts(env_id):
    env, worlds = make(env_id, **RANDOM), set()
    seeds = [0, 1, 2**32, 2**63 - 1, 2**63, 2**64 - 1, 2**64, 10**30]
    for seed in seeds:
        env.reset(seed=seed)
        worlds.add(env.unwrapped.world.obstacle_positions.tobytes())
    assert len(worlds) == len(seeds)


@each_task
def test_a_seed_fixes_the_episodes_after_it_whatever_happens_in_them(env_id):
    env, actions = make(env_id, drift_every=10, **RANDOM), script(env_id, 30)
    first, second = observe(env, actions, seed=np.int64(5)), observe(env, actions)
    assert not np.array_equal(first, second)
    assert not np.array_equal(second, observe(env, actions, seed=6))
    env.reset(seed=5)
    np.testing.assert_array_equal(observe(env, actions), second)


NOISE = {"kind": "noise", "sensor": [0, 1, 2, 3], "value": 0.1}
FORMS = {
    "single": lambda: gym.make(KHEPERA, **RANDOM),
    "vector": lambda: gym.make_vec(KHEPERA, 3, **RANDOM),
    "wrapped": lambda: BreakSensors(gym.make("CartPole-v1"), NOISE),
    "wrapped vector": lambda: vector.BreakSensors(gym.make_vec(KHEPERA, 3), NOISE),
    "wrapped sync": lambda: vector.BreakSensors(gym.make_vec("CartPole-v1", 3, "sync"), NOISE),
}


@pytest.mark.parametrize("form", FORMS)
def test_np_random_seed_repeats_an_unseeded_episode(form):
    env = FORMS[form]()
    first, second = env.reset()[0], env.reset()[0]
    assert not np.array_equal(first, second)
    np.testing.assert_array_equal(env.reset(seed=env.np_random_seed)[0], first)
    np.testing.assert_array_equal(env.reset()[0], second)


@pytest.mark.parametrize("seed", [np.int64(4), [9, None, 2]])
def test_np_random_seed_follows_any_seed_of_a_vector_env(seed):
    envs = FORMS["vector"]()
    first = envs.reset(seed=seed)[0]
    np.testing.assert_array_equal(envs.reset(seed=envs.np_random_seed)[0], first)


@pytest.mark.parametrize("form", [*FORMS][:-1])  # `SyncVectorEnv` has no generator of its own
def test_an_assigned_generator_fixes_the_episodes_that_follow(form):
    def episodes(seed):
        env.np_random = np.random.default_rng(seed)
        return [env.reset()[0].tobytes() for _ in range(2)]

    env = FORMS[form]()
    assert episodes(0) == episodes(0)
    assert len({*episodes(0), *episodes(1)}) == 4


def test_the_wrapper_and_the_keyword_draw_alike_from_an_assigned_generator():
    envs = gym.make(KHEPERA, faults=NOISE), BreakSensors(gym.make(KHEPERA), NOISE)
    for env in envs:
        env.np_random = np.random.default_rng(0)
    with pytest.raises(ValueError, match="does not fit"):
        envs[0].reset(options={"pose": (-50, -50)})  # which must leave the generator alone
    for _ in range(2):
        np.testing.assert_array_equal(*(env.reset()[0] for env in envs))


def test_envs_with_no_seed_differ():
    assert len({gym.make(KHEPERA, **RANDOM).reset()[0].tobytes() for _ in range(3)}) > 1


def test_world_start_and_noise_have_their_own_streams():
    def episode(**settings):
        env = gym.make(KHEPERA, **{"disturbance": 1, "displacement": 0.01, **settings})
        env.reset(seed=3)
        start = env.unwrapped.pose
        env.step([-1, 1])
        turn = np.exp(1j * (env.unwrapped.pose[2] - start[2]))
        return env.unwrapped.world.obstacle_positions.tolist(), start, turn

    world, start, turn = episode()
    assert episode(noise=0)[:2] == (world, start)
    assert episode(start="anywhere")[::2] == (world, pytest.approx(turn))
    assert episode(disturbance=0)[1:] == (start, turn)


@each_task
def test_global_generators_are_untouched(env_id):
    before = pickle.dumps([random.getstate(), np.random.get_state()])
    for env in make(env_id, **RANDOM), make_vec(env_id, 2, **RANDOM):
        observe(env, script(env_id, 5))
        observe(env, script(env_id, 5), seed=0)
    assert pickle.dumps([random.getstate(), np.random.get_state()]) == before


def test_derived_seeds_never_meet():
    paths = [(), (0,), (1,), (0, 0), (0, 1), (1, 0), (2**32,), (0, 2**32), (2**32, 0), (0, 1, 0)]
    seeds = [derive_seeds(purpose, 500, *path) for purpose in Purpose for path in paths]
    assert len(np.unique(seeds)) == np.size(seeds)
    np.testing.assert_array_equal(derive_seeds(Purpose.TRAINING, 3), seeds[0][:3])


def test_paths_of_large_numbers_stay_apart():
    first, second = (
        derive_seeds(Purpose.TEST, 1, *path) for path in [(2**32, 5), (0, 1 + 5 * 2**32)]
    )
    assert first != second
