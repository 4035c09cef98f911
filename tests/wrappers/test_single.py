import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.spaces import Box
from gymnasium.utils.env_checker import check_env

from gym_robust_nav import KHEPERA, NAVIGATION
from gym_robust_nav.faults import Bias, Delay, Gain, Noise, Stuck, WeakWheel
from gym_robust_nav.wrappers import BreakSensors
from tests.wrappers.lanes import FAULTS, assert_same, random_actions


class Still(gym.Env):
    """Hands out one read-only array, again and again."""

    action_space = gym.spaces.Discrete(1)

    def __init__(self, space, reading):
        self.observation_space, self.reading = space, np.array(reading, space.dtype)
        self.reading.flags.writeable = False

    def reset(self, *, seed=None, options=None):
        return self.reading, {}

    def step(self, action):
        return self.reading, 0.0, False, False, {}


@pytest.mark.parametrize("env_id", [NAVIGATION, KHEPERA])
def test_the_wrapper_equals_the_keyword(env_id):
    keyword, wrapped = gym.make(env_id, faults=FAULTS), BreakSensors(gym.make(env_id), FAULTS)
    for seed in 3, None, None, 2**70, None, 3:
        assert_same(keyword.reset(seed=seed), wrapped.reset(seed=seed))
        for action in random_actions(keyword.action_space, [30]):
            assert_same(keyword.step(action), wrapped.step(action))


def test_cartpole_gets_the_faults_and_nothing_else():
    faults = [Stuck(0, 1.5, start=2), Bias(1, -100.0), Delay(3, 2)]
    healthy, broken = gym.make("CartPole-v1"), BreakSensors(gym.make("CartPole-v1"), faults)
    true, seen = (
        np.array([env.reset(seed=0)[0], *(env.step(i % 2)[0] for i in range(6))])
        for env in (healthy, broken)
    )
    assert seen[:, 0].tolist() == [*true[:2, 0], *[1.5] * 5]
    assert_same(seen[:, 1], true[:, 1] - 100)
    assert_same(seen[:, 2], true[:, 2])
    assert_same(seen[:, 3], true[[0, 0, 0, 1, 2, 3, 4], 3])


@pytest.mark.parametrize(
    ("space", "reading", "faults", "expected"),
    [
        (Box(-np.inf, np.inf, (2,), float), [0.1, 2], Gain(1, -3.0), [0.1, -6]),
        (Box(-1.7e308, 1.7e308, (2,), float), [1e300, 2], Bias(1, 1e6), [1e300, 1_000_002]),
        (Box(-3.4e38, 3.4e38, (2,)), [1, 2], Bias(1, 1.0), [1, 3]),
        (Box(0, 255, (3,), np.uint8), [7, 200, 3], Gain((1, 2), 1.9), [7, 255, 6]),
        (Box(0, 1, (2,), np.float16), [0.25, 0.5], Bias(1, 1.0), [0.25, 1]),
    ],
)
def test_other_boxes_keep_their_dtype_and_their_sound_sensors(space, reading, faults, expected):
    env = BreakSensors(Still(space, reading), faults)
    assert_same(env.reset()[0], np.array(expected, space.dtype))
    assert_same(env.step(0)[0], np.array(expected, space.dtype))


def test_readings_stay_inside_bounds_that_float32_cannot_hold():
    space = Box(-0.1, 0.1, (2,), float)
    env = BreakSensors(Still(space, [0, 0]), [Stuck(0, 0.1), Bias(1, -0.2)])
    observation = env.reset()[0]
    assert observation in space
    assert observation == pytest.approx([0.1, -0.1])


def test_unseeded_envs_draw_their_own_noise():
    first, second = (
        BreakSensors(Still(Box(-9, 9, (8,)), [0] * 8), Noise([*range(8)], 1)) for _ in "ab"
    )
    assert not np.array_equal(first.reset()[0], second.reset()[0])


@pytest.mark.filterwarnings("ignore:.*is different from the unwrapped version")
def test_the_checker_passes_and_the_spec_keeps_the_faults():
    env = BreakSensors(gym.make(KHEPERA), [Noise(2, 0.1, start=(0, 1)), Stuck("random", 0.5)])
    check_env(env, skip_render_check=True)
    assert_same(gym.make(EnvSpec.from_json(env.spec.to_json())).reset(seed=1), env.reset(seed=1))


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_goes_on_alike(clone):
    env = BreakSensors(gym.make(KHEPERA), FAULTS)
    env.reset(seed=0)
    env.step([1, 1])
    twin = clone(env)
    for action in random_actions(env.action_space, [30]):
        assert_same(env.step(action), twin.step(action))


def test_refused_calls_do_not_count():
    keyword, wrapped = gym.make(KHEPERA, faults=FAULTS), BreakSensors(gym.make(KHEPERA), FAULTS)
    keyword.reset(seed=0), wrapped.reset(seed=0)
    with pytest.raises(ValueError, match="action"):
        wrapped.step([np.nan, 0])
    with pytest.raises(ValueError, match="disturbance"):
        wrapped.reset(seed=1, options={"disturbance": 20})
    assert_same(keyword.step([1, 1]), wrapped.step([1, 1]))


@pytest.mark.parametrize(
    ("env_id", "faults", "cause"),
    [
        ("FrozenLake-v1", Stuck(0), "Box observation"),
        ("CartPole-v1", Stuck(4), "from 0 to 3"),
        (KHEPERA, WeakWheel("left", 0.5), "keyword"),
    ],
)
def test_what_cannot_work_is_refused(env_id, faults, cause):
    with pytest.raises(ValueError, match=cause):
        BreakSensors(gym.make(env_id), faults)


def test_an_observation_that_belies_its_space_is_refused():
    with pytest.raises(ValueError, match="8 sensors"):
        BreakSensors(Still(Box(0, 1, (8,)), [0, 0]), Stuck(7)).reset()
