"""The lidar task's generated worlds, its people, its frames, and what it refuses."""

import math

import gymnasium as gym
import numpy as np
import pytest
import shapely
from PIL import Image

from gym_robust_nav import KHEPERA, LIDAR
from gym_robust_nav.maps import Disc, Map, Polygon
from tests.maps.test_gazebo import MESH, link, model
from tests.oracles import lidar as oracle
from tests.oracles.worlds import random_map

PERSON = 0.25


def make(**settings):
    return gym.make(LIDAR, **settings).unwrapped


def rooms(door, *walls, **places):
    """An arena of 12 x 4 m, parted at some values of x by walls with a door each."""
    sides = (0, 2 - door / 2), (2 + door / 2, 4)
    parts = [Polygon.rectangle(x, low, x + 0.1, high) for x in walls for low, high in sides]
    return Map((12, 4), parts, **places)


@pytest.mark.parametrize("kind", ["rooms", "thicket"])
@pytest.mark.parametrize("robot", ["turtlebot3", "jackal", {"radius": 0.49}], ids=str)
def test_every_generated_world_has_a_way(kind, robot):
    env, worlds = make(map=kind, robot=robot), set()
    for seed in range(40):
        env.reset(seed=seed)
        world = env.world
        regions = oracle.free_regions(world, env.task.radius)
        assert oracle.has_way(regions, world.from_frame(env.pose), world.from_frame(env.target))
        if kind == "rooms":
            assert len(regions) == 1 and 1 <= math.dist(env.pose[:2], env.target) <= 5
        else:
            assert -4.5 < env.pose[0] < 0 < env.pose[1] < 5.1 and env.target[1] > 9.6
        worlds.add(world.walls)
    assert len(worlds) > 35


def test_the_building_grows_with_the_robot():
    env = make(robot={"length": 2, "width": 1})
    for seed in range(20):
        env.reset(seed=seed)
        assert len(oracle.free_regions(env.world, math.hypot(1, 0.5))) == 1


@pytest.mark.parametrize("floor", ["one", "all"])
@pytest.mark.parametrize("robot", ["turtlebot3", "jackal"])
def test_random_ends_have_a_way_in_awkward_maps(floor, robot):
    for seed in range(4):
        arena = random_map(np.random.default_rng(seed), 0.4, walls=22, obstacles=0)
        env = make(map=arena, robot=robot, floor=floor)
        regions = oracle.free_regions(arena, env.task.radius)
        for episode in range(100):
            env.reset(seed=episode)
            assert oracle.has_way(regions, env.pose, env.target)


def test_the_rectangle_gets_no_way_that_only_a_smaller_disc_could_take():
    """The Jackal is 0.42 m wide, and the circle round it is 0.623 m across."""
    for door, passes in (0.5, False), (0.61, False), (0.64, True):
        env, crossings = make(map=rooms(door, 6), robot="jackal", floor="all"), 0
        for seed in range(100):
            env.reset(seed=seed)
            crossings += (env.pose[0] < 6) != (env.target[0] < 6)
        assert (crossings > 0) == passes
    with pytest.raises(ValueError, match=r"walled off .* 0\.623 across .*metres"):
        make(map=rooms(0.61, 6), robot="jackal", start=(1, 1), target=(11, 1))


@pytest.mark.parametrize("walls", [(6,), (1.2, 5, 9)])
@pytest.mark.parametrize("places", [{}, {"start": (0.6, 1)}, {"target": (11, 1)}], ids=str)
def test_a_robot_that_is_too_wide_for_every_door_is_refused(walls, places):
    with pytest.raises(ValueError, match=r"0\.9 m across, is too wide for the doors"):
        make(map=rooms(0.8, *walls), robot={"radius": 0.45}, **places)
    make(map=rooms(0.8, *walls), robot={"radius": 0.35}, **places).reset(seed=0)


def test_one_narrow_cupboard_is_left_out():
    env = make(map=rooms(0.5, 1.2), robot="jackal")
    for seed in range(50):
        env.reset(seed=seed)
        assert min(env.pose[0], env.target[0]) > 1.3


