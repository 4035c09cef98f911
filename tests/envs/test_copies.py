"""Copies work when their arrays arrive read-only, as they do from joblib and from protocol 5."""

import pickle

import gymnasium as gym
import numpy as np
import pytest

from gym_robust_nav import KHEPERA, NAVIGATION, wrappers
from gym_robust_nav.multi_agent import parallel_env
from gym_robust_nav.wrappers import parallel
from tests.episodes import TASKS, each_task, make, make_vec
from tests.wrappers.lanes import FAULTS, assert_same, random_actions

SETTINGS = {"disturbance": 1, "drift_every": 7, "faults": FAULTS[:3], "render_mode": "rgb_array"}
FORMS = {
    "single": (lambda env_id: make(env_id, 9, **SETTINGS), wrappers.BreakSensors),
    "vector": (
        lambda env_id: make_vec(env_id, 3, max_episode_steps=9, **SETTINGS),
        wrappers.vector.BreakSensors,
    ),
    "parallel": (
        lambda env_id: parallel_env(env_id, 3, max_cycles=9, **TASKS[env_id], **SETTINGS),
        parallel.BreakSensors,
    ),
}
every_env = pytest.mark.parametrize("form", FORMS)
wrapped_or_not = pytest.mark.parametrize("wrapped", [False, True])


def run(env, steps=9):
    if hasattr(env, "agents"):
        rows = random_actions(env.action_space("robot_0"), (steps, 3))
        return [env.step(dict(zip(env.possible_agents, row, strict=True))) for row in rows]
    lanes = [env.num_envs] if hasattr(env, "num_envs") else []
    space = env.single_action_space if lanes else env.action_space
    return [env.step(actions) for actions in random_actions(space, (steps, *lanes))]


def go_on(env):
    return run(env, 5), env.reset(), run(env), env.reset(seed=1, options={"faults": FAULTS})


def under_way(env_id, form, wrapped):
    build, wrap = FORMS[form]
    env = wrap(build(env_id), FAULTS[3:]) if wrapped else build(env_id)
    env.reset(seed=0)
    run(env, 4)
    return env


@every_env
@wrapped_or_not
@each_task
@pytest.mark.parametrize("memory", [bytes, lambda buffer: buffer], ids=["read-only", "shared"])
def test_out_of_band_buffers_are_never_written_to(env_id, form, wrapped, memory):
    env, buffers = under_way(env_id, form, wrapped), []
    data = pickle.dumps(env, 5, buffer_callback=buffers.append)
    given = [*map(memory, buffers)]
    before = [*map(bytes, given)]
    found = go_on(pickle.loads(data, buffers=given))
    assert [*map(bytes, given)] == before
    assert_same(found, go_on(env))


def test_joblibs_workers_give_the_parents_results():
    joblib = pytest.importorskip("joblib")
    envs = [under_way(NAVIGATION, form, wrapped) for form in FORMS for wrapped in (False, True)]
    envs.append(gym.make_vec(NAVIGATION, 1_024))
    envs[-1].reset(seed=0)
    with joblib.Parallel(2, max_nbytes=0) as pool:  # Every array is mapped from a file.
        found = pool(map(joblib.delayed(go_on), envs))
    assert_same(found, [*map(go_on, envs)])


def test_an_env_that_was_never_reset_can_be_copied_so():
    env, buffers = gym.make_vec(KHEPERA, 2), []
    data = pickle.dumps(env, 5, buffer_callback=buffers.append)
    twin = pickle.loads(data, buffers=map(bytes, buffers))
    assert_same(twin.reset(seed=0), env.reset(seed=0))
    assert_same(twin.step(np.ones((2, 2))), env.step(np.ones((2, 2))))
