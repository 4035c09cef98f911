import copy
import math
import pickle

import gymnasium as gym
import numpy as np
import pytest
from scipy.spatial.distance import pdist

from gym_robust_nav import KHEPERA, KHEPERA_V1, LIDAR, NAVIGATION
from gym_robust_nav.faults import Stuck, WeakWheel
from gym_robust_nav.maps import Map
from gym_robust_nav.multi_agent import aec_env, parallel_env
from tests.multi_agent.checkers import checkers
from tests.wrappers.lanes import FAULTS, assert_same, random_actions

MOVE, WAIT = 0, 3


def script(env, steps):
    agents = env.possible_agents
    rows = random_actions(env.action_space(agents[0]), (steps, len(agents)))
    return [dict(zip(agents, row, strict=True)) for row in rows]


def placed(env_id, *poses, target=(560, 360), **settings):
    """Robots at given poses in an empty arena, and their first observations."""
    empty = {"coverage": 0} if env_id == NAVIGATION else {"map": "box", "noise": 0}
    env = parallel_env(env_id, len(poses), **empty, **settings)
    options = {"pose": dict(zip(env.possible_agents, poses, strict=True))}
    options["target"] = target if env_id == NAVIGATION else None
    return env, env.reset(seed=0, options=options)[0]


@pytest.mark.parametrize(
    ("env_id", "settings", "pose"),
    [
        (NAVIGATION, {}, (548, 360, 0)),
        (NAVIGATION, {"layout": None, "faults": FAULTS, "drift_every": 9}, (548, 360, 0)),
        (KHEPERA, {}, (500, 57, 0)),
        (KHEPERA, {"start": "fixed", "faults": [*FAULTS, WeakWheel("left", 0.5)]}, (600, 90, 1)),
        (KHEPERA, {"map": "garden", "disturbance": 1.0, "drift_every": 9}, (500, 80, 0)),
        (KHEPERA_V1, {"faults": FAULTS}, (500, 57, 0)),
        (LIDAR, {"map": "field", "people": 2, "disturbance": 1, "drift_every": 9}, (1, 1, 0)),
    ],
)
def test_one_robot_equals_the_single_env(env_id, settings, pose):
    crowd = parallel_env(env_id, 1, max_cycles=150, **settings)
    single = gym.make(env_id, max_episode_steps=150, **settings)
    lasting = {"disturbance": 0.8, "faults": FAULTS[:3]}
    for seed, options in (5, None), (None, {"pose": pose}), (None, lasting), (None, None):
        results = crowd.reset(seed, options)
        assert_same(
            [part["robot_0"] for part in results], [*single.reset(seed=seed, options=options)]
        )
        for actions in script(crowd, 150):
            results = crowd.step(actions)
            assert_same([part["robot_0"] for part in results], [*single.step(actions["robot_0"])])
            if not crowd.agents:
                break
        assert not crowd.agents and crowd.poses["robot_0"] == single.unwrapped.pose
        assert_same(crowd.world.obstacle_positions, single.unwrapped.world.obstacle_positions)


@pytest.mark.parametrize(
    ("env_id", "settings", "diameter"),
    [
        (NAVIGATION, {"size": (200, 150), "drift_every": 50}, 10),
        (KHEPERA, {"start": "anywhere", "disturbance": 1.0, "drift_every": 50}, 55),
    ],
)
def test_64_robots_meet_but_never_overlap(env_id, settings, diameter):
    env = parallel_env(env_id, 64, **settings)
    env.reset(seed=0)
    closest = []
    for actions in script(env, 600):
        poses = env.poses
        closest.append(pdist([poses[agent][:2] for agent in env.agents]).min())
        env.step(actions)
    assert diameter <= min(closest) < 1.01 * diameter


def test_robots_sense_and_block_each_other():
    env, seen = placed(NAVIGATION, (100, 100, 0), (126.5, 100, math.pi))
    assert seen["robot_0"][5] == seen["robot_1"][5] == pytest.approx(16.5 / 32)
    for _ in range(20):
        seen, *_ = env.step({"robot_0": MOVE, "robot_1": WAIT})
    assert env.poses["robot_0"][:2] == (116, 100)
    assert (seen["robot_0"][0], seen["robot_1"][0]) == (1, 0)


