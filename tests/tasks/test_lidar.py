"""The lidar task in each of its forms, its keywords and its rewards."""

import copy
import dataclasses
import itertools
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode
from hypothesis import given
from hypothesis import strategies as st

from gym_robust_nav import LIDAR
from gym_robust_nav.maps import Disc, Map, picture
from gym_robust_nav.rendering.rays import BROKEN
from gym_robust_nav.tasks.lidar import LidarNav
from gym_robust_nav.tasks.lidar.baseline import ScriptedDriver
from gym_robust_nav.tasks.lidar.robots import Robot
from tests.odd import ODD, fuzzing
from tests.wrappers.lanes import (
    FAULTS,
    actions_for,
    assert_same,
    assert_same_lanes,
    native,
    synchronous,
)

HARD = [
    *FAULTS,
    {"kind": "misaligned", "sensor": "random", "width": 5, "value": [-0.2, 0.2]},
    {"kind": "action_delay", "steps": 2, "chance": 0.5},
    {"kind": "slip", "value": 0.3},
]
POSTS = Map((7, 6), [], [Disc((x, y), 0.3) for x in (1.5, 3.5, 5.5) for y in (2, 4)])
WORLDS = {
    "rooms": {"people": 4, "faults": HARD},
    "thicket": {"map": "thicket", "robot": "jackal"},
    "list": {"map": [POSTS, Map((4, 4))], "robot": "jackal", "people": 2},
    "drift": {"map": POSTS, "people": 3, "disturbance": 1, "drift_every": 4},
}


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("name", WORLDS)
def test_native_equals_sync(name, mode):
    settings = WORLDS[name] | {"max_episode_steps": 24}
    assert_same_lanes(native(LIDAR, mode, **settings), synchronous(LIDAR, mode, **settings), mode)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
@pytest.mark.parametrize("name", WORLDS)
def test_a_copy_goes_on_alike(name, clone):
    env = native(LIDAR, AutoresetMode.NEXT_STEP, max_episode_steps=60, **WORLDS[name])
    env.reset(seed=0)
    for actions in actions_for(env, 37):
        env.step(actions)
    twin = clone(env)
    for actions in actions_for(env, 200):
        results = env.step(actions)
        assert_same(results, twin.step(actions))
        assert results[0] in env.observation_space


def test_threads_and_batch_size_change_nothing():
    settings = WORLDS["rooms"] | {"max_episode_steps": 10}
    many, last = (
        gym.make_vec(LIDAR, 2_100, threads=2, **settings),
        gym.make_vec(LIDAR, 1, **settings),
    )
    assert_same(many.reset(seed=0)[0][-1:], last.reset(seed=2_099)[0])
    for actions in actions_for(many, 25):
        assert_same(many.step(actions)[0][-1:], last.step(actions[-1:])[0])


def test_sb3_accepts_it():
    checker = pytest.importorskip("stable_baselines3.common.env_checker")
    checker.check_env(gym.make(LIDAR, people=2))


def run(**settings):
    """All the observations and rewards of some robots that head for their targets."""
    env = gym.make_vec(LIDAR, 16, **settings)
    observations, rows = env.reset(seed=0)[0], []
    for _ in range(150):
        observations, rewards, *_ = env.step(np.transpose([np.ones(16), 3 * observations[:, -3]]))
        rows += [observations.ravel(), rewards]
    return np.concatenate(rows)


FIELD = {"map": "field", "coverage": 0.1}
CLOSED = Map((9, 4), [Disc((4, y), 1) for y in (0, 1.9, 3.8)])
CHANGES = {  # Each keyword has the settings that it needs, and a value that should matter there.
    "map": ({}, "thicket"),
    "scale": ({"map": "blocks", "scale": 0.01}, 0.008),
    "size": (FIELD, (9, 9)),
    "floor": ({"map": CLOSED}, "all"),
    "coverage": (FIELD, 0.05),
    "gap": (FIELD, 0.4),
    "layout": (FIELD, None),
    "disturbance": ({"map": POSTS}, 0.5),
    "displacement": ({"map": POSTS, "disturbance": 0.5}, 0.3),
    "drift_every": ({"map": POSTS, "disturbance": 0.5}, 5),
    "faults": ({}, [{"kind": "slip", "value": 0.5}]),
    "robot": ({}, "jackal"),
    "beams": ({}, 63),
    "fov": ({}, 3),
    "max_range": ({}, 3),
    "dt": ({}, 0.2),
    "start": ({}, (1, 1, 0)),
    "target": ({}, (1, 1)),
    "target_distance": ({}, (1, 2)),
    "target_radius": ({}, 0.5),
    "people": ({}, 1),
    "progress_reward": ({}, 2),
    "arrival_reward": ({}, 0),
    "contact_penalty": ({}, 0),
    "time_penalty": ({}, 0),
}


