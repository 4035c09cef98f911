import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
import shapely

from gym_robust_nav import KHEPERA, NAVIGATION
from gym_robust_nav.maps import Disc, Map, Polygon
from gym_robust_nav.multi_agent import khepera_wall_follow_v0, robust_nav_v0
from tests.maps.grids import image, outlines, write, write_ros


def random_starts(count=100, **settings):
    env, places = gym.make(KHEPERA, **settings).unwrapped, []
    for seed in range(count):
        env.reset(seed=seed)
        places.append(env.pose[:2])
    return np.array(places)


def every_place(source):
    """Starts and targets of both tasks, alone and in crowds, as shares of the arena's side."""
    found = []
    for start in "wall", "anywhere", "fixed":
        side = gym.make(KHEPERA, map=source).unwrapped.simulation.scenario().map.size[0]
        found += list(random_starts(30, map=source, start=start) / side)
    env = gym.make(NAVIGATION, map=source).unwrapped
    env.reset(seed=0)
    found += list(np.array([env.world.start[:2], env.world.target]) / env.world.size)
    for task in khepera_wall_follow_v0, robust_nav_v0:
        crowd = task.parallel_env(robots=4, map=source)
        for seed in range(5):
            crowd.reset(seed=seed)
            each = crowd.simulation.each
            places = np.array([[each("x"), each("y")], [each("target_x"), each("target_y")]])
            places = places.transpose(0, 2, 1).reshape(-1, 2) / crowd.world.size
            found += [place for place in places if np.isfinite(place).all()]
    return np.array(found)


def depths(places, side):
    """How many cells in from the nearest edge of a square grid."""
    return side * np.minimum(places, 1 - places).min(axis=1)


def hollow(left, bottom, right, top, thickness=1):
    inner = left + thickness, bottom + thickness, right - thickness, top - thickness
    outer = Polygon.rectangle(left, bottom, right, top)
    return Polygon(outer.points, [Polygon.rectangle(*inner).points])


@pytest.mark.parametrize("suffix", [".png", ".json"])
def test_nothing_starts_in_the_margin_round_a_building(tmp_path, suffix):
    path = write(tmp_path, "plan.png", image(outlines(80, 16)))
    Map.load(path, 20).save(tmp_path / "plan.json")
    assert depths(every_place(path.with_suffix(suffix)), 80).min() > 17


def test_nothing_starts_in_a_hollow_rock(tmp_path):
    assert depths(every_place(write(tmp_path, "rock.png", image(outlines(40, 14)))), 40).max() < 14


@pytest.mark.parametrize("origin", [(-0.65, -2, 0), (0.65, 2, 3.14159)])
def test_the_floor_of_a_ros_map_is_where_its_origin_is(tmp_path, origin):
    found = depths(every_place(write_ros(tmp_path, outlines(80, 10, 15), origin)), 80)
    assert 11 < found.min() < found.max() < 15


def test_an_origin_in_a_wall_or_at_the_corner_does_not_choose_the_floor(tmp_path):
    for origin in (0, 0, 0), (-0.825, -2, 0), (-50, 3, 0):
        places = random_starts(30, map=write_ros(tmp_path, outlines(80, 16), origin))
        assert depths(places / 4_000, 80).min() > 17


def test_the_maps_own_start_chooses_the_floor_unless_all_space_is_asked_for():
    arena = Map((1500, 600), [Polygon.rectangle(400, 0, 401, 600)], start=(100, 100))
    assert random_starts(map=arena, start="anywhere")[:, 0].max() < 400
    anywhere = random_starts(map=arena, start="anywhere", floor="all")
    assert 0.5 < (anywhere[:, 0] > 400).mean() < 0.9


def test_a_start_that_is_on_the_floor_is_the_same_with_any_floor():
    arena = Map((1500, 600), [Polygon.rectangle(400, 0, 401, 600)])
    one, anywhere = (random_starts(map=arena, floor=floor) for floor in ("one", "all"))
    on_it = anywhere[:, 0] > 400
    assert 30 < on_it.sum() < 100
    assert np.array_equal(one[on_it], anywhere[on_it])


def test_nothing_starts_sealed_in_by_obstacles():
    sides = (300, 300, 700, 310), (300, 690, 700, 700), (300, 300, 310, 700), (690, 300, 700, 700)
    arena = Map((1000, 1000), obstacles=[Polygon.rectangle(*side) for side in sides])
    assert depths(random_starts(map=arena) / 1000, 1000).max() < 300


@pytest.mark.parametrize(("door", "passable"), [(54, False), (62, True)])
def test_a_door_joins_rooms_only_if_the_robot_fits_through(door, passable):
    walls = [Polygon.rectangle(600, 0, 605, 200), Polygon.rectangle(600, 200 + door, 605, 600)]
    assert (random_starts(map=Map((1000, 600), walls))[:, 0] > 600).any() == passable


def test_a_small_floor_in_a_vast_solid_margin_is_found():
    room = Polygon.rectangle(250_000, 300_000, 252_000, 301_000)
    rock = Polygon(Polygon.rectangle(0, 0, 600_000, 600_000).points, [room.points])
    places = random_starts(map=Map((600_000, 600_000), [rock]))
    assert shapely.contains_xy(shapely.Polygon(room.points), places).all()


@pytest.mark.parametrize("side", [3, 30, 900])
def test_the_floor_of_a_map_in_metres_ends_at_a_thin_wall(side):
    from gym_robust_nav.geometry.queries import random_place
    from gym_robust_nav.geometry.scene import HOME, build_variants
    from gym_robust_nav.maps.floor import find_floor

    walls = [hollow(0.1 * side, 0.1 * side, 0.9 * side, 0.9 * side, 0.01), Disc((1, 1), 0.05)]
    arena = Map((side, side), walls)
    scene = arena.scene(0.1, 0.5, floor=find_floor(arena, 0.1))
    worlds, keys = build_variants(scene, 0), np.arange(3_000, dtype=np.uint64)
    found = depths(np.array([random_place(scene, worlds, HOME, key) for key in keys]) / side, side)
    assert 0.1 * side + 0.109 < found.min() < 0.11 * side + 0.11


def test_built_in_maps_need_no_scipy():
    code = (
        "import sys, gymnasium, gym_robust_nav as g\n"
        "for name in g.NAVIGATION, g.KHEPERA: gymnasium.make(name).reset()\n"
        "assert 'scipy.ndimage' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
