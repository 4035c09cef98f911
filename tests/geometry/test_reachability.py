"""Whether the target can be reached, against shapely's free space."""

import gymnasium as gym
import numpy as np
import pytest

from gym_robust_nav import NAVIGATION
from gym_robust_nav.geometry.reachability import is_reachable, plan_search
from gym_robust_nav.geometry.scene import FIRST_ENV, HOME
from gym_robust_nav.maps import Disc, Map, Polygon
from tests.oracles import worlds
from tests.oracles.geometry import Solids


def is_accepted(world, start, target):
    try:
        gym.make(NAVIGATION, map=world, start=start, target=target, disturbance=0)
    except ValueError as error:
        assert "walled off" in str(error)
        return False
    return True


def check_trips(trips):
    verdicts = []
    for world, start, target in trips:
        expected = Solids(world).joined(start, target, 5)
        if expected is not None:
            assert is_accepted(world, start, target) == expected, (len(verdicts), start, target)
            verdicts.append(expected)
    return np.array(verdicts)


@pytest.mark.parametrize(
    ("walls", "obstacles", "side"), [(14, 0, 26), (0, 14, 26), (7, 7, 26), (10, 70, 55)]
)
def test_random_overlapping_shapes(walls, obstacles, side):
    rng = np.random.default_rng(walls)
    maps = [worlds.random_map(rng, 5, walls, obstacles, side, 5) for _ in range(600 // side)]
    verdicts = check_trips((world, *worlds.free_trip(rng, world, 5)) for world in maps)
    assert verdicts.any() and not verdicts.all()


@pytest.mark.parametrize(
    ("shape", "role"),
    [(worlds.letter_c, "walls"), (worlds.letter_c, "obstacles"), (worlds.ring, "walls")],
)
def test_one_hollow_shape(shape, role):
    rng = np.random.default_rng(0)
    maps = [Map((115, 115), **{role: [shape(rng, (57, 57), 45)]}) for _ in range(40)]
    verdicts = check_trips((world, *worlds.free_trip(rng, world, 5)) for world in maps)
    assert verdicts.any() and not verdicts.all()


def fine_letter_c(corners, opening, centre=(60, 60), radius=40):
    """A ring 3 thick, with an opening of this width on its right."""
    half = np.arcsin(opening / 2 / radius)
    angles = np.linspace(half, 2 * np.pi - half, corners // 2)
    arc = np.stack([np.cos(angles), np.sin(angles)], axis=1)
    return Polygon(centre + np.concatenate([(radius + 3) * arc, radius * arc[::-1]]))


@pytest.mark.parametrize(("opening", "passable"), [(9.8, False), (10.2, True)])
@pytest.mark.parametrize("target", [(8, 8), (112, 70), (60, 112)])
def test_an_obstacle_of_thousands_of_corners_round_the_start(opening, passable, target):
    world = Map((120, 120), obstacles=[fine_letter_c(4_000, opening)])
    assert is_accepted(world, (55, 62), target) == passable


def test_finely_drawn_obstacles_that_meet():
    rng = np.random.default_rng(0)

    def trip():
        centres = rng.uniform(20, 100, (3, 2))
        shapes = [fine_letter_c(150, rng.uniform(6, 30), centre, 25) for centre in centres]
        world = Map((120, 120), obstacles=shapes)
        return world, *worlds.free_trip(rng, world, 5)

    verdicts = check_trips(trip() for _ in range(25))
    assert verdicts.any() and not verdicts.all()


def test_a_trip_within_the_hole_of_a_thin_frame():
    outline = [(10, 10), (110, 10), (110, 110), (10, 110)]
    hole = [(12, 12), (108, 12), (108, 108), (12, 108)]
    for first in range(4):
        world = Map((120, 120), [Polygon(outline, [np.roll(hole, first, axis=0)])])
        assert is_accepted(world, (30, 55), (90, 65)), first


@pytest.mark.parametrize("role", ["walls", "obstacles"])
@pytest.mark.parametrize(("gap", "passable"), [(9.9, False), (10.1, True)])
def test_a_gap_must_be_as_wide_as_the_robot(role, gap, passable):
    doors = [
        [Polygon.rectangle(49, 0, 51, 20), Polygon.rectangle(49, 20 + gap, 51, 50)],
        [Disc((50, 10), 10), Disc((50, 35 + gap), 15)],
        [Polygon.rectangle(49, 0, 51, 50 - gap)],
    ]
    for shapes in doors:
        assert is_accepted(Map((100, 50), **{role: shapes}), (10, 20), (90, 20)) == passable


@pytest.mark.parametrize("role", ["walls", "obstacles"])
def test_corners_on_the_line_from_start_to_target(role):
    """Round numbers put corners exactly on that line, where crossings are easy to miscount."""
    rng = np.random.default_rng(0)
    tips = np.array([(-1, 0), (0, -1), (1, 0), (0, 1)])

    def trip():
        centres = rng.integers((4, 0), (9, 7), (4, 2)) * 10
        shapes = [Polygon(centre + tips * rng.integers(1, 3, 2) * 10) for centre in centres]
        return Map((120, 60), **{role: shapes}), (10, 30), (110, 30)

    verdicts = check_trips(trip() for _ in range(40))
    assert verdicts.any() and not verdicts.all()


def test_a_variant_that_closes_the_way_is_redrawn():
    # The plug leaves a door of 11 units, which closes if it rises by more than 1.
    plug = Polygon.rectangle(45, 1, 55, 19)
    world = Map((100, 30), obstacles=[plug], start=(10, 15, 0), target=(90, 15))
    env = gym.make(NAVIGATION, map=world, disturbance=1)
    heights = []
    for seed in range(60):
        env.reset(seed=seed)
        assert Solids(env.unwrapped.world).joined((10, 15), (90, 15), 5) is not False
        heights.append(env.unwrapped.world.obstacle_positions[0, 1])
    assert min(heights) < 3 and 10 < max(heights) <= 11


@pytest.mark.parametrize("layout", [1, 3, 4, 5])
def test_skipping_unmoved_bodies_and_trying_boxes_first_never_changes_the_answer(layout):
    settings = {"size": (320, 90), "gap": 4, "coverage": 0.16, "layout": layout, "disturbance": 0}
    scenario = gym.make("RobustNav-v0", **settings).unwrapped.simulation.scenario()
    scene, worlds, noted = scenario.scene, scenario.variants, scenario.setup.search
    thorough = plan_search(scene, worlds, noted.start, noted.target)._replace(rough_first=False)
    generator, answers = np.random.default_rng(layout), []
    for _ in range(400):
        moved = generator.random((len(scene.bodies), 1)) < 0.4
        shifts = moved * generator.uniform(-5.5, 5.5, (len(scene.bodies), 2))
        worlds.offsets[FIRST_ENV] = worlds.offsets[HOME] + shifts
        answers.append(is_reachable(scene, worlds, FIRST_ENV, thorough))
        assert is_reachable(scene, worlds, FIRST_ENV, noted) == answers[-1]
    assert set(answers) == {True, False}
