"""PettingZoo's own checkers and its registry."""

import functools

import pettingzoo
import pytest

from gym_robust_nav.multi_agent import khepera_wall_follow_v0, lidar_nav_v0, robust_nav_v0
from tests.multi_agent.checkers import checkers

pytestmark = pytest.mark.parametrize("task", [robust_nav_v0, khepera_wall_follow_v0, lidar_nav_v0])


# A Khepera with nothing in range rightly reads zeros.
@pytest.mark.filterwarnings("ignore:Observation numpy array is all zeros")
def test_api(task):
    checkers.api_test(task.env(max_cycles=40), 50)


def test_parallel_api(task):
    checkers.parallel_api_test(task.parallel_env(), 100)


def test_seed(task):
    checkers.seed_test(functools.partial(task.env, max_cycles=30))
    checkers.parallel_seed_test(functools.partial(task.parallel_env, max_cycles=30))


def test_state(task):
    checkers.state_test(task.env(), task.parallel_env())


def test_render(task, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    checkers.render_test(task.env)


def test_max_cycles(task):
    checkers.max_cycles_test(task)


def test_registry(task):
    name = "gym_robust_nav/" + task.parallel_env().metadata["name"]
    env = pettingzoo.make("parallel", name, robots=2)
    assert env.possible_agents == ["robot_0", "robot_1"]
    assert env.max_cycles == (10_000 if task is robust_nav_v0 else 1_000)
    assert pettingzoo.make("aec", name, max_cycles=7).unwrapped.max_cycles == 7
    assert pettingzoo.make("parallel", name, max_cycles=-1).max_cycles is None


def test_no_limit_on_cycles(task):
    env = task.parallel_env(max_cycles=None)
    env.reset(seed=0)
    actions = {agent: 0 * env.action_space(agent).sample() for agent in env.agents}
    assert env.max_cycles is None
    assert not any(env.step(actions)[3].values())