def test_neither_wins_a_race_for_one_gap():
    poses = [(100, 100, 0), (111.5, 100, math.pi)]  # either could move, but not both
    for order in poses, poses[::-1]:
        env, _ = placed(NAVIGATION, *order)
        seen, *_ = env.step({"robot_1": MOVE, "robot_0": MOVE})
        assert [pose[:2] for pose in env.poses.values()] == [pose[:2] for pose in order]
        assert seen["robot_0"][0] == seen["robot_1"][0] == 1


def test_the_order_of_robots_does_not_matter():
    poses = [(100 + 12 * (i % 4), 100 + 12 * (i // 4), i) for i in range(12)]
    env, twin = placed(NAVIGATION, *poses)[0], placed(NAVIGATION, *poses[::-1])[0]
    bumps = 0
    for actions in script(env, 100):
        seen = env.step(actions)[0]
        mirrored = twin.step(dict(zip(reversed(twin.agents), actions.values(), strict=True)))[0]
        assert_same([*seen.values()], [*mirrored.values()][::-1])
        bumps += sum(each[0] for each in seen.values())
    assert bumps > 20


def test_the_order_of_lidar_robots_does_not_matter_among_people():
    robot = {"length": 0.4, "width": 0.3, "max_speed": 1, "lidar_noise": 0}
    poses, endings = [(1 + i % 3, 1 + i // 3, i) for i in range(9)], []
    for order in poses, poses[::-1]:
        env = parallel_env(LIDAR, 9, map=Map((7, 7)), robot=robot, people=3, target=(6, 6))
        agents = dict(zip(order, env.possible_agents, strict=True))
        env.reset(seed=0, options={"pose": {agent: pose for pose, agent in agents.items()}})
        while env.agents:
            env.step(dict.fromkeys(env.agents, (1, 0.05)))
        endings.append([env.poses[agents[pose]] for pose in poses])
    assert endings[0] == endings[1]
    assert pdist(np.array(endings[0])[:, :2]).min() < 0.6  # Two of them met.


def test_a_robot_leaves_on_arrival_and_frees_its_place():
    env, _ = placed(NAVIGATION, (554, 360, 0), (540, 360, 0))
    seen, rewards, terminated, _, infos = env.step({"robot_0": MOVE, "robot_1": MOVE})
    assert terminated == {"robot_0": True, "robot_1": False} and infos["robot_0"]["is_success"]
    assert rewards["robot_0"] == pytest.approx(6 - 1e-4)
    assert env.agents == ["robot_1"] and seen["robot_1"][5] == 1
    for _ in range(14):
        results = env.step({"robot_1": MOVE})
        assert all(list(part) == ["robot_1"] for part in results)
    assert not env.agents
    with pytest.raises(gym.error.ResetNeeded):
        env.step({})


def test_a_khepera_earns_beside_a_wall_but_not_beside_a_robot():
    env, _ = placed(KHEPERA, (500, 585, 0), (500, 500, 0), (500, 57.5, 0))
    seen, rewards, *_ = env.step(dict.fromkeys(env.agents, (1, 1)))
    assert 0.2 < seen["robot_0"][5] < 0.9 and 0.2 < seen["robot_2"][5] < 0.9
    assert rewards == {"robot_0": 0, "robot_1": 0, "robot_2": 1}


def test_each_robot_has_its_own_faults_until_they_are_replaced():
    def stuck(seen):
        return [agent for agent in seen if seen[agent][7] == 0.125]

    env = parallel_env(KHEPERA, 3, faults={"robot_1": [Stuck(7, 0.125)]})
    assert stuck(env.reset(seed=0)[0]) == ["robot_1"]
    assert stuck(env.reset(options={"faults": {"robot_2": Stuck(7, 0.125)}})[0]) == ["robot_2"]
    assert stuck(env.reset()[0]) == ["robot_2"]
    assert stuck(env.reset(options={"faults": [Stuck(7, 0.125)]})[0]) == env.agents
    seen, _ = parallel_env(KHEPERA, 8, faults=Stuck("random", 0.125)).reset(seed=0)
    assert len({each.tolist().index(0.125) for each in seen.values()}) > 1


@pytest.mark.parametrize("env_id", [NAVIGATION, KHEPERA])
def test_state_holds_the_robots_then_the_obstacles(env_id):
    env = parallel_env(env_id, 2, disturbance=1.0)
    env.reset(seed=0)
    size, expected = np.array(env.world.size), []
    for agent, (x, y, heading) in env.poses.items():
        expected += [*(x, y) / size, math.cos(heading), math.sin(heading)]
        expected += [*env.targets[agent] / size, 0] if env.targets else []
    expected += [*(env.world.obstacle_positions / size).ravel()]
    assert env.state() == pytest.approx(expected, abs=1e-6)


def test_the_checkers_pass_when_robots_leave_early():
    small = {"size": (100, 100), "coverage": 0, "max_cycles": 3_000}
    env = aec_env(NAVIGATION, 24, **small)
    env.reset(seed=0, options={"pose": {"robot_3": (50, 50)}, "target": {"robot_3": (55.5, 50)}})
    for _ in range(24):
        env.step(MOVE)
    assert env.agent_selection == "robot_3" and env.last()[2]
    env.step(None)
    assert len(env.agents) == 23
    checkers.parallel_api_test(parallel_env(NAVIGATION, 24, **small), 600)


@pytest.mark.parametrize("env_id", [NAVIGATION, KHEPERA])
@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_goes_on_alike_and_results_stay_as_they_were(env_id, clone):
    env = parallel_env(env_id, faults=FAULTS)
    env.reset(seed=0)
    for actions in script(env, 37):
        env.step(actions)
    twin = clone(env)
    kept = [env.step(actions) for actions in script(env, 50)]
    for results, actions in zip(kept, script(env, 50), strict=True):
        assert_same(results, twin.step(actions))
    assert_same(env.reset(), twin.reset())


@pytest.mark.parametrize("env_id", [NAVIGATION, KHEPERA])
def test_copies_that_are_reset_before_they_step_are_different_worlds(env_id):
    env = parallel_env(env_id)
    first = env.reset(seed=0)
    copies = [pickle.loads(pickle.dumps(env)) for _ in range(8)]
    for _ in range(2):
        assert len({each.reset() and each.poses["robot_0"] for each in copies}) == 8
    assert_same(copies[0].reset(seed=0), first)
    assert_same(copies[0].reset(), env.reset())


@pytest.mark.parametrize(
    ("env_id", "actions", "cause"),
    [
        (NAVIGATION, {"robot_0": 0}, "robot_1 is missing"),
        (NAVIGATION, {"robot_0": 0, "robot_1": 7}, "robot_1 must be"),
        (NAVIGATION, {"robot_0": 0, "robot_1": 0.5}, "robot_1 must be"),
        (NAVIGATION, {"robot_0": 0, "robot_1": None}, "robot_1 must be"),
        (NAVIGATION, {"robot_0": 0, "robot_1": 0, "robot_2": 0}, "unknown agent 'robot_2'"),
        (NAVIGATION, [0, 0], "dict"),
        (KHEPERA, {"robot_0": [1, 1], "robot_1": [1, np.nan]}, "robot_1 must be"),
        (KHEPERA, {"robot_0": [1, 1], "robot_1": [1]}, "robot_1 must be"),
    ],
)
def test_a_bad_action_names_its_robot_and_changes_nothing(env_id, actions, cause):
    env = parallel_env(env_id, 2)
    env.reset(seed=0)
    twin = copy.deepcopy(env)
    with pytest.raises(ValueError, match=cause):
        env.step(actions)
    assert_same(env.step(*script(env, 1)), twin.step(*script(env, 1)))


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"robots": 0}, "robots"),
        ({"robots": 10**9}, "robots"),
        ({"max_cycles": 0}, "max_cycles"),
        ({"start": "fixed"}, "one robot"),
        ({"faults": {"robot_4": []}}, "unknown agent"),
        ({"faults": {"robot_3": [Stuck(8)]}}, "robot_3: .*from 0 to 7"),
        ({"nosie": 0}, "did you mean 'noise'"),
    ],
)
def test_bad_settings_are_named(settings, cause):
    with pytest.raises(ValueError, match=cause):
        parallel_env(KHEPERA, **settings)
