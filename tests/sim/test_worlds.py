"""The rules of layouts, perturbation and drift."""

import math

import gymnasium as gym
import numpy as np
import pytest
import shapely

from gym_robust_nav import KHEPERA, NAVIGATION
from gym_robust_nav.maps import Disc, Map
from tests.episodes import script
from tests.oracles.geometry import TOLERANCE, Solids


def world_of(env_id=NAVIGATION, seed=0, **settings):
    env = gym.make(env_id, **settings)
    env.reset(seed=seed)
    return env.unwrapped.world


def positions(env, **reset):
    env.reset(**reset)
    return env.unwrapped.world.obstacle_positions


def check_layout(world, coverage=0.2, gap=11, margin=40):
    solids, first = Solids(world), 1 + len(world.walls)
    for piece in range(first, len(solids.cores)):
        gaps = solids.distances(solids.cores[piece]) - solids.radii[piece]
        assert np.delete(gaps, [0, piece]).min() > gap
        assert solids.floor.buffer(TOLERANCE - solids.radii[piece]).covers(solids.cores[piece])
    areas = shapely.area(solids.cores) + math.pi * solids.radii**2
    floor = solids.floor.area - areas[1:first].sum()
    assert areas[first:].sum() / floor == pytest.approx(coverage, rel=0.05)
    for place in filter(None, [world.start, world.target]):
        assert np.hypot(*(world.obstacle_positions - place[:2]).T).min() >= margin - TOLERANCE


@pytest.mark.parametrize("layout", [0, 1, 2**63 - 1, None])
def test_the_papers_field(layout):
    world = world_of(layout=layout, disturbance=0)
    assert (world.size, world.start, world.target) == ((600, 400), (40, 40, 0), (560, 360))
    assert len(world.obstacles) == 120
    corners = {0 if isinstance(shape, Disc) else len(shape.points) for shape in world.obstacles}
    assert corners == {0, 3, 4}
    check_layout(world)


def test_other_sizes_gaps_and_maps():
    check_layout(world_of(size=(300, 900), coverage=0.1, gap=20, disturbance=0), 0.1, 20)
    check_layout(world_of(KHEPERA, map="maze", coverage=0.065), 0.065, 60.5, 220)


def test_every_layout_seed_succeeds():
    env = gym.make(NAVIGATION, layout=None)
    for seed in range(100):
        assert env.reset(seed=seed)[0] in env.observation_space
    layouts = {world_of(layout=layout).obstacle_positions.tobytes() for layout in range(20)}
    assert len(layouts) == 20


def test_no_layout_means_a_new_one_for_each_episode():
    env = gym.make(NAVIGATION, layout=None, disturbance=0)
    first, second, other = positions(env, seed=1), positions(env), positions(env, seed=2)
    assert (first != second).all() and (first != other).all()
    np.testing.assert_array_equal([positions(env, seed=1), positions(env)], [first, second])


@pytest.mark.parametrize(
    ("disturbance", "count"), [(0, 0), (0.01, 1), (None, 24), (0.605, 73), (1, 120)]
)
@pytest.mark.parametrize("displacement", [8, 60])
def test_a_variant_moves_its_share_of_obstacles(disturbance, count, displacement):
    original = world_of(disturbance=0).obstacle_positions
    env = gym.make(NAVIGATION, disturbance=disturbance, displacement=displacement)
    for seed in range(4):
        env.reset(seed=seed)
        world = env.unwrapped.world
        centres = world.obstacle_positions
        moves = np.hypot(*(centres - original).T)
        assert moves[moves > 0] == pytest.approx([displacement] * count, abs=1e-3)
        assert (centres > -TOLERANCE).all() and (centres < np.add(world.size, TOLERANCE)).all()
        solids = Solids(world)
        assert min(solids.distance(40, 40), solids.distance(560, 360)) > 5 - TOLERANCE


def test_any_obstacle_may_move_in_any_direction():
    discs = [Disc((30 * i, 100), 3) for i in range(1, 6)]
    world = Map((200, 200), obstacles=discs, start=(10, 10, 0), target=(190, 10))
    env = gym.make(NAVIGATION, map=world, disturbance=0.4)
    moves = np.array([positions(env, seed=seed) for seed in range(500)]) - world.obstacle_positions
    moved = moves.any(axis=2)
    assert moved.mean(axis=0) == pytest.approx([0.4] * 5, abs=0.07)
    directions = np.histogram(np.arctan2(*moves[moved].T), 8, (-math.pi, math.pi))[0]
    assert directions == pytest.approx([125] * 8, abs=35)


def test_drift_is_cumulative_and_ends_with_its_episode():
    env = gym.make(NAVIGATION, drift_every=3)
    first = before = positions(env, seed=0)
    for step in range(1, 10):
        env.step(3)
        after = env.unwrapped.world.obstacle_positions
        moves = np.hypot(*(after - before).T)
        assert moves[moves > 0] == pytest.approx([8] * (0 if step % 3 else 24), abs=1e-3)
        before = after
    assert (before != first).any(axis=1).sum() > 40
    np.testing.assert_array_equal(positions(env, seed=0), first)


@pytest.mark.parametrize(("env_id", "radius"), [(NAVIGATION, 5), (KHEPERA, 27.5)])
def test_drift_spares_the_robot_and_the_target(env_id, radius):
    discs = [Disc(np.multiply((x, 6), radius), 1.5 * radius) for x in (2, 5, 8)]
    world = Map((12 * radius, 12 * radius), (), discs, (2 * radius, 2 * radius, 1), (50, 50))
    env = gym.make(env_id, map=world, disturbance=1, displacement=3 * radius, drift_every=1)
    env.reset(seed=0)
    for action in script(env_id, 200):
        if env.step(action)[2]:
            env.reset()
        solids = Solids(env.unwrapped.world)
        assert solids.distance(*env.unwrapped.pose[:2]) > radius - TOLERANCE
        assert env_id == KHEPERA or solids.distance(50, 50) > radius - TOLERANCE


def test_drift_in_one_lane_leaves_the_others_alone():
    envs = gym.make_vec(NAVIGATION, 3, drift_every=2)
    alone = gym.make(NAVIGATION, drift_every=2)
    envs.reset(seed=5)
    alone.reset(seed=6)
    for action in script(NAVIGATION, 200):
        np.testing.assert_array_equal(envs.step([0, action, 1])[0][1], alone.step(action)[0])
