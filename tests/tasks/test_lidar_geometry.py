"""The lidar robot's ranges, contacts and motion, against shapely and a plain integrator."""

import itertools
import math

import gymnasium as gym
import numpy as np
import pytest
import shapely

from gym_robust_nav import LIDAR
from gym_robust_nav.maps import Disc, Map, Polygon
from gym_robust_nav.multi_agent import parallel_env
from tests.oracles import lidar as oracle
from tests.oracles.worlds import random_map

NIMBLE = {
    "max_speed": 2,
    "max_turn_rate": 3,
    "acceleration": 1e6,
    "turn_acceleration": 1e6,
    "lidar_noise": 0,
    "min_range": 0,
}
DISC = NIMBLE | {"radius": 0.15, "lidar_offset": -0.1}
RECTANGLE = NIMBLE | {"length": 0.6, "width": 0.25, "lidar_offset": 0.25}
both = pytest.mark.parametrize("robot", [DISC, RECTANGLE], ids=["disc", "rectangle"])


def scene(seed):
    """Awkward shapes, walls 1 mm thick, and posts 1 cm thick."""
    rng = np.random.default_rng(seed)
    arena = random_map(rng, 0.25, walls=14, obstacles=0)
    thin = [Polygon.rectangle(x, y, x + 0.001, y + 2) for x, y in rng.uniform(0, 8, (4, 2))]
    posts = [Disc(place, 0.005) for place in rng.uniform(0, 8, (12, 2))]
    return Map(arena.size, [*arena.walls, *thin, *posts])


def make(**settings):
    return gym.make(LIDAR, **{"floor": "all"} | settings).unwrapped


def check_ranges(lidar, pose, observation, angles):
    least, most = lidar.ranges(pose, angles)
    ranges = observation[: len(angles)] * lidar.robot.max_range
    assert (least - 1e-5 <= ranges).all() and (ranges <= most + 1e-5).all()
    assert np.median(most - least) < 0.01 or len(angles) < 8  # The bracket is a tight one.


