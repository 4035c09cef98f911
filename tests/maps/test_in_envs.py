import copy
import json
import math
import pickle

import gymnasium as gym
import numpy as np
import pytest
from scipy import ndimage

from gym_robust_nav import KHEPERA, NAVIGATION
from gym_robust_nav.maps import Map, Polygon
from gym_robust_nav.maps.arenas import ARENAS
from tests.maps.grids import cells, image, movingai, two_rooms, write, write_ros

both_tasks = pytest.mark.parametrize("env_id", [NAVIGATION, KHEPERA])


def started(env_id, **settings):
    env = gym.make(env_id, **settings)
    env.reset(seed=0)
    return env.unwrapped


def poses_of_a_walk(env, steps=200):
    env.action_space.seed(0)
    poses = []
    for _ in range(steps):
        env.step(env.action_space.sample())
        poses.append(env.pose)
    return poses


def is_reachable(world):
    """By a flood over the cells where a navigating robot nearly fits."""
    clear = ndimage.distance_transform_edt(np.pad(~world.occupancy(), 1))[1:-1, 1:-1] >= 4.5
    regions = ndimage.label(clear, np.ones((3, 3)))[0]
    start, target = (regions[int(place[1]), int(place[0])] for place in (world.start, world.target))
    return start == target != 0


@pytest.fixture
def maze(tmp_path):
    return write(tmp_path, "maze.map", movingai())


@both_tasks
def test_a_path_a_map_and_its_data_are_the_same_world(env_id, maze):
    arena = Map.load(maze, scale=140)
    walks = [
        poses_of_a_walk(started(env_id, disturbance=1, **settings))
        for settings in (
            {"map": maze, "scale": 140},
            {"map": str(maze), "scale": 140},
            {"map": arena},
            {"map": json.loads(json.dumps(arena.to_dict()))},
        )
    ]
    assert all(walk == walks[0] for walk in walks)


@both_tasks
def test_a_path_alone_gives_the_files_walls_at_the_robots_scale(env_id, maze):
    scale = {NAVIGATION: 25, KHEPERA: 140}[env_id]
    assert np.array_equal(started(env_id, map=maze, disturbance=0).world.occupancy(scale), cells())


def test_a_ros_map_is_true_to_scale_on_the_khepera_however_it_arrives(tmp_path):
    path = write_ros(tmp_path, two_rooms(8))
    fitted = started(NAVIGATION, map=path).world
    assert fitted.size != (6_000, 3_000)
    fitted.save(tmp_path / "lab.json")
    for source in (
        path,
        tmp_path / "lab.pgm",
        tmp_path / "lab.json",
        Map.load(path),
        fitted.to_dict(),
    ):
        assert started(KHEPERA, map=source).world.size == pytest.approx((6_000, 3_000))


def test_a_scale_chosen_by_hand_is_kept(tmp_path):
    path = write_ros(tmp_path, two_rooms(8))
    world = started(KHEPERA, map=path, scale=20).world
    for source in world, world.to_dict(), Map.load(path, 20), Map.load(path).scaled(20):
        assert started(KHEPERA, map=source).world.size == (2_400, 1_200)


@pytest.mark.parametrize("start", [(1.5, 2), (-1.5, 2)])
@pytest.mark.parametrize(("env_id", "unit"), [(KHEPERA, "mm"), (NAVIGATION, "units of 0.005 m")])
def test_errors_about_places_name_the_units(tmp_path, env_id, unit, start):
    with pytest.raises(ValueError, match=f"places are in {unit}"):
        gym.make(env_id, map=write_ros(tmp_path, two_rooms(8)), scale=10, start=start)


@both_tasks
def test_copies_outlive_the_file(env_id, maze):
    env = started(env_id, map=maze)
    maze.unlink()
    copies = copy.deepcopy(env), pickle.loads(pickle.dumps(env))
    assert poses_of_a_walk(copies[0]) == poses_of_a_walk(copies[1]) == poses_of_a_walk(env)


def test_a_map_without_a_border_gets_one(maze):
    env = started(NAVIGATION, map=maze, disturbance=0, start=(280, 62), target=(30, 62))
    for _ in range(40):
        env.step(0)
    assert 294 <= env.pose[0] <= 295


def test_cells_that_touch_diagonally_close_the_way(tmp_path):
    path = write(tmp_path, "steps.map", movingai(["@...", ".@..", "..@.", "...@"]))
    with pytest.raises(ValueError, match="walled off"):
        gym.make(NAVIGATION, map=path, scale=40, start=(20, 20), target=(140, 140))