CUPBOARD = Polygon(
    Polygon.rectangle(1, 1, 2, 2).points, [Polygon.rectangle(1.1, 1.1, 1.9, 1.9).points]
)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"map": rooms(1, 6), "start": (6.05, 1)}, r"start \(6.05, 1\): it is in .*wall.*metres"),
        ({"map": rooms(1, 6), "target": (6.15, 1)}, r"0.21 across, does not fit at the target"),
        ({"map": rooms(1, 6), "start": (13, 1)}, r"outside the arena.*metres"),
        ({"map": Map((9, 9), [CUPBOARD]), "start": (1.5, 1.5)}, r"only about 0.8\d? m.* 1 m away"),
        ({"map": Map((1, 1)), "robot": {"radius": 0.6}}, r"1.2 m across, fits nowhere"),
        ({"map": "thicket", "start": (-2, 7)}, r"start is among the thicket's posts.*5.1 m"),
        ({"map": "thicket", "robot": {"radius": 0.6}}, r"1.2 m across, is too wide"),
        ({"map": Map((2, 2)), "people": 100}, r"no room for 100 people"),
        ({"robot": "jakal"}, "jackal"),
        ({"robot": {"length": 1}}, "a length and a width, in metres"),
        ({"robot": {"radius": 0.2, "lidar_offset": 0.3}}, "outside the body"),
        ({"beams": 2_049}, "beams.*2,048"),
        ({"max_range": 0.1}, "min_range, 0.12 m"),
    ],
)
def test_errors_name_their_cause(settings, message):
    with pytest.raises(ValueError, match=message):
        make(**settings).reset(seed=0)


def test_a_mesh_is_refused_by_name(tmp_path):
    path = tmp_path / "lab.world"
    path.write_text(
        f"<sdf version='1.6'><world name='w'>{model('chair', link(MESH))}</world></sdf>"
    )
    with pytest.raises(ValueError, match=r"chair.*mesh.*seat\.dae"):
        make(map=path)


@pytest.mark.parametrize("yaw", [0, 0.7, -2.5])
def test_a_ros_map_keeps_its_frame(tmp_path, yaw):
    pixels = np.full((60, 100), 254, np.uint8)
    pixels[:20, 70:] = 0  # This is the top right corner: x is above 3.5 m, and y above 2 m.
    Image.fromarray(pixels).save(tmp_path / "lab.pgm")
    (tmp_path / "lab.yaml").write_text(
        f"image: lab.pgm\nresolution: 0.05\norigin: [-7, 12, {yaw}]\nnegate: 0\n"
        "occupied_thresh: 0.65\nfree_thresh: 0.196\n"
    )

    def in_ros(x, y):
        cos, sin = math.cos(yaw), math.sin(yaw)
        return -7 + x * cos - y * sin, 12 + x * sin + y * cos

    robot, start, target = {"radius": 0.1, "lidar_noise": 0}, (*in_ros(1, 2.4), yaw), in_ros(1, 1)
    for given, options in (
        ({"start": start, "target": target}, {}),
        ({}, {"pose": start, "target": target}),
    ):
        env = make(map=tmp_path / "lab.yaml", robot=robot, beams=4, **given)
        observation, _ = env.reset(seed=0, options=options)
        assert env.pose == pytest.approx(start) and env.target == pytest.approx(target)
        assert 3.5 * observation[:4] == pytest.approx([1, 2.4, 2.5, 0.6], abs=1e-4)
        assert observation[4:7] == pytest.approx([0.14, 0, -1], abs=1e-6)
        env.step([1, 0])
        assert env.pose == pytest.approx((*in_ros(1.022, 2.4), yaw))
    with pytest.raises(
        ValueError, match=r"start \({:g}, {:g}\)".format(*in_ros(4, 2.5)).replace("+", "")
    ):
        make(map=tmp_path / "lab.yaml", start=in_ros(4, 2.5))


