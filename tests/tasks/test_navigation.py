"""Every step of RobustNav-v0, against plain Python and shapely."""

import math

import gymnasium as gym
import numpy as np
import pytest

from gym_robust_nav import NAVIGATION
from gym_robust_nav.maps import Map
from tests.episodes import observe, script
from tests.oracles import tasks
from tests.oracles.geometry import TOLERANCE, Solids
from tests.oracles.worlds import open_trip, random_map


def check_episode(env, seed, steps=250, drift_every=None):
    """Returns how many moves were blocked."""
    rng = np.random.default_rng(seed)
    observation, _ = env.reset(seed=seed)
    world, bumps, senses = env.unwrapped.world, 0, [0, 0]
    solids = Solids(world)
    for step in range(1, steps + 1):
        before = env.unwrapped.pose
        action = rng.choice(4, p=[0.3, 0.6, 0.05, 0.05] if senses[0] else [0.9, 0.04, 0.04, 0.02])
        observation, reward, terminated, _, info = env.step(action)
        pose, aim = env.unwrapped.pose, tasks.navigation_aim(before, action)
        blocked = action == 0 and pose[:2] == before[:2]
        gap = solids.distance(*aim[:2]) - tasks.NAVIGATION_RADIUS
        assert gap < TOLERANCE if blocked else gap > -TOLERANCE
        assert math.dist(pose[:2], (before if blocked else aim)[:2]) < 1e-6
        assert abs(tasks.wrapped(pose[2] - aim[2])) < 1e-6

        gained = tasks.distance_left(before, world.target) - tasks.distance_left(pose, world.target)
        assert reward == pytest.approx(gained - (action == 0) / 10_000, abs=1e-7)
        assert terminated == info["is_success"] == (math.dist(pose[:2], world.target) <= 5)
        senses = [blocked, gained > 0] if action == 0 else senses
        assert observation[:2].tolist() == senses
        assert observation[2:5] == pytest.approx(tasks.target_senses(pose, world), abs=1e-5)
        assert observation in env.observation_space

        drifted = drift_every and step % drift_every == 0
        if drifted:
            solids = Solids(env.unwrapped.world)
        if drifted or blocked or step % 5 == 0:
            least, most = tasks.navigation_rays(solids, pose)
            assert (observation[5:] > np.subtract(least, 1e-4)).all(), pose
            assert (observation[5:] < np.add(most, 1e-4)).all(), pose
        bumps += blocked
        if terminated:
            break
    return bumps


@pytest.mark.parametrize(
    "settings",
    [
        {"disturbance": 0},
        {"disturbance": 1, "layout": 3},
        {"layout": None},
        {"disturbance": 0.6, "drift_every": 40},
        {"map": "garden", "disturbance": 1, "start": (500, 420, 1.5), "target": (500, 900)},
    ],
    ids=str,
)
def test_built_in_maps(settings):
    env = gym.make(NAVIGATION, **settings)
    assert check_episode(env, 1, drift_every=settings.get("drift_every")) > 0


@pytest.mark.parametrize(
    ("walls", "obstacles", "side"), [(12, 12, 35), (0, 25, 35), (150, 1, 90), (5, 140, 90)]
)
def test_random_maps(walls, obstacles, side):
    rng = np.random.default_rng(walls)
    world = random_map(rng, 5, walls, obstacles, side)
    start, target = open_trip(rng, world, 5)
    env = gym.make(
        NAVIGATION, map=world, start=start, target=target, disturbance=0.5, drift_every=90
    )
    assert check_episode(env, 0, drift_every=90) > 0


def test_the_paper_observation_is_the_first_two_values():
    actions = script(NAVIGATION, 3_000)
    paper = observe(gym.make(NAVIGATION, observation="paper"), actions, seed=4)
    assert {tuple(row) for row in paper.tolist()} == {(0, 0), (0, 1), (1, 0)}
    np.testing.assert_array_equal(paper, observe(gym.make(NAVIGATION), actions, seed=4)[:, :2])


def test_the_return_is_the_first_distance_less_the_papers_fitness():
    env = gym.make(NAVIGATION, map=Map((100, 40), start=(10, 20, 0), target=(60, 20)))
    env.reset(seed=0)
    steps = [env.step(action) for action in [1, 2, 3, *[0] * 45]]
    assert [step[2] for step in steps] == [False] * 47 + [True]
    assert sum(step[1] for step in steps) == pytest.approx(50 - 45 / 10_000, abs=1e-9)


def test_a_reset_clears_both_senses_and_a_heading_snaps_to_the_nearest_of_sixteen():
    env = gym.make(NAVIGATION)
    assert observe(env, [0, 0], seed=0, options={"pose": (6, 40, math.pi)})[-1, 0] == 1
    assert observe(env, [0])[:, :2].tolist() == [[0, 0], [0, 1]]
    assert env.reset(options={"pose": (40, 40, -0.7 - 2 * math.pi)})[0][:2].tolist() == [0, 0]
    assert env.unwrapped.pose == pytest.approx((40, 40, -math.pi / 4))