@both
@pytest.mark.parametrize(
    ("beams", "fov", "max_range"),
    [
        (1, 1, 20),
        (1, math.tau, 5),
        (2, 6, 5),
        (7, 0.01, 20),
        (9, math.pi, 1),
        (64, math.tau, 3.5),
        (65, 6.28, 8),
        (360, 1.5 * math.pi, 5),
        (2_048, math.tau, 100),
        (2_048, 0.2, 6),
    ],
)
def test_ranges(robot, beams, fov, max_range):
    env = make(map=scene(beams), robot=robot, beams=beams, fov=fov, max_range=max_range)
    lidar = oracle.Lidar(env.task.model, oracle.solid(env.world))
    for seed in range(min(3 + 2_000 // beams, 60)):
        observation, _ = env.reset(seed=seed)
        check_ranges(lidar, env.pose, observation, oracle.beam_angles(beams, fov))


def test_ranges_among_more_shapes_than_one_list_holds():
    places = np.random.default_rng(0).uniform(0, 30, (1_400, 2))
    shapes = [Disc(place, 0.03) for place in places[:700]]
    shapes += [Polygon.rectangle(x, y, x + 0.05, y + 0.05) for x, y in places[700:]]
    env = make(map=Map((30, 30), shapes), robot=DISC, beams=720, max_range=40)
    lidar = oracle.Lidar(env.task.model, oracle.solid(env.world))
    observation, _ = env.reset(seed=0)
    check_ranges(lidar, env.pose, observation, oracle.beam_angles(720, math.tau))


@pytest.mark.parametrize(("kind", "robot"), [("rooms", DISC), ("thicket", RECTANGLE)])
def test_ranges_in_generated_worlds_with_people(kind, robot):
    env = make(map=kind, robot=robot, people=6, beams=180, max_range=6)
    for seed in range(3):
        env.reset(seed=seed)
        *_, (observation, *_) = (env.step([0, 0.1]) for _ in range(20))
        lidar = oracle.Lidar(env.task.model, oracle.solid(env.world))
        pose = env.world.from_frame(env.pose)
        check_ranges(lidar, pose, observation, oracle.beam_angles(180, math.tau))


@pytest.mark.parametrize("fov", [2, math.tau])
@pytest.mark.parametrize("angle", [0.003, -0.4, 3.1])
@pytest.mark.parametrize("sensor", ["all", [0, 17, 49]], ids=["all", "some"])
def test_misaligned_beams(fov, angle, sensor):
    fault = {"kind": "misaligned", "sensor": sensor, "value": angle}
    env = make(map=scene(1), robot=RECTANGLE, beams=50, fov=fov, faults=[fault])
    lidar, angles = (
        oracle.Lidar(env.task.model, oracle.solid(env.world)),
        oracle.beam_angles(50, fov),
    )
    angles[slice(None) if sensor == "all" else sensor] += angle
    for seed in range(10):
        observation, _ = env.reset(seed=seed)
        check_ranges(lidar, env.pose, observation, angles)


@pytest.mark.parametrize("max_range", [3, 100])
@pytest.mark.parametrize("shift", [0, 90])
def test_no_beam_slips_through_a_joint(max_range, shift):
    """Each beam points at a corner of the round room that the robot stands in the middle of."""
    angles = oracle.beam_angles(360, math.tau)
    centre = np.array([3.3, 3.1]) + shift
    room = centre + 2 * np.transpose([np.cos(angles), np.sin(angles)])
    walls = Polygon(Polygon.rectangle(*centre - 3, *centre + 3).points, [room])
    arena = Map((100, 100), [walls], start=tuple(centre), target=tuple(centre + 1))
    env = make(map=arena, robot=NIMBLE | {"radius": 0.1}, beams=360, max_range=max_range)
    for degrees in range(0, 360, 17):
        observation, _ = env.reset(options={"pose": (*centre, math.radians(degrees))})
        assert observation[:360] * max_range == pytest.approx(2, abs=1e-3)


def test_no_beam_slips_between_cells_that_touch_at_a_corner():
    cells = [Polygon.rectangle(3, 2, 4, 3), Polygon.rectangle(2, 3, 3, 4)]
    env = make(map=Map((9, 9), cells), robot=NIMBLE | {"radius": 0.1}, beams=8, max_range=10)
    for distance in np.linspace(0.3, 2.5, 12):
        observation, _ = env.reset(options={"pose": (3 - distance, 3 - distance, 0)})
        assert 10 * observation[5] == pytest.approx(distance * math.sqrt(2), abs=1e-3)


def test_noise_has_its_size_and_spares_beams_that_meet_nothing():
    env = make(map=Map((20, 20)), start=(2, 10, 0), target=(9, 9), beams=4)
    env.reset(seed=0)
    readings = np.array([env.step([0, 0])[0][:4] for _ in range(2_000)])
    assert 3.5 * readings[:, 0].mean() == pytest.approx(2, abs=1e-3)
    assert 3.5 * readings[:, 0].std() == pytest.approx(0.01, rel=0.06)
    assert (readings[:, 1:] == 1).all()


@both
@pytest.mark.parametrize(("dt", "steps"), [(0.1, 1_200), (1, 200), (10, 40)])
def test_contacts_and_arrivals(robot, dt, steps):
    env, rng = make(map=scene(2), robot=robot, dt=dt, target_radius=0.6), np.random.default_rng(0)
    model, seen = env.task.model, []
    bumper = oracle.Bumper(model, oracle.solid(env.world))
    env.reset(seed=0)
    for step in range(steps):
        if dt > 0.1 or step % 10 == 0:
            action = rng.uniform(-1, 1, 2).astype(np.float32) * (rng.random(2) < 0.85)
        poses = oracle.sweep(model, env.pose, *(action * (2.0, 3.0)), dt)
        *_, terminated, _, info = env.step(action)
        touches = bumper.touches(poses)
        assert touches in (None, info["collided"])
        nearest = np.linalg.norm(poses[:, :2] - env.target, axis=1).min()
        if abs(nearest - 0.6) > oracle.SPACING:
            assert info["is_success"] == (nearest < 0.6 and not info["collided"])
        assert terminated == (info["collided"] or info["is_success"])
        seen.append(touches)
        if terminated:
            env.reset()
    assert min(seen.count(True), seen.count(False)) >= 8 and seen.count(None) < steps / 20


def test_a_long_arc_arrives_only_if_it_passes_the_target():
    env = make(map=Map((12, 12)), robot=DISC, dt=3, start=(6, 6, 0), target_radius=0.5)
    rng, arrivals = np.random.default_rng(0), 0
    for seed in range(300):
        env.reset(
            seed=seed, options={"target": 6 + rng.choice([-1, 1], 2) * rng.uniform(0.4, 1.2, 2)}
        )
        action = rng.uniform(-1, 1, 2).astype(np.float32) * (0.6, 1)
        poses = oracle.sweep(env.task.model, env.pose, *(action * (2, 3)), 3)
        nearest = np.linalg.norm(poses[:, :2] - env.target, axis=1).min()
        arrived = env.step(action)[4]["is_success"]
        assert arrived == (nearest < 0.5) or abs(nearest - 0.5) < oracle.SPACING
        arrivals += arrived
    assert arrivals > 30


@both
@pytest.mark.parametrize("dt", [0.001, 0.1, 1])
def test_nothing_tunnels_through_a_thin_wall(robot, dt):
    arena = Map((300, 4), [Polygon.rectangle(3, 0, 3.001, 4)], start=(2, 2, 0), target=(1, 1))
    env = make(map=arena, robot=robot | {"max_speed": 100}, dt=dt)
    env.reset(seed=0)
    while not (outcome := env.step([1, 0]))[2]:
        pass
    assert outcome[4]["collided"] and env.pose[0] < 3


@pytest.mark.parametrize(("gap", "passes"), [(0.99, False), (1.01, True)])
def test_the_rectangle_drives_through_a_gap_of_its_own_width(gap, passes):
    half = gap * 0.25 / 2
    posts = [Disc((3, 2 + side * (half + 0.1)), 0.1) for side in (-1, 1)]
    env = make(map=Map((6, 4), posts, start=(1, 2, 0), target=(5, 2)), robot=RECTANGLE)
    env.reset(seed=0)
    while not (outcome := env.step([0.5, 0]))[2]:
        pass
    assert outcome[4] == {"is_success": passes, "collided": not passes}


@pytest.mark.parametrize(
    ("robot", "limits", "accelerations", "track"),
    [("turtlebot3", (0.22, 2.84), (2.5, 3.2), 0.16), ("jackal", (2, 4), (4, 10), 0.376)],
)
@pytest.mark.parametrize(("dt", "left"), [(0.1, 1), (0.02, 1), (0.5, 0.6)])
def test_motion_observations_and_rewards(robot, limits, accelerations, track, dt, left):
    faults = [{"kind": "weak_wheel", "wheel": "left", "fraction": left}]
    pose, target, speeds = (50, 50, 1), np.array([57, 56]), np.zeros(2)
    env = make(map=Map((100, 100), [], [], pose, tuple(target)), robot=robot, dt=dt, faults=faults)
    env.reset(seed=0)
    for action in np.random.default_rng(0).uniform(-1.2, 1.2, (12, 2)).repeat(5, axis=0):
        most = np.multiply(accelerations, dt)
        speeds += np.clip(action.clip(-1, 1) * limits - speeds, -most, most)
        wheels = (speeds[0] + np.array([-1, 1]) * speeds[1] * track / 2) * (left, 1)
        before = math.dist(pose[:2], target)
        pose = oracle.drive(pose, wheels.mean(), np.diff(wheels)[0] / track, dt, 1_000)[-1]
        observation, reward, *_ = env.step(action)
        assert env.pose[:2] == pytest.approx(pose[:2], abs=1e-4)
        distance = math.dist(pose[:2], target)
        bearing = math.atan2(*(target - pose[:2])[::-1]) - pose[2]
        others = [min(distance / 10, 1), math.cos(bearing), math.sin(bearing), *speeds / limits]
        assert observation[64:] == pytest.approx(others, abs=1e-4)
        assert reward == pytest.approx(before - distance - 0.05 * dt, abs=1e-5)


@both
def test_robots_see_and_touch_each_other(robot):
    arena = Map((5, 4), [Disc((2, 2), 0.3)])
    env = parallel_env(LIDAR, robots=6, map=arena, robot=robot, beams=90, dt=0.2, floor="all")
    simulation, rng = env.unwrapped.simulation, np.random.default_rng(0)
    model, walls, contacts = simulation.task.model, oracle.solid(arena), 0
    for seed in range(12):
        observations, _ = env.reset(seed=seed)
        poses = simulation.poses()
        others = oracle.Lidar(model, oracle.solid(arena, oracle.bodies(model, poses[1:])))
        check_ranges(others, poses[0], observations["robot_0"], oracle.beam_angles(90, math.tau))
        actions = dict(zip(env.agents, rng.uniform(-1, 1, (6, 2)) * (1, 0.2), strict=True))
        while len(env.agents) > 1:
            poses, agents = (
                dict(zip(env.possible_agents, simulation.poses(), strict=True)),
                env.agents[:],
            )
            moves = {a: oracle.drive(poses[a], *actions[a] * (2, 3), 0.2, 40) for a in agents}
            moves = {agent: oracle.bodies(model, move) for agent, move in moves.items()}
            infos = env.step({agent: actions[agent] for agent in agents})[4]
            for agent, move in moves.items():
                # Another robot counts both where it goes and where it stood.
                rest = itertools.chain(*((m, m[0]) for a, m in moves.items() if a != agent))
                near = [each for each in rest if shapely.dwithin(move[20], each, 0.3).any()]
                gap = min([1, *(shapely.distance(move, each).min() for each in near)])
                least = min(gap, shapely.distance(move, walls).min())
                assert infos[agent]["collided"] == (least == 0) or 0 < least < 0.015
                contacts += gap == 0
    assert contacts >= 10
