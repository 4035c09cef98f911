import copy
import pickle
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest

from gym_robust_nav import KHEPERA, NAVIGATION
from gym_robust_nav.maps import Disc, Map, Polygon, picture
from gym_robust_nav.multi_agent import robust_nav_v0
from gym_robust_nav.rendering.rays import BROKEN, sensor_rays
from gym_robust_nav.rendering.robots import COLOURS, trail
from gym_robust_nav.sim.state import TRAIL_EVERY, TRAIL_POINTS
from tests import scanner as own

ROOM = Map(
    (300, 200), [Polygon.rectangle(200, 0, 220, 80)], [Disc((150, 150), 20)], (30, 30), (270, 170)
)


def started(env_id, **settings):
    env = gym.make(env_id, render_mode="rgb_array", **settings).unwrapped
    env.reset(seed=0)
    return env


def colour_at(frame, arena, place):
    x, y = picture.view_of(arena).to_pixels(place).astype(int)
    return tuple(frame[y, x].tolist())


def count(frame, colour):
    return int((frame == colour).all(axis=2).sum())


def test_things_are_drawn_where_they_are():
    env = started(NAVIGATION, map=ROOM, disturbance=0)
    for _ in range(100):
        env.step(0)
    frame = env.render()
    assert frame.dtype == np.uint8
    assert colour_at(frame, ROOM, (210, 40)) == picture.WALL
    assert colour_at(frame, ROOM, (210, 160)) == picture.FLOOR
    assert colour_at(frame, ROOM, (150, 150)) == picture.OBSTACLE
    assert colour_at(frame, ROOM, (270, 170)) == picture.TARGET
    assert colour_at(frame, ROOM, (130, 33.5)) == picture.ROBOT
    assert colour_at(frame, ROOM, (80, 30)) != picture.FLOOR  # the trail
    env.reset()
    assert colour_at(env.render(), ROOM, (80, 30)) == picture.FLOOR


def test_a_moved_obstacle_shows_where_it_came_from():
    env = started(NAVIGATION, map=ROOM, disturbance=1, displacement=30)
    frame = env.render()
    assert colour_at(frame, ROOM, env.world.obstacle_positions[0]) == picture.MOVED
    assert colour_at(frame, ROOM, (150, 150)) == picture.GHOST


@pytest.mark.parametrize(
    ("env_id", "fault"),
    [
        (NAVIGATION, {"kind": "stuck", "sensor": 0}),
        (NAVIGATION, {"kind": "frozen", "sensor": 7}),
        (KHEPERA, {"kind": "stuck", "sensor": 5}),
        (KHEPERA, {"kind": "weak_wheel", "wheel": "left", "fraction": 0.5}),
        (KHEPERA, {"kind": "slip", "value": 0.5}),
        (KHEPERA, {"kind": "misaligned", "sensor": "all", "value": 0.5}),
    ],
)
def test_a_fault_is_marked_while_it_lasts(env_id, fault):
    env = started(env_id, faults=[{**fault, "start": 2, "stop": 4}])
    marked = []
    for _ in range(5):
        marked.append(count(env.render(), BROKEN) > 0)
        env.step(3 if env_id == NAVIGATION else [0, 0])
    assert marked == [False, False, True, True, False]


@pytest.mark.parametrize("env_id", [NAVIGATION, KHEPERA])
def test_rays_are_as_long_as_the_robot_senses(env_id):
    env = started(env_id, **({"noise": 0} if env_id == KHEPERA else {"start": (8, 8, 3.5)}))
    env.action_space.seed(0)
    hits = 0
    for _ in range(50):
        observation = env.step(env.action_space.sample())[0]
        starts, ends, meets, _ = sensor_rays(env.simulation, 0)
        lengths, hits = np.linalg.norm(ends - starts, axis=1), hits + meets.sum()
        if env_id == NAVIGATION:
            assert lengths / 32 == pytest.approx(observation[5:], abs=1e-3)
        else:
            assert np.clip((50 - lengths) / 25, 0, 1) ** 2 == pytest.approx(observation, abs=1e-3)
    assert hits > 20


def test_a_long_trail_keeps_its_newest_points_in_order():
    env = started(NAVIGATION, map=Map((20_000, 100), start=(10, 50), target=(19_000, 50)))
    for _ in range(TRAIL_EVERY * TRAIL_POINTS + 101):
        env.step(0)
    xs = trail(env.simulation, 0)[:, 0]
    assert len(xs) == TRAIL_POINTS + 1
    assert set(np.diff(xs[:-1])) == {TRAIL_EVERY}
    assert xs[-1] == env.pose[0]


@pytest.mark.parametrize("size", [(30, 30), (333, 777), (900_000, 70), (70, 900_000), (5e4, 5e4)])
def test_frames_suit_video_whatever_the_map(size):
    frame = started(NAVIGATION, map=Map(size, start=(6, 6), target=(24, 24))).render()
    assert frame.shape[0] % 16 == frame.shape[1] % 16 == 0
    assert max(frame.shape) <= 768


