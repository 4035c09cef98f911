"""Properties of rays and collisions, and the scenes that break other simulators."""

import math

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gym_robust_nav import KHEPERA, NAVIGATION
from gym_robust_nav.maps import Disc, Map, Polygon
from tests.oracles import tasks
from tests.oracles.geometry import TOLERANCE, Solids
from tests.oracles.worlds import free_place, random_map

RADII = {NAVIGATION: tasks.NAVIGATION_RADIUS, KHEPERA: tasks.KHEPERA_RADIUS}
MIRRORED = {NAVIGATION: [5, 7, 6, 9, 8], KHEPERA: [5, 4, 3, 2, 1, 0, 7, 6]}
both = pytest.mark.parametrize("env_id", RADII)
seeds = st.integers(0, 2**32)


def place(env_id, world, pose, target=None):
    """An env with its robot at a pose, no noise, no disturbance and no time limit."""
    settings = {"noise": 0} if env_id == KHEPERA else {"target": target}
    env = gym.make(env_id, map=world, start=pose, disturbance=0, max_episode_steps=-1, **settings)
    return env, env.reset(seed=0)[0]


def forward(env_id):
    return 0 if env_id == NAVIGATION else np.ones(2)


def transformed(world, change):
    def redrawn(shape):
        if isinstance(shape, Disc):
            return Disc(change(shape.centre), shape.radius)
        return Polygon(change(shape.points), [change(hole) for hole in shape.holes])

    return Map(world.size, [*map(redrawn, world.walls)], [*map(redrawn, world.obstacles)])


def random_scene(env_id, seed):
    """A map, a pose near one of its solids, and a target that can be reached."""
    rng, radius = np.random.default_rng(seed), RADII[env_id]
    world = random_map(rng, radius, 4, 4, 20)
    solids = Solids(world)
    while True:
        x, y = free_place(rng, world, radius, most=radius)
        away = solids.away_from_nearest(x, y)
        if solids.ray(x, y, away, 7, radius)[0] == 7:
            target = x + 6 * math.cos(away), y + 6 * math.sin(away)
            return world, (x, y, rng.integers(16) * tasks.TURN), target


@both
@settings(max_examples=25)
@given(seed=seeds)
def test_a_mirrored_scene_swaps_left_and_right(env_id, seed):
    world, (x, y, heading), target = random_scene(env_id, seed)
    height = world.size[1]
    mirror = transformed(world, lambda points: points * (1, -1) + (0, height))
    _, seen = place(env_id, world, (x, y, heading), target)
    _, mirrored = place(env_id, mirror, (x, height - y, -heading), (target[0], height - target[1]))
    order = MIRRORED[env_id]
    assert mirrored[order] == pytest.approx(seen[sorted(order)], abs=2e-3)


@both
@settings(max_examples=25)
@given(seed=seeds)
def test_walls_and_obstacles_look_alike(env_id, seed):
    world, pose, target = random_scene(env_id, seed)
    all_walls = Map(world.size, [*world.walls, *world.obstacles])
    seen = place(env_id, world, pose, target)[1]
    assert place(env_id, all_walls, pose, target)[1] == pytest.approx(seen, abs=1e-5)


@pytest.mark.parametrize("role", ["walls", "obstacles"])
@settings(max_examples=25)
@given(seed=seeds)
def test_the_robot_fits_where_shapely_says_even_level_with_a_corner(role, seed):
    rng = np.random.default_rng(seed)
    corners = rng.integers(-90, 90, (4, 2)) + np.array(
        [(100, 500), (500, 100), (900, 500), (500, 900)]
    )
    world = Map((1000, 1000), **{role: [Polygon(corners)]})
    env, solids = gym.make(KHEPERA, map=world, start="anywhere"), Solids(world)
    for y in corners[:, 1].tolist():
        for x in range(30, 1000, 85):
            gap = solids.distance(x, y) - tasks.KHEPERA_RADIUS
            if gap > TOLERANCE:
                env.reset(options={"pose": (x, y, 0)})
            elif gap < -TOLERANCE:
                with pytest.raises(ValueError, match="does not fit"):
                    env.reset(options={"pose": (x, y, 0)})


@pytest.mark.parametrize(
    "shapes",
    [
        [Polygon.rectangle(160, 105.5, 300, 106.5)],  # sensor 2 looks along its side
        [Polygon([(160, 105.5), (200, 150), (160, 150)])],  # through its tip
        [Polygon([(160, 105.5), (200, 60), (200, 150)])],  # at a joint
        [Polygon.rectangle(160, 50, 170, 105.5), Polygon.rectangle(160, 105.5, 170, 150)],
        [Disc((160, 115.5), 10)],  # on a tangent
    ],
)
def test_khepera_rays_that_graze(shapes):
    world, pose = Map((400, 200), shapes), (100, 100, 0)
    _, seen = place(KHEPERA, world, pose)
    least, most = tasks.khepera_readings(Solids(world), pose)
    assert (seen > np.subtract(least, 1e-4)).all() and (seen < np.add(most, 1e-4)).all()


