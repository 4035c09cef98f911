"""Each kind of fault, through the `faults=` keyword."""

import json

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gym_robust_nav import KHEPERA, KHEPERA_V1, NAVIGATION
from gym_robust_nav.faults import Delay, Stuck, WeakWheel, read_faults
from tests.episodes import observe, play, script
from tests.oracles import tasks
from tests.oracles.faults import broken

IDLE = [3] * 30
STEADY = 2  # navigation's distance: 0.85 at the start, and constant while the robot waits


@st.composite
def certain_faults(draw):
    fault = draw(
        st.sampled_from(
            [
                {"kind": "stuck"},
                {"kind": "stuck", "value": 0.75},
                {"kind": "frozen"},
                {"kind": "bias", "value": -0.3},
                {"kind": "bias", "value": 0.6},
                {"kind": "gain", "value": 1.7},
                {"kind": "drift", "value": -0.04},
                *({"kind": "delay", "steps": steps} for steps in (1, 3, 4, 16)),
            ]
        )
    )
    start = draw(st.integers(0, 25))
    stop = draw(st.sampled_from([{}, {"stop": start + 1}, {"stop": start + 12}]))
    sensors = st.integers(2, 7)
    sensor = draw(sensors | st.lists(sensors, min_size=1, max_size=4, unique=True))
    return {**fault, "sensor": sensor, "start": start, **stop}


@pytest.mark.parametrize(("env_id", "pose"), [(NAVIGATION, (12, 12, 0)), (KHEPERA, (60, 60, 0))])
@pytest.mark.parametrize("lanes", [None, 2])
def test_faults_in_any_order_against_the_oracle(env_id, pose, lanes):
    keywords = {"map": "box", "start": pose}
    env = gym.make_vec(env_id, lanes, **keywords) if lanes else gym.make(env_id, **keywords)
    space, actions = gym.make(env_id, **keywords).observation_space, script(env_id, 45)
    healthy = observe(env, actions, seed=0)

    @settings(max_examples=60)
    @given(st.lists(certain_faults(), min_size=1, max_size=4))
    def check(faults):
        seen = observe(env, actions, seed=0, options={"faults": faults})
        np.testing.assert_allclose(seen, broken(healthy, faults, space), atol=1e-6)

    check()


def test_the_longest_delay():
    faults, actions = [{"kind": "delay", "sensor": 3, "steps": 1_000}], script(NAVIGATION, 2_200)
    env = gym.make(NAVIGATION)
    expected = broken(observe(env, actions, seed=0), faults, env.observation_space)
    np.testing.assert_array_equal(
        observe(env, actions, seed=0, options={"faults": faults}), expected
    )


def test_noise_is_gaussian_and_independent_between_sensors_steps_and_faults():
    noise = {"kind": "noise", "value": 0.02}
    env = gym.make(NAVIGATION, faults=[{**noise, "sensor": [2, 3]}, {**noise, "sensor": 4}])
    healthy = gym.make(NAVIGATION).reset(seed=0)[0]
    errors = (observe(env, [3] * 4_000, seed=0) - healthy)[:, 2:5] / 0.02
    assert errors.mean(axis=0) == pytest.approx([0] * 3, abs=0.06)
    assert errors.std(axis=0) == pytest.approx([1] * 3, abs=0.05)
    assert (np.abs(errors) > 2).mean() == pytest.approx(0.0455, abs=0.008)
    assert np.corrcoef(np.hstack([errors[1:], errors[:-1]]).T) == pytest.approx(np.eye(6), abs=0.06)


@pytest.mark.parametrize("probability", [0.3, 1])
def test_dropout(probability):
    env = gym.make(
        NAVIGATION, faults={"kind": "dropout", "sensor": STEADY, "probability": probability}
    )
    seen = observe(env, [3] * 3_000, seed=0)[:, STEADY]
    assert (seen == 0).mean() == pytest.approx(probability, abs=0.03)
    assert (seen[seen != 0] == gym.make(NAVIGATION).reset(seed=0)[0][STEADY]).all()


def test_ranges_include_both_ends_and_each_episode_draws_again():
    env = gym.make(NAVIGATION, faults=Stuck(STEADY, start=(2, 4), stop=(7, 8)))
    env.reset(seed=0)
    dead = [np.flatnonzero(observe(env, IDLE[:10])[:, STEADY] == 0) for _ in range(60)]
    assert {(steps[0], steps[-1] + 1) for steps in dead} == {
        (a, b) for a in (2, 3, 4) for b in (7, 8)
    }


def test_a_random_sensor_is_one_for_the_whole_episode():
    env = gym.make(NAVIGATION, faults=Stuck("random", 0.123))
    env.reset(seed=0)
    stuck = np.array([observe(env, IDLE[:3]) == np.float32(0.123) for _ in range(100)])
    assert (stuck.sum(axis=2) == 1).all() and (stuck == stuck[:, :1]).all()
    assert stuck.any(axis=(0, 1)).all()


@pytest.mark.parametrize(("wheel", "weakened"), [("left", [0.25, 0.5]), ("right", [1, 0.125])])
def test_a_weak_wheel(wheel, weakened):
    env = gym.make(KHEPERA, start="fixed", noise=0, faults=WeakWheel(wheel, 0.25, start=3, stop=6))
    env.reset(seed=0)
    for step in range(1, 9):
        expected = tasks.khepera_aim(env.unwrapped.pose, weakened if 3 <= step < 6 else [1, 0.5])
        env.step([7, 0.5])
        assert env.unwrapped.pose == pytest.approx(expected)


