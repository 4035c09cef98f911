import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.spaces import Box
from gymnasium.utils.env_checker import check_env

from gym_robust_nav import KHEPERA, NAVIGATION
from gym_robust_nav.faults import ActionDelay, Bias, Delay, Gain, Noise, Spike, Stuck, WeakWheel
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
        ("CartPole-v1", Spike(1), "no bounds"),
        (KHEPERA, WeakWheel("left", 0.5), "keyword"),
    ],
)
def test_what_cannot_work_is_refused(env_id, faults, cause):
    with pytest.raises(ValueError, match=cause):
        BreakSensors(gym.make(env_id), faults)


def test_an_observation_that_belies_its_space_is_refused():
    with pytest.raises(ValueError, match="8 sensors"):
        BreakSensors(Still(Box(0, 1, (8,)), [0, 0]), Stuck(7)).reset()


def test_a_sensor_of_a_stack_is_broken_in_every_frame():
    def stacked():
        return gym.wrappers.FrameStackObservation(gym.make(NAVIGATION), 4)

    faults = [Stuck("random", 0.125, start=2), Noise(2, 0.01, stop=2)]
    env, healthy = BreakSensors(stacked(), faults, fault_info=True), stacked()
    seen, true = env.reset(seed=0)[0], healthy.reset(seed=0)[0]
    assert len({*(seen - true)[:, 2]}) == 4 and (np.delete(seen - true, 2, axis=1) == 0).all()
    for _ in range(2):
        (seen, *_, info), true = env.step(0), healthy.step(0)[0]
    broken = np.broadcast_to(np.arange(10) == env.drawn_faults[0]["sensor"], (4, 10))
    assert_same(seen, np.where(broken, np.float32(0.125), true))
    assert_same(info, {"is_success": False, "faulty": broken, "true_observation": true})


def test_all_means_the_tasks_sensors_only_while_the_last_axis_is_the_tasks(scanner):
    stack = gym.wrappers.FrameStackObservation(gym.make(scanner, beams=3), 2)
    assert BreakSensors(stack, Stuck("all")).reset()[0].tolist() == [[0, 0, 0, 0.5]] * 2
    assert not BreakSensors(gym.wrappers.FlattenObservation(stack), Stuck("all")).reset()[0].any()


def test_fault_info_adds_to_that_of_the_env():
    inner = gym.make(NAVIGATION, faults=Stuck(2), fault_info=True)
    info = BreakSensors(inner, Stuck(3), fault_info=True).reset(seed=0)[1]
    assert np.flatnonzero(info["faulty"]).tolist() == [2, 3]
    assert_same(info["true_observation"], gym.make(NAVIGATION).reset(seed=0)[0])
    with pytest.raises(ValueError, match="fault_info needs a Box"):
        BreakSensors(gym.make("FrozenLake-v1"), [], fault_info=True)


class Echo(gym.Env):
    """It observes its action."""

    def __init__(self, space):
        self.action_space = self.observation_space = space

    def reset(self, *, seed=None, options=None):
        return self.observation_space.sample(), {}

    def step(self, action):
        assert action in self.action_space
        return action, 0.0, False, False, {}


@pytest.mark.parametrize(
    ("space", "idle"),
    [
        (gym.spaces.Discrete(9, start=-4), None),
        (gym.spaces.MultiDiscrete([3, 5]), None),
        (gym.spaces.MultiBinary(4), None),
        (gym.spaces.Dict(a=gym.spaces.Discrete(5), b=Box(0, 1, (2,))), None),
        (Box(-2, 2, (2, 3)), np.zeros((2, 3))),
        (Box(1, 9, (2,), int), np.ones(2)),
        (Box(-1, 1, (2,), float), np.zeros(2)),
    ],
    ids=lambda value: type(value).__name__,
)
def test_any_actions_can_be_late(space, idle):
    space.seed(0)
    actions, env = [space.sample() for _ in range(8)], BreakSensors(Echo(space), ActionDelay(2))
    env.reset(seed=0)
    waiting = [actions[0] if idle is None else idle] * 2
    for action, expected in zip(actions, [*waiting, *actions], strict=False):
        taken, expected = (gym.spaces.flatten(space, a) for a in (env.step(action)[0], expected))
        assert taken == pytest.approx(expected)


@pytest.mark.parametrize("action", [4, 1.5, "left", [0, 0]])
def test_a_bad_action_is_refused_before_it_is_delayed(action):
    env = BreakSensors(gym.make(NAVIGATION), ActionDelay(2))
    env.reset(seed=0)
    with pytest.raises(ValueError, match=r"action must be in Discrete\(4\)"):
        env.step(action)


def test_actions_of_no_fixed_length_cannot_be_late():
    with pytest.raises(ValueError, match=r"action_delay.*fixed number of values"):
        BreakSensors(Echo(gym.spaces.Sequence(gym.spaces.Discrete(2))), ActionDelay(1))