@settings(max_examples=40)
@given(heading=st.floats(-math.pi, math.pi), spread=st.floats(0.2, 1.5))
def test_no_ray_slips_through_a_joint(heading, spread):
    def ahead(origin, distance, angle):
        return origin + distance * np.array([math.cos(heading + angle), math.sin(heading + angle)])

    tip = ahead(ahead(np.array([500, 500]), 5.5, math.pi / 2), 24.5 + 37.5, 0)
    wedge = Polygon([tip, ahead(tip, 200, spread), ahead(tip, 200, -spread)])
    assert place(KHEPERA, Map((1000, 1000), [wedge]), (500, 500, heading))[1][2] == pytest.approx(
        0.25, abs=1e-3
    )


@pytest.mark.parametrize("gap", [0, 1e-4, 0.5])
def test_a_robot_slides_along_a_wall_that_it_touches(gap):
    world, pose = Map((200, 100), [Polygon.rectangle(0, 0, 200, 20)]), (20, 25 + gap, 0)
    env, seen = place(NAVIGATION, world, pose, (150, 80))
    assert seen[[5, 6, 8]].tolist() == [1, 1, 1]
    assert seen[7] == pytest.approx(gap / math.sin(tasks.TURN) / 32, abs=1e-4)
    env.step(0)
    assert env.unwrapped.pose == (21, 25 + gap, 0)


def push(env_id, shapes, heading=0.0, steps=300):
    """Drive ahead from (5, 10), in a map drawn in robot radii. Returns how far right it got."""
    radius = RADII[env_id]
    world = Map((20 * radius, 20 * radius), [Polygon(np.multiply(s, radius)) for s in shapes])
    env, _ = place(env_id, world, (5 * radius, 10 * radius, heading), (2 * radius, 10 * radius))
    for _ in range(steps):
        observation, reward, *_ = env.step(forward(env_id))
    assert np.isfinite([*observation, reward]).all()
    assert Solids(world).distance(*env.unwrapped.pose[:2]) > radius - TOLERANCE
    return env.unwrapped.pose[0] / radius


def box(left, bottom, right, top):
    return [(left, bottom), (right, bottom), (right, top), (left, top)]


@both
def test_a_thin_wall_holds(env_id):
    assert 8.7 < push(env_id, [box(10, 0, 10.03, 20)]) <= 9


@both
@pytest.mark.parametrize(("diameters", "passes"), [(0.99, False), (1.01, True)])
def test_a_gap_in_a_thin_wall(env_id, diameters, passes):
    for x in 10, 10.05, 10.1, 10.15:  # a step is at most 0.2 radii, and must not hop the gap
        walls = [box(x, 0, x + 0.01, 10 - diameters), box(x, 10 + diameters, x + 0.01, 20)]
        assert (push(env_id, walls) > x) == passes


@both
def test_cells_that_touch_diagonally_hold(env_id):
    assert (
        7
        < push(
            env_id,
            [box(8, 13, 8.5, 13.5), box(7.5, 13.5, 8, 14), box(8.5, 12.5, 9, 13)],
            math.pi / 4,
        )
        < 8
    )


@both
def test_a_sharp_corner_holds(env_id):
    rise = 12 * math.tan(math.radians(10))
    funnel = [[(18, 10), (6, 10 + side * rise), (18, 10 + side * 5)] for side in (1, -1)]
    assert 12 < push(env_id, funnel, steps=10_000) <= 18 - 1 / math.sin(math.radians(10))


@both
def test_each_of_many_obstacles_is_seen_and_blocks(env_id):
    radius = RADII[env_id]
    centres = [(6 * radius * x, 6 * radius * y) for x in range(1, 21) for y in range(1, 11)]
    world = Map((126 * radius, 66 * radius), obstacles=[Disc(at, radius) for at in centres])
    env, _ = place(env_id, world, (2 * radius, 2 * radius, 0), (4 * radius, 2 * radius))
    for x, y in centres:
        pose = x - 2 * radius - 0.5, y, 0
        seen, _ = env.reset(options={"pose": pose})
        assert (
            seen[5] == pytest.approx(0.5 / 32, abs=1e-4) if env_id == NAVIGATION else seen[2] == 1
        )
        env.step(forward(env_id))
        assert env.unwrapped.pose == pytest.approx(pose, abs=1e-9)
