"""A world that cannot work gets an error that says what did not fit."""

import contextlib

import gymnasium as gym
import numpy as np
import pytest

from gym_robust_nav import KHEPERA, LIDAR, NAVIGATION
from gym_robust_nav.maps import Disc, Map, Polygon
from tests.oracles.geometry import Solids

DIVIDED = Map((200, 100), [Polygon.rectangle(99, 0, 101, 100)], start=(20, 50, 0), target=(180, 50))
PILLAR = Map((100, 100), obstacles=[Disc((50, 50), 20)], start=(10, 10, 0), target=(90, 90))


@pytest.mark.parametrize("make", [gym.make, gym.make_vec])
@pytest.mark.parametrize(
    ("env_id", "settings", "message"),
    [
        (NAVIGATION, {"coverage": 0.9}, r"only \d+ of 540 obstacles fit"),
        (NAVIGATION, {"coverage": 0.9, "layout": None}, "obstacles fit"),
        (NAVIGATION, {"gap": 100}, "obstacles fit"),
        (NAVIGATION, {"size": (10**6, 10**6)}, "obstacles"),
        (NAVIGATION, {"size": (8, 8), "coverage": 0}, "fit|outside"),
        (NAVIGATION, {"start": (2, 40)}, "start"),
        (NAVIGATION, {"target": (700, 40)}, "target"),
        (NAVIGATION, {"target": (42, 40)}, "already at the target"),
        (NAVIGATION, {"map": DIVIDED}, "walled off"),
        (NAVIGATION, {"map": DIVIDED, "start": (100, 50)}, "does not fit at the start"),
        (NAVIGATION, {"map": PILLAR, "target": (50, 50)}, "does not fit at the target"),
        (NAVIGATION, {"map": PILLAR, "disturbance": 1, "displacement": 500}, "displacement"),
        (NAVIGATION, {"displacement": 5_000}, "displacement"),
        (KHEPERA, {"start": (500, 475, 0)}, "does not fit at the start"),
        (KHEPERA, {"map": Map((50, 50)), "start": "anywhere"}, "no room"),
        (KHEPERA, {"map": Map((70, 70))}, "no room"),
        (KHEPERA, {"map": Map((70, 70)), "start": "fixed"}, "no room"),
        (LIDAR, {"map": "field", "coverage": 0.9}, "obstacles fit"),
        (LIDAR, {"map": Map((0.4, 3)), "people": 1}, "no room for 1 people"),
        (LIDAR, {"map": Map((3, 3)), "target_distance": (5, 6)}, "a target must be 5 m away"),
    ],
)
def test_impossible_worlds(make, env_id, settings, message):
    with pytest.raises(ValueError, match=message):
        make(env_id, **settings).reset(seed=0)


def test_a_pose_that_is_walled_off():
    env = gym.make(NAVIGATION, map=DIVIDED, start=(150, 50))
    with pytest.raises(ValueError, match="walled off"):
        env.reset(options={"pose": (20, 50, 0)})


def test_a_first_reset_that_fails_leaves_the_env_unstarted():
    env = gym.make(KHEPERA)
    with pytest.raises(ValueError, match="does not fit"):
        env.reset(options={"pose": (500, 475, 0)})
    with pytest.raises(gym.error.ResetNeeded):
        env.step([0, 0])


def test_a_pose_that_is_already_at_the_target():
    with pytest.raises(ValueError, match="already at the target"):
        gym.make(NAVIGATION).reset(options={"pose": (558, 360, 0)})


def test_a_plain_reset_that_finds_no_start_changes_nothing():
    # The robot fits only in the variants where the disc has moved well to one side.
    cell = Map((112, 60), obstacles=[Disc((56, 30), 5)])
    env = gym.make(KHEPERA, map=cell, start="anywhere", disturbance=1)
    with pytest.raises(ValueError, match="no room"):
        for seed in range(100):
            with contextlib.suppress(ValueError):
                env.reset(seed=seed)
            before = env.unwrapped.pose
            env.reset()
    assert env.unwrapped.pose == before


def test_an_autoreset_that_finds_no_start_says_so_and_is_tried_again():
    cell = Map((112, 60), obstacles=[Disc((56, 30), 5)])
    settings = {"map": cell, "start": "anywhere", "disturbance": 1, "max_episode_steps": 1}
    env, idle, outcomes = gym.make_vec(KHEPERA, 1, **settings), np.zeros((1, 2)), ""
    for seed in range(100):
        with contextlib.suppress(ValueError):
            env.reset(seed=seed)
            break
    for _ in range(60):
        try:
            outcomes += "t" if env.step(idle)[3][0] else "r"
        except ValueError as error:
            assert "no room" in str(error)
            outcomes += "!"
    assert "!rt" in outcomes and "!t" not in outcomes


def test_a_new_layout_that_closes_the_way_is_redrawn():
    env = gym.make(NAVIGATION, size=(300, 100), layout=None, gap=2, coverage=0.22, disturbance=0)
    for seed in range(60):
        env.reset(seed=seed)
        world = env.unwrapped.world
        assert Solids(world).joined(world.start[:2], world.target, 5) is not False