@pytest.mark.parametrize(
    "fault",
    [
        {"kind": "noise", "sensor": "random", "value": 0},
        {"kind": "gain", "sensor": 5, "value": 1},
        {"kind": "bias", "sensor": 5, "value": 0},
        {"kind": "drift", "sensor": 5, "value": 0},
        {"kind": "delay", "sensor": 5, "steps": 0},
        {"kind": "dropout", "sensor": 5, "probability": 0},
        {"kind": "weak_wheel", "wheel": "left", "fraction": 1},
    ],
    ids=lambda fault: fault["kind"],
)
def test_neutral_values_equal_no_fault(fault):
    actions = script(KHEPERA, 100)
    envs = gym.make(KHEPERA), gym.make(KHEPERA, faults=[fault])
    np.testing.assert_array_equal(*(observe(env, actions, seed=0) for env in envs))


@pytest.mark.parametrize("env_id", [NAVIGATION, KHEPERA])
def test_broken_sensors_change_no_world_start_noise_or_reward(env_id):
    faults = [
        {"kind": "noise", "sensor": [0, 1], "value": 0.5},
        Stuck([2, 3, 4, 5], 1, start=(0, 9)),
    ]
    envs = [gym.make(env_id, disturbance=1, drift_every=20, faults=f) for f in ([], faults)]
    for env in envs:
        env.reset(seed=3)
    for _ in range(3):
        healthy, faulty = (play(env, script(env_id, 100)) for env in envs)
        assert (healthy[:, :6] != faulty[:, :6]).any(axis=0).all()
        np.testing.assert_array_equal(healthy[:, 6:], faulty[:, 6:])
        np.testing.assert_array_equal(*(env.unwrapped.world.obstacle_positions for env in envs))
        for env in envs:
            env.reset()


def test_a_faults_draws_depend_on_neither_the_world_nor_later_faults():
    dropout = {"kind": "dropout", "sensor": STEADY, "probability": 0.5}
    plain = gym.make(NAVIGATION, faults=[dropout])
    other = gym.make(NAVIGATION, layout=4, disturbance=1, faults=[dropout, Stuck(0, start=(0, 9))])
    first, second = (observe(env, IDLE, seed=1)[:, STEADY] for env in (plain, other))
    np.testing.assert_array_equal(first, second)
    assert (observe(plain, IDLE)[:, STEADY] != first).any()


def test_no_memory_outlives_its_episode():
    faults = [
        {"kind": "frozen", "sensor": 2},
        Delay(3, 9),
        {"kind": "drift", "sensor": 4, "value": -0.01},
    ]
    env, actions = gym.make(NAVIGATION, faults=faults), script(NAVIGATION, 40)
    first = observe(env, actions, seed=0)
    np.testing.assert_array_equal(observe(env, actions)[:9, 2:5], first[:9, 2:5])


def test_the_final_observation_is_broken_too():
    faults = Stuck(STEADY, 0.5, start=2)
    envs = gym.make_vec(
        NAVIGATION, 1, faults=faults, max_episode_steps=2, autoreset_mode="SameStep"
    )
    envs.reset(seed=0)
    envs.step([3])
    observations, *_, info = envs.step([3])
    assert info["final_obs"][0][STEADY] == 0.5 != observations[0, STEADY]


def test_dataclasses_and_json_are_the_same_faults():
    faults = (Stuck((1, 2), 0.5, start=(3, 4), stop=9), Delay("random", 2), WeakWheel("left", 0.5))
    assert read_faults(json.loads(json.dumps([fault.to_dict() for fault in faults]))) == faults


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"kind": "stuk", "sensor": 0}, "did you mean 'stuck'"),
        ({"kind": "stuck", "sensr": 0}, "did you mean 'sensor'"),
        ({"kind": "stuck"}, "sensor is missing"),
        ({"sensor": 0}, "kind"),
        ("stuck", "expected a dict"),
        ({"kind": "stuck", "sensor": 8}, "sensor must be from 0 to 7"),
        *(({"kind": "stuck", "sensor": s}, "sensor") for s in (-1, [], [1, 1], 1.5, True, "each")),
        ({"kind": "stuck", "sensor": 0, "value": 1023}, "value must be from 0 to 1"),
        ({"kind": "stuck", "sensor": 0, "value": float("nan")}, "value must be from .*, not nan"),
        ({"kind": "frozen", "sensor": 0, "value": 1}, "unknown setting 'value'"),
        ({"kind": "noise", "sensor": 0, "value": -0.1}, "value"),
        ({"kind": "bias", "sensor": 0, "value": 50}, "value must be from -1 to 1"),
        ({"kind": "gain", "sensor": 0, "value": -1}, "value"),
        ({"kind": "gain", "sensor": 0, "value": 1e300}, "value"),
        ({"kind": "dropout", "sensor": 0, "probability": 1.2}, "probability must be from 0 to 1"),
        ({"kind": "delay", "sensor": 0, "steps": 10**6}, "steps must be from 0 to 1,000"),
        ({"kind": "stuck", "sensor": 0, "start": -1}, "start must be from 0"),
        ({"kind": "stuck", "sensor": 0, "start": [5, 2]}, "start"),
        ({"kind": "stuck", "sensor": 0, "start": 5, "stop": 5}, "stop must come after start"),
        ({"kind": "weak_wheel", "wheel": "front", "fraction": 1}, "wheel"),
        ({"kind": "weak_wheel", "wheel": "left", "fraction": 2}, "fraction must be from 0 to 1"),
    ],
    ids=str,
)
def test_a_bad_fault_is_named(fault, message):
    with pytest.raises(ValueError, match=rf"^faults\[1\].*{message}"):
        gym.make(KHEPERA, faults=[Stuck(0), fault])


def test_navigation_has_no_wheels():
    with pytest.raises(ValueError, match=KHEPERA_V1):
        gym.make(NAVIGATION, faults=WeakWheel("left", 0.5))