@pytest.mark.parametrize("seed", range(4))
def test_chosen_ends_are_far_apart_and_joined(tmp_path, seed):
    blocked = np.random.default_rng(seed).random((14, 18)) < 0.25
    world = started(NAVIGATION, map=write(tmp_path, "a.png", image(blocked)), disturbance=0).world
    assert is_reachable(world)
    assert math.dist(world.start[:2], world.target) > 0.6 * max(world.size)


@pytest.mark.parametrize("name", ["start", "target"])
def test_the_other_end_is_chosen_in_the_same_room(name):
    arena = Map((400, 200), [Polygon.rectangle(100, 0, 101, 200)])
    world = started(NAVIGATION, map=arena, **{name: (20, 20)}).world
    assert getattr(world, name)[:2] == (20, 20)
    assert max(world.start[0], world.target[0]) < 100
    assert math.dist(world.start[:2], world.target) > 150


def test_chosen_places_avoid_large_solids_and_small_pockets():
    walls = [Polygon.rectangle(300, 0, 1500, 600), Polygon.rectangle(0, 150, 300, 160)]
    arena = Map((1500, 600), walls)
    for world in (
        started(NAVIGATION, map=arena).world,
        started(KHEPERA, map=arena, start="fixed").world,
    ):
        assert world.start[0] < 300
        assert world.start[1] > 160


def test_chosen_ends_do_not_depend_on_the_observation(maze):
    rays, paper = (started(NAVIGATION, map=maze, observation=kind) for kind in ("rays", "paper"))
    assert rays.world == paper.world


def test_a_vast_map_gets_a_target_within_an_episodes_reach():
    world = started(NAVIGATION, map=Map((200_000, 100_000))).world
    assert 1_000 < math.dist(world.start[:2], world.target) < 3_000


@both_tasks
def test_disturbance_needs_shapes_that_move(env_id, maze, tmp_path):
    before, after = (started(env_id, map=maze, disturbance=share).world for share in (0, 1))
    shifts = np.linalg.norm(after.obstacle_positions - before.obstacle_positions, axis=1)
    assert shifts == pytest.approx([8, 8], abs=1e-3)
    assert after.walls == before.walls

    bare = write(tmp_path, "rooms.png", image(two_rooms(4)))
    assert started(env_id, map=bare).world.obstacles == ()
    with pytest.raises(ValueError, match="coverage="):
        gym.make(env_id, map=bare, disturbance=0.1)
    cluttered = started(env_id, map=bare, coverage=0.1, disturbance=0).world
    added = cluttered.occupancy(4).mean() - two_rooms(4).mean()
    assert added == pytest.approx(0.1 * (1 - two_rooms(4).mean()), abs=0.005)


def test_lanes_share_the_walls(tmp_path):
    blocked = np.random.default_rng(0).random((60, 60)) < 0.2
    arena = Map.load(write(tmp_path, "a.png", image(blocked)), scale=140, movable=False)
    one, many = (len(pickle.dumps(gym.make_vec(KHEPERA, lanes, map=arena))) for lanes in (1, 1024))
    assert many - one < 1024 * 1_000 < 5 * one


@both_tasks
@pytest.mark.parametrize("name", ["field", *ARENAS])
def test_each_built_in_map_works_in_each_task(env_id, name):
    env = started(env_id, map=name, **({"start": "fixed"} if env_id == KHEPERA else {}))
    assert env.pose == pytest.approx(env.world.start)
    assert env_id == KHEPERA or is_reachable(env.world)
    assert len(set(poses_of_a_walk(env, 50))) > 10


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"map": "blokcs"}, "did you mean 'blocks'"),
        ({"map": "missing.png"}, r"missing\.png: there is no such file"),
        ({"map": Map((99, 99), [], [Polygon.rectangle(200, 0, 210, 9)])}, "centre is outside"),
        ({"map": 7}, "map must be"),
        ({"map": Map((100, 100)), "scale": 2}, "scale applies"),
        ({"map": Map((9, 9))}, "no room"),
        ({"map": "blocks", "start": (275, 100)}, r"does not fit at the start \(275, 100\)"),
        ({"map": "blocks", "target": (2000, 5)}, "outside the arena"),
        ({"map": "maze", "coverage": 0.9}, "obstacles fit"),
    ],
)
def test_impossible_worlds_say_why(settings, message):
    with pytest.raises(ValueError, match=message):
        gym.make(NAVIGATION, **settings)