@pytest.mark.parametrize("name", [field.name for field in dataclasses.fields(LidarNav)])
def test_every_keyword_has_an_effect(name):
    settings, value = CHANGES[name]
    assert not np.array_equal(run(**settings), run(**settings | {name: value}))


@pytest.mark.parametrize("name", [field.name for field in dataclasses.fields(Robot)])
def test_every_field_of_a_robot_has_an_effect(name):
    robot = {"radius": 0.2} if name == "radius" else {"length": 0.3, "width": 0.2}
    value = 0.5 * (robot.get(name) or getattr(Robot, name) or 0.1)
    faults = [{"kind": "weak_wheel", "wheel": "left", "fraction": 0.9}]
    changed = robot | {name: value}
    assert not np.array_equal(run(robot=robot, faults=faults), run(robot=changed, faults=faults))


def mean_return(act, **settings):
    env = gym.make_vec(LIDAR, 64, **settings)
    observations, returns, running = env.reset(seed=0)[0], np.zeros(64), np.ones(64, bool)
    while running.any():
        observations, rewards, terminated, truncated, _ = env.step(act(observations))
        returns += rewards * running
        running &= ~(terminated | truncated)
    return returns.mean()


@pytest.mark.parametrize("settings", [{}, WORLDS["thicket"]], ids=["rooms", "thicket"])
def test_doing_nothing_useful_earns_far_less_than_the_baseline(settings):
    driver = ScriptedDriver(**settings)
    driver.reset(range(64))
    assert mean_return(driver.act, **settings) > 6

    def constant(action):
        return mean_return(lambda observations: np.tile(action, (64, 1)), **settings)

    idle, spinning, crashing = constant((0, 0)), constant((0, 1)), constant((-1, 0))
    assert idle == pytest.approx(-5) and spinning == pytest.approx(-5)
    assert crashing < idle - 3  # Ending an episode early does not pay.
    speeds = itertools.cycle([1, -1, -1, 1])
    assert mean_return(lambda _: np.tile((next(speeds), 0), (64, 1)), **settings) < idle + 0.1


@fuzzing
@given(st.sampled_from([field.name for field in dataclasses.fields(Robot)]), ODD)
def test_any_robot_drives_or_is_refused_with_a_value_error(name, value):
    try:
        env = gym.make(LIDAR, map=Map((9, 9)), robot={"length": 0.5, "width": 0.4, name: value})
    except ValueError as error:
        assert "robot" in str(error) or name in str(error)
    else:
        env.reset(seed=0)
        assert env.step([1, 1])[0] in env.observation_space


def test_the_arrow_keys_drive_it():
    task = LidarNav()
    assert task.drive({"up": 1, "left": 1}).tolist() == [1, 0.5]
    assert task.drive({"down": 1}).tolist() == [-1, 0] and task.drive({}) is None


def count(frame, colour):
    return (frame == colour).all(axis=2).sum()


def test_frames_tell_people_from_posts_and_show_broken_beams():
    def frame(**settings):
        env = gym.make(LIDAR, map="thicket", robot="jackal", render_mode="rgb_array", **settings)
        env.reset(seed=0)
        return env.render()

    plain, blind = frame(), [{"kind": "stuck", "sensor": "random", "width": 30, "value": 1}]
    assert count(plain, picture.MOVED) == 0 < count(frame(people=3), picture.MOVED)
    assert count(plain, BROKEN) == 0 < count(frame(faults=blind), BROKEN)
    assert count(plain, picture.ROBOT) > 300 and count(plain, picture.TARGET) > 30
