import copy
import math

import numpy as np
import pytest
from scipy import ndimage

from gym_robust_nav import KHEPERA, NAVIGATION
from gym_robust_nav.maps import Map, Polygon
from gym_robust_nav.multi_agent import parallel_env
from tests.wrappers.lanes import FAULTS, assert_same

TWO_ROOMS = Map((300, 100), [Polygon.rectangle(90, 0, 100, 100)])


def rooms(world):
    """Labels the cells where a robot fits, give or take a cell."""
    free = np.pad(~world.occupancy(), 1)
    return ndimage.label(ndimage.distance_transform_edt(free)[1:-1, 1:-1] > 4)[0]


@pytest.mark.parametrize(
    "settings", [{"disturbance": 1.0}, {"layout": None}, {"map": TWO_ROOMS}, {"target": (560, 360)}]
)
def test_starts_and_targets_are_free_far_apart_and_joined(settings):
    env = parallel_env(NAVIGATION, 16, **settings)
    for seed in range(3):
        env.reset(seed=seed)
        labels = rooms(env.world)
        for agent, (x, y, _) in env.poses.items():
            target = env.targets[agent]
            assert labels[int(y), int(x)] == labels[int(target[1]), int(target[0])] != 0
            assert math.dist((x, y), target) > 40
        targets = set(env.targets.values())
        assert targets == {settings["target"]} if "target" in settings else len(targets) > 12


@pytest.mark.parametrize("env_id", [NAVIGATION, KHEPERA])
def test_the_seed_and_the_episode_decide_the_starts(env_id):
    def episodes(seed):
        env.reset(seed=seed)
        first = tuple(env.poses.values())
        env.reset()
        return first, tuple(env.poses.values())

    env = parallel_env(env_id, disturbance=0)
    assert episodes(0) == episodes(0)
    assert len({poses for seed in (0, 1, 2**32, 2**63 - 1) for poses in episodes(seed)}) == 8


def test_no_robot_has_an_easier_task():
    env = parallel_env(NAVIGATION, 8, size=(100, 100), coverage=0)
    distances = []
    for seed in range(150):
        env.reset(seed=seed)
        distances.append([math.dist(env.poses[a][:2], env.targets[a]) for a in env.agents])
    assert np.ptp(np.mean(distances, axis=0)) < 5 * np.std(distances) / math.sqrt(150)


def test_given_places_apply_once_and_the_rest_are_drawn_within_reach():
    env = parallel_env(NAVIGATION, 3, map=TWO_ROOMS)
    env.reset(seed=0, options={"pose": {"robot_0": (20, 20)}, "target": {"robot_1": (70, 80)}})
    assert env.poses["robot_0"] == (20, 20, 0) and env.targets["robot_0"][0] < 90
    assert env.targets["robot_1"] == (70, 80) and env.poses["robot_1"][0] < 90
    assert env.poses["robot_2"][0] > 100
    env.reset()
    assert all(x > 100 for x, _, _ in env.poses.values())


def test_no_obstacle_moves_onto_a_given_pose():
    env = parallel_env(KHEPERA, 2, disturbance=1.0, displacement=50)
    for seed in range(30):
        env.reset(seed=seed, options={"pose": {"robot_1": (420, 475)}})
        x, y = np.abs(env.world.obstacle_positions[0] - (420, 475)) - (50, 75)
        assert math.hypot(max(x, 0), max(y, 0)) >= 27.5


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"pose": (20, 20)}, "dict"),
        ({"pose": {"robot_9": (20, 20)}}, "unknown agent"),
        ({"pose": {"robot_1": "here"}}, "robot_1: pose must be"),
        ({"pose": {"robot_1": (95, 20)}}, "start of robot_1"),
        ({"target": {"robot_1": (-5, 20)}}, "target of robot_1"),
        ({"pose": {"robot_0": (20, 20), "robot_1": (25, 20)}}, "robot_1 overlaps"),
        ({"pose": {"robot_1": (20, 20)}, "target": (200, 50)}, "robot_1 is walled off"),
        (
            {"pose": {"robot_1": (200, 52)}, "target": (200, 50)},
            r"robot_1 \(200, 52\) is already at",
        ),
    ],
)
def test_a_bad_reset_names_its_cause_and_changes_nothing(options, cause):
    env = parallel_env(NAVIGATION, 2, map=TWO_ROOMS)
    env.reset(seed=0)
    twin = copy.deepcopy(env)
    with pytest.raises(ValueError, match=cause):
        env.reset(seed=1, options={**options, "faults": FAULTS})
    actions = dict.fromkeys(env.agents, 0)
    assert_same(env.step(actions), twin.step(actions))
    assert_same(env.reset(), twin.reset())


@pytest.mark.parametrize(("env_id", "settings"), [(NAVIGATION, {"map": TWO_ROOMS}), (KHEPERA, {})])
def test_too_many_robots_are_refused(env_id, settings):
    with pytest.raises(ValueError, match=r"only \d+ of 500 robots"):
        parallel_env(env_id, 500, **settings).reset(seed=0)
