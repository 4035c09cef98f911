"""Every step of KheperaWallFollow-v0 against plain Python and shapely; its noise and starts."""

import math

import gymnasium as gym
import numpy as np
import pytest

from gym_robust_nav import KHEPERA
from gym_robust_nav.maps import Map
from tests.oracles import tasks
from tests.oracles.geometry import TOLERANCE, Solids
from tests.oracles.worlds import random_map

RADIUS = tasks.KHEPERA_RADIUS


def check_episode(world, steps=240, **settings):
    env = gym.make(KHEPERA, map=world, noise=0, **settings)
    rng = np.random.default_rng(0)
    env.reset(seed=2)
    solids, bumps, paid = Solids(env.unwrapped.world), 0, 0
    for step in range(steps):
        if step % 20 == 0:  # speeds beyond 1 are clipped
            action = (rng.choice([-1, 1, 1]) * rng.uniform(0.3, 1.3, 2)).astype(np.float32)
        if step == steps // 2:
            env.reset()
            solids = Solids(env.unwrapped.world)
        if step % (steps // 2) == 0:  # swerve into the wall on the right
            action = np.float32([1, 0.3])
        before = env.unwrapped.pose
        observation, reward, terminated, _, info = env.step(action)
        pose, aim, blocked = env.unwrapped.pose, tasks.khepera_aim(before, action), info["bumped"]
        gap = solids.distance(*aim[:2]) - RADIUS
        assert gap < TOLERANCE if blocked else gap > -TOLERANCE
        assert math.dist(pose[:2], (before if blocked else aim)[:2]) < 1e-5
        assert abs(tasks.wrapped(pose[2] - aim[2])) < 1e-6
        assert reward == pytest.approx(tasks.khepera_reward(action, observation, blocked), abs=1e-5)
        assert not terminated

        drifted = (step + 1) % settings.get("drift_every", math.inf) == 0
        if drifted:
            solids = Solids(env.unwrapped.world)
        if drifted or step % 4 == 0:
            model = settings.get("sensor_model", "simulator")
            least, most = tasks.khepera_readings(solids, pose, model)
            assert (observation > np.subtract(least, 1e-4)).all(), pose
            assert (observation < np.add(most, 1e-4)).all(), pose
        bumps, paid = bumps + blocked, paid + (reward != 0)
    assert bumps and paid


@pytest.mark.parametrize("name", ["blocks", "box", "maze", "garden"])
@pytest.mark.parametrize("model", tasks.SENSOR_RANGES)
def test_built_in_maps(name, model):
    check_episode(name, sensor_model=model)


@pytest.mark.parametrize(("walls", "obstacles", "side"), [(12, 12, 30), (150, 1, 70), (5, 140, 70)])
def test_random_maps_that_drift(walls, obstacles, side):
    world = random_map(np.random.default_rng(walls), RADIUS, walls, obstacles, side)
    check_episode(world, disturbance=0.7, displacement=30, drift_every=60)


def noise_samples(noise):
    """Relative errors [step, (move, turn)] while circling in the open."""
    env = gym.make(KHEPERA, map="box", start=(500, 500, 0), noise=noise, max_episode_steps=-1)
    env.reset(seed=0)
    poses = [env.unwrapped.pose]
    for _ in range(3_000):
        env.step([0, 1])
        poses.append(env.unwrapped.pose)
    dx, dy, turns = np.diff(poses, axis=0).T
    return np.transpose([np.hypot(dx, dy) / 2.5 - 1, tasks.wrapped(turns) / 0.1 - 1])


def assert_uniform_and_independent(errors, widths):
    """Each column is uniform within its width, and unrelated to any other, now or a step ago."""
    scaled = errors / widths
    assert np.abs(scaled).max() <= 1.001
    for column in scaled.T:
        assert np.abs(np.sort(column) - np.linspace(-1, 1, len(column))).max() < 0.08
    correlations = np.corrcoef(np.hstack([scaled[1:], scaled[:-1]]).T)
    assert np.abs(correlations - np.eye(len(correlations))).max() < 0.08


@pytest.mark.parametrize("noise", [1, 3])
def test_noise_on_moves_and_turns(noise):
    assert_uniform_and_independent(noise_samples(noise), noise * np.array([0.1, 0.05]))


@pytest.mark.parametrize("noise", [1, 3])
def test_noise_on_readings(noise):
    def readings(noise, steps):
        cell = Map((117, 117))
        env = gym.make(KHEPERA, map=cell, start=(58.5, 58.5, 0), noise=noise)
        env.reset(seed=0)
        return np.array([env.step([0, 0])[0] for _ in range(steps)])[:, [0, 2, 3, 5, 6, 7]]

    assert_uniform_and_independent(readings(noise, 3_000) / readings(0, 1) - 1, 0.1 * noise)


def test_saturated_and_empty_readings_have_no_noise():
    env = gym.make(KHEPERA, map="box", start=(500, 30, 0))
    env.reset(seed=0)
    assert {tuple(env.step([0, 0])[0][[0, 5]].tolist()) for _ in range(100)} == {(0, 1)}


def starts(count, **settings):
    env = gym.make(KHEPERA, **settings)
    for seed in range(count):
        env.reset(seed=seed)
        yield env.unwrapped.pose, Solids(env.unwrapped.world)


@pytest.mark.parametrize(
    "settings", [{}, {"map": "maze"}, {"map": "garden", "disturbance": 1, "displacement": 40}]
)
def test_a_wall_start_has_the_nearest_solid_on_its_right(settings):
    gaps, swings = [], []
    for (x, y, heading), solids in starts(120, **settings):
        gaps.append(solids.distance(x, y) - RADIUS)
        swings.append(tasks.wrapped(heading + math.pi / 2 - solids.away_from_nearest(x, y)))
    assert 23 - TOLERANCE <= min(gaps) < 25 and 35 < max(gaps) <= 37 + TOLERANCE
    assert -0.4 - TOLERANCE <= min(swings) < -0.3 and 0.3 < max(swings) <= 0.4 + TOLERANCE


def test_a_start_anywhere_is_free_and_faces_any_way():
    drawn = list(starts(150, map="garden", start="anywhere", disturbance=1))
    gaps = [solids.distance(x, y) - RADIUS for (x, y, _), solids in drawn]
    assert -TOLERANCE < min(gaps) < 10 and max(gaps) > 80
    assert np.histogram([pose[2] for pose, _ in drawn], 4, (-math.pi, math.pi))[0].min() > 20


def test_a_fixed_start_is_the_maps_own_or_else_a_lasting_one_by_a_wall():
    assert {pose for pose, _ in starts(3, start="fixed")} == {(500, 57, 0)}
    (pose, solids), (again, _) = starts(2, map=Map((400, 300)), start="fixed")
    assert pose == again
    assert 23 <= solids.distance(*pose[:2]) - RADIUS <= 37
