import copy

import numpy as np
import pytest
from gymnasium import spaces
from pettingzoo import ParallelEnv

from gym_robust_nav.faults import Drift, Stuck
from gym_robust_nav.multi_agent import khepera_wall_follow_v0, robust_nav_v0
from gym_robust_nav.wrappers.parallel import BreakSensors
from tests.multi_agent.checkers import checkers
from tests.wrappers.lanes import DRAWN_FAULTS, FAULTS, assert_same, random_actions


class Mixed(ParallelEnv):
    """Agents of different kinds, whose observations never change."""

    def __init__(self):
        self.possible_agents = self.agents = [0, "judge"]
        self.observations = {0: np.zeros(3), "judge": 1}

    def observation_space(self, agent):
        return spaces.Discrete(2) if agent == "judge" else spaces.Box(-np.inf, np.inf, (3,), float)

    def action_space(self, agent):
        return spaces.Discrete(1)

    def reset(self, seed=None, options=None):
        return self.observations, {}

    def step(self, actions):
        return self.observations, {}, {}, {}, {}


@pytest.mark.parametrize("task", [robust_nav_v0, khepera_wall_follow_v0])
@pytest.mark.parametrize("faults", [FAULTS, {"robot_2": FAULTS, "robot_1": FAULTS[3]}, FAULTS[3]])
def test_the_wrapper_equals_the_keyword(task, faults):
    keyword = task.parallel_env(3, max_cycles=25, faults=faults)
    wrapped = BreakSensors(task.parallel_env(3, max_cycles=25), faults)
    # In navigation, this robot leaves early.
    early = {"pose": {"robot_1": (554, 360)}, "target": (560, 360)} if task is robust_nav_v0 else {}
    for seed, options in (3, early), (None, {}), (None, early), (4, {}):
        assert_same(keyword.reset(seed, options), wrapped.reset(seed, options))
        for row in random_actions(keyword.action_space("robot_0"), (25, 3)):
            actions = dict(zip(keyword.possible_agents, row, strict=True))
            assert_same(keyword.step(actions), wrapped.step(actions))
        assert not wrapped.agents


def test_other_peoples_agents_need_not_be_alike():
    inner = Mixed()
    env = BreakSensors(inner, {0: Drift(1, 0.5, start=1)})
    env.reset(seed=0)
    env.step({})
    assert_same(env.step({})[0], {0: np.array([0.0, 1, 0]), "judge": 1})
    assert not inner.observations[0].any()
    with pytest.raises(ValueError, match=r"judge: .*Box observation"):
        BreakSensors(inner, [Stuck(0)])
    with pytest.raises(ValueError, match="unknown agent 'jduge'"):
        BreakSensors(inner, {"jduge": []})


def test_pettingzoos_checkers_pass():
    def make():
        return BreakSensors(khepera_wall_follow_v0.parallel_env(max_cycles=20), FAULTS)

    checkers.parallel_api_test(make(), 30)
    checkers.parallel_seed_test(make)


def test_copies_that_are_reset_before_they_step_draw_different_faults():
    noise = {"kind": "noise", "sensor": 2, "value": 0.1}
    env = BreakSensors(robust_nav_v0.parallel_env(1, disturbance=0), noise)
    env.reset(seed=0)
    assert len({copy.deepcopy(env).reset()[0]["robot_0"][2] for _ in range(8)}) > 4
    env.step({"robot_0": 0})
    assert_same(copy.deepcopy(env).reset(), env.reset())


@pytest.mark.parametrize("task", [robust_nav_v0, khepera_wall_follow_v0])
def test_drawn_faults_and_their_info_equal_the_keywords_through_restarts(task):
    keywords = {"faults": {"robot_0": DRAWN_FAULTS, "robot_2": DRAWN_FAULTS}, "fault_info": True}
    keyword = task.parallel_env(3, max_cycles=12, **keywords)
    wrapped = BreakSensors(task.parallel_env(3, max_cycles=12), **keywords)
    for seed in 3, None:
        assert_same(keyword.reset(seed), wrapped.reset(seed))
        for row in random_actions(keyword.action_space("robot_0"), (40, 3)):
            actions = dict(zip(keyword.possible_agents, row, strict=True))
            assert_same(keyword.step(actions), wrapped.step(actions))
            for agent in sorted({*actions} - {*keyword.agents}):
                assert_same(keyword.restart(agent), wrapped.restart(agent))
            assert keyword.drawn_faults == wrapped.drawn_faults
    assert keyword.drawn_faults["robot_1"] == []
    assert keyword.drawn_faults["robot_0"] != keyword.drawn_faults["robot_2"]
