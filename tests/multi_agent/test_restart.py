"""A robot that has left can begin another episode in the same world."""

import copy
import itertools
import math

import gymnasium as gym
import numpy as np
import pytest

from gym_robust_nav import KHEPERA, NAVIGATION
from gym_robust_nav.multi_agent import parallel_env
from tests.wrappers.lanes import assert_same

AHEAD, WAIT = 0, 3


def after_an_arrival(**settings):
    """`robot_1` has arrived on the first step, and `robot_0` is on its way."""
    env = parallel_env(NAVIGATION, 2, **settings)
    env.reset(3, {"pose": {"robot_1": (554, 360)}, "target": {"robot_1": (560, 360)}})
    env.step({"robot_0": WAIT, "robot_1": AHEAD})
    assert env.agents == ["robot_0"]
    return env


def wait(env):
    return env.step(dict.fromkeys(env.agents, WAIT))


def test_a_restart_gives_one_robot_a_new_trip_and_step_count():
    env = after_an_arrival(max_cycles=3)
    before = copy.deepcopy(env)
    observation, info = env.restart("robot_1")
    assert env.agents == env.possible_agents and info == {"is_success": False}
    for places, old in (env.poses, before.poses), (env.targets, before.targets):
        assert places["robot_0"] == old["robot_0"] and places["robot_1"] != old["robot_1"]
    assert_same(env.world.obstacle_positions, before.world.obstacle_positions)
    distance = math.dist(env.poses["robot_1"][:2], env.targets["robot_1"])
    assert observation[2] == pytest.approx(distance / math.hypot(600, 400))
    assert_same(observation, before.restart("robot_1")[0])
    assert [[*wait(env)[3].values()] for _ in range(3)] == [[False, False], [True, False], [True]]


def test_the_world_drifts_on_time_after_a_restart():
    env, plain = after_an_arrival(drift_every=3), after_an_arrival(drift_every=3)
    env.restart("robot_1")
    for each in env, plain:
        places = [each.world.obstacle_positions]
        places += [wait(each) and each.world.obstacle_positions for _ in range(5)]
        moved = [not np.array_equal(*pair) for pair in itertools.pairwise(places)]
        assert moved == [False, True, False, False, True]


@pytest.mark.parametrize(
    ("env_id", "settings"), [(NAVIGATION, {"size": (90, 70), "coverage": 0}), (KHEPERA, {})]
)
def test_restarts_differ_and_never_overlap(env_id, settings):
    env, starts = parallel_env(env_id, 10, max_cycles=1, **settings), set()
    env.reset(seed=0)
    for _ in range(10):
        env.step(dict.fromkeys(env.agents, WAIT if env_id == NAVIGATION else (0, 0)))
        for agent in env.possible_agents:
            env.restart(agent)
            starts.add(env.poses[agent])
        pairs = itertools.combinations(env.poses.values(), 2)
        assert min(math.dist(a[:2], b[:2]) for a, b in pairs) >= 2 * env.task.radius
    assert len(starts) == 100


def test_only_a_robot_that_has_left_can_restart():
    with pytest.raises(ValueError, match="robot_0 is still in the world"):
        after_an_arrival().restart("robot_0")
    with pytest.raises(ValueError, match="unknown agent"):
        after_an_arrival().restart("robot_2")
    with pytest.raises(gym.error.ResetNeeded):
        parallel_env(NAVIGATION).restart("robot_0")