def test_a_tiny_robot_gets_a_close_up():
    frame = started(NAVIGATION, map=Map((5e4, 5e4), start=(6, 6), target=(4e4, 24))).render()
    assert count(frame[12:180, 12:180], picture.ROBOT) > 50


@pytest.mark.parametrize("layout", [0, None])
def test_each_lane_looks_like_a_single_env(layout):
    envs = gym.make_vec(NAVIGATION, 2, render_mode="rgb_array", layout=layout)
    envs.reset(seed=0)
    single = started(NAVIGATION, layout=layout)
    for seed, frame in enumerate(envs.render()):
        single.reset(seed=seed)
        assert np.array_equal(frame, single.render())


def test_each_robot_of_a_crowd_is_drawn_until_it_arrives():
    env = robust_nav_v0.parallel_env(robots=2, map=ROOM, disturbance=0, render_mode="rgb_array")
    poses = {"robot_0": (30, 30), "robot_1": (30, 100)}
    env.reset(
        seed=0, options={"pose": poses, "target": {"robot_0": (270, 170), "robot_1": (35.5, 100)}}
    )
    assert colour_at(env.render(), ROOM, (27, 102.5)) == COLOURS[1]
    env.step({"robot_0": 3, "robot_1": 0})
    assert colour_at(env.render(), ROOM, (28, 102.5)) == picture.FLOOR
    assert colour_at(env.render(), ROOM, (30, 33.5)) == COLOURS[0]


def test_rendering_changes_nothing_and_survives_copies():
    env = started(KHEPERA, disturbance=1)
    before = pickle.dumps(env)
    frame = env.render()
    assert pickle.dumps(env) == before
    kept, frame[:] = frame.copy(), 0
    for each in env, copy.deepcopy(env), pickle.loads(before):
        assert np.array_equal(each.render(), kept)


def test_misuse_is_explained(monkeypatch):
    with pytest.raises(ValueError, match="render_mode"):
        gym.make_vec(NAVIGATION, render_mode="ansi")
    with pytest.raises(gym.error.ResetNeeded):
        gym.make(NAVIGATION, render_mode="rgb_array").render()
    monkeypatch.setitem(sys.modules, "pygame", None)
    with pytest.raises(ValueError, match=r"extra .play.: pip install pygame-ce"):
        gym.make(NAVIGATION, render_mode="human").reset()


def test_the_window_shows_the_frame(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    pygame = pytest.importorskip("pygame")
    with gym.make(KHEPERA, render_mode="human") as env:
        env.reset(seed=0)
        shown = pygame.surfarray.array3d(pygame.display.get_surface()).swapaxes(0, 1)
        assert np.array_equal(shown, started(KHEPERA).render())
    assert not pygame.display.get_init()


def test_nothing_heavy_loads_before_the_first_frame():
    script = (
        "import sys, gymnasium\n"
        f"for env_id in {NAVIGATION, KHEPERA}:\n"
        "    gymnasium.make('gym_robust_nav:' + env_id, render_mode='rgb_array').reset()\n"
        "print({'PIL', 'pygame', 'shapely', 'scipy.ndimage'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_a_users_body_shapes_and_marks_are_drawn(scanner):
    env = started(scanner, beams=1)
    for _ in range(10):
        env.step([0, 0])
    frame, corner = env.render(), 5 + 4j + (0.2 + 0.18j) * np.exp(0.3j)
    for place, colour in [
        ((corner.real, corner.imag), picture.ROBOT),
        (own.POST, picture.WALL),
        (own.WALKER, picture.FLOOR),
        (np.add(own.WALKER, (1, 0)), picture.MOVED),
        (own.BOX, picture.WALL),
        ((11, 1), own.MARK),
    ]:
        assert colour_at(frame, own.ROOM, place) == colour


@pytest.mark.parametrize("beams", [64, 720])
def test_many_beams_are_drawn_as_a_fan_with_a_red_sector(scanner, beams):
    env = started(scanner, beams=beams, faults={"kind": "stuck", "sensor": [*range(beams // 4)]})
    frame = env.render()
    ahead, right, behind = (colour_at(frame, own.ROOM, at) for at in [(6, 4), (5, 3), (4, 3.7)])
    assert ahead[2] > ahead[0] and right[0] > right[2] + 20 and behind == picture.FLOOR


def test_a_turned_ray_is_drawn_where_it_looks():
    env = started(KHEPERA, start="fixed", faults={"kind": "misaligned", "sensor": 2, "value": 0.5})
    starts, ends, *_ = sensor_rays(env.simulation, 0)
    assert np.arctan2(*(ends - starts)[2:4].T[::-1]) == pytest.approx([0.5, 0], abs=1e-5)


def test_the_maps_of_a_list_share_one_size_of_frame():
    tall = Map((100, 400), start=(30, 30), target=(30, 370))
    envs = gym.make_vec(NAVIGATION, 8, map=[ROOM, tall], disturbance=0, render_mode="rgb_array")
    envs.reset(seed=0)
    frames = envs.render()
    assert len({frame.shape for frame in frames}) == 1
    assert {count(frame, picture.OBSTACLE) > 0 for frame in frames} == {True, False}