def test_a_task_without_targets_has_none():
    env = gym.make(KHEPERA)
    env.reset(seed=0)
    assert env.unwrapped.target is None


@pytest.mark.parametrize(
    "settings",
    [{}, {"map": "thicket", "robot": "jackal"}, {"map": rooms(1, 4, 8), "dt": 0.4}],
    ids=["rooms", "thicket", "given"],
)
def test_people_walk_between_free_places_and_never_into_a_robot_that_stands(settings):
    env = make(people=20, **settings)
    for seed in range(3):
        env.reset(seed=seed)
        world, tracks = env.world, [env.world.obstacle_positions]
        assert [person.radius for person in world.obstacles] == [PERSON] * 20
        for _ in range(400):
            assert not env.step([0, 0])[2]
            tracks.append(env.world.obstacle_positions)
        speeds = np.linalg.norm(np.diff(tracks, axis=0), axis=2) / env.task.dt
        walking = speeds[speeds > 0]
        assert 0.299 < walking.min() < 0.35 and 1.15 < walking.max() < 1.201
        assert ((speeds[-150:] > 0).mean(axis=0) > 0.1).all()  # Nobody is stuck for good.
        lines = shapely.linestrings(np.swapaxes(tracks, 0, 1))
        assert shapely.distance(lines, oracle.solid(Map(world.size, world.walls))).min() > PERSON
        robot = shapely.Point(world.from_frame(env.pose[:2]))
        assert shapely.distance(lines, robot).min() > PERSON + env.task.radius


def test_people_keep_out_of_drifting_obstacles_and_step_away_from_one_that_meets_them():
    env = make(map="field", coverage=0.15, people=10, disturbance=0.5, drift_every=20)
    env.reset(seed=0)
    tracks, met = [env.world.obstacle_positions[-10:]], 0
    for _ in range(400):
        assert not env.step([0, 0])[2]
        world = env.world
        tracks.append(world.obstacle_positions[-10:])
        solid = oracle.solid(Map(world.size, [], world.obstacles[:-10]))
        before, after = shapely.distance(shapely.points(tracks[-2:]), solid)
        assert (after > np.minimum(before, PERSON) - 1e-3).all()
        met += (before < PERSON).sum()
    assert 0 < met < 400  # of 4,000 places
    assert (np.diff(tracks[-150:], axis=0).any(axis=2).mean(axis=0) > 0.1).all()


def test_people_begin_on_a_thickets_course():
    env = make(map="thicket", people=30)
    env.reset(seed=0)
    x, y = env.world.to_frame(env.world.obstacle_positions).T
    assert x.min() > -4.5 and x.max() < 0 < y.min()


def test_driving_into_a_person_is_a_contact():
    env, contacts = make(map=Map((8, 8)), robot="jackal", people=25), 0
    for seed in range(60):
        env.reset(seed=seed)
        terminated = False
        while not terminated:
            pose, world = env.pose, env.world
            observation, _, terminated, _, info = env.step([0.5, 0])
        poses = oracle.sweep(env.task.model, pose, 2 * observation[-2], 0, 0.1)
        assert oracle.Bumper(env.task.model, oracle.solid(world)).touches(poses) in (
            None,
            info["collided"],
        )
        contacts += info["collided"] and 1 < min(pose[:2]) < max(pose[:2]) < 7
    assert contacts > 20


def test_a_list_of_maps_is_drawn_from():
    maps = [Map((6, 6)), Map((9, 5), [Disc((4, 2), 1)])]
    env, sizes = make(map=maps), []
    for seed in range(60):
        env.reset(seed=seed)
        sizes.append(env.world.size)
    assert 15 < sizes.count((6, 6)) == 60 - sizes.count((9, 5)) < 45


def test_a_disturbance_as_a_reset_option_asks_for_an_env_that_was_made_with_one():
    env = gym.make(LIDAR, map=Map((6, 6), [], [Disc((3, 3), 0.3)]))
    with pytest.raises(ValueError, match="make it with a disturbance"):
        env.reset(options={"disturbance": 1})
