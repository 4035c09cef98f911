import functools
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode

from gym_robust_nav import KHEPERA, NAVIGATION, wrappers
from gym_robust_nav.faults import ActionDelay, Delay, Noise, Stuck
from gym_robust_nav.wrappers.vector import BreakSensors
from tests.wrappers.lanes import (
    DRAWN_FAULTS,
    FAULTS,
    KEYWORD_FAULTS,
    SHORT,
    actions_for,
    assert_same,
    assert_same_lanes,
    native,
    synchronous,
)


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("env_id", [NAVIGATION, KHEPERA])
@pytest.mark.parametrize("inner", [native, synchronous])
def test_the_wrapper_equals_the_keyword(env_id, mode, inner):
    wrapped = BreakSensors(inner(env_id, mode, **SHORT[env_id]), FAULTS)
    assert_same_lanes(wrapped, native(env_id, mode, faults=FAULTS, **SHORT[env_id]), mode)


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_on_cartpole_it_equals_a_wrapper_in_each_lane(mode, dtype):
    faults = [Noise((1, 3), 0.5), Delay(2, 2), Stuck("random", 0.25, start=(1, 6))]
    cast = functools.partial(gym.wrappers.DtypeObservation, dtype=dtype)
    single = functools.partial(wrappers.BreakSensors, faults=faults)
    # Without `copy`, the inner env reuses its arrays: writing into them would show.
    wrapped = BreakSensors(synchronous("CartPole-v1", mode, [cast], copy=False), faults)
    assert_same_lanes(wrapped, synchronous("CartPole-v1", mode, [cast, single]), mode)


def test_native_cartpole_starts_its_faults_again_in_each_episode():
    env = BreakSensors(gym.make_vec("CartPole-v1", 4), Stuck(0, 4.0, start=3))
    env.reset(seed=0)
    steps, ended, episodes = np.zeros(4, int), np.zeros(4, bool), 0
    for actions in actions_for(env, 80):
        observations, _, terminated, truncated, _ = env.step(actions)
        steps, ended = np.where(ended, 0, steps + 1), terminated | truncated
        episodes += ended.sum()
        assert_same(observations[:, 0] == 4, steps >= 3)
    assert episodes > 8


def test_the_inner_envs_results_and_the_callers_options_are_left_alone():
    class Keep(gym.vector.VectorWrapper):
        def step(self, actions):
            self.kept = self.env.step(actions)
            return self.kept

    inner = Keep(synchronous(KHEPERA, AutoresetMode.SAME_STEP, max_episode_steps=1))
    env, healthy = BreakSensors(inner, FAULTS), native(KHEPERA, "SameStep", max_episode_steps=1)
    env.reset(seed=0), healthy.reset(seed=0)
    (actions,) = actions_for(env, 1)
    env.step(actions)
    assert_same(inner.kept, healthy.step(actions))
    options = {"reset_mask": np.ones(env.num_envs, bool)}
    env.reset(options=options)
    assert "reset_mask" in options


def test_a_copy_goes_on_alike():
    env = BreakSensors(native(NAVIGATION, "NextStep", **SHORT[NAVIGATION]), FAULTS)
    env.reset(seed=0)
    for actions in actions_for(env, 24):
        env.step(actions)
    twin = pickle.loads(pickle.dumps(env))
    for actions in actions_for(env, 60):
        assert_same(env.step(actions), twin.step(actions))


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("env_id", [NAVIGATION, KHEPERA])
def test_drawn_faults_and_their_info_follow_gymnasiums_autoreset(env_id, mode):
    short, keywords = SHORT[env_id], {"faults": DRAWN_FAULTS, "fault_info": True}
    single = functools.partial(wrappers.BreakSensors, **keywords)
    for ours in (
        native(env_id, mode, **short, **keywords),
        BreakSensors(native(env_id, mode, **short), **keywords),
        BreakSensors(synchronous(env_id, mode, **short), **keywords),
    ):
        theirs = synchronous(env_id, mode, [single], **short)
        assert_same_lanes(ours, theirs, mode)
        assert ours.drawn_faults == list(theirs.get_attr("drawn_faults"))
    keywords["faults"] = [*DRAWN_FAULTS, *KEYWORD_FAULTS[env_id]]
    assert_same_lanes(
        *(make(env_id, mode, **short, **keywords) for make in (native, synchronous)), mode
    )


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("env_id", ["FrozenLake-v1", "CartPole-v1"])
def test_on_other_spaces_it_equals_a_wrapper_in_each_lane(env_id, mode):
    faults, inner = [ActionDelay((0, 3))], []
    if env_id == "CartPole-v1":
        faults += [Noise("random", 0.1), Delay(0, 2)]
        inner = [functools.partial(gym.wrappers.FrameStackObservation, stack_size=3)]
    keywords = {"faults": faults, "fault_info": bool(inner)}
    single = functools.partial(wrappers.BreakSensors, **keywords)
    wrapped = BreakSensors(synchronous(env_id, mode, inner, max_episode_steps=15), **keywords)
    assert_same_lanes(
        wrapped, synchronous(env_id, mode, [*inner, single], max_episode_steps=15), mode
    )


def test_a_bad_action_is_refused_before_it_is_delayed():
    env, twin = (BreakSensors(gym.make_vec(KHEPERA, 3), ActionDelay(1)) for _ in range(2))
    env.reset(seed=0), twin.reset(seed=0)
    with pytest.raises(ValueError, match="action of lane 2"):
        env.step([[1, 1], [1, 1], [np.nan, 1]])
    for actions in actions_for(env, 3):
        assert_same(env.step(actions), twin.step(actions))


@pytest.mark.parametrize("mode", ["sync", "async"])
def test_it_finds_the_task_behind_gymnasiums_vector_envs(mode):
    for env_id, actions, moves in (NAVIGATION, [0], False), ("CartPole-v1", [1], True):
        env = BreakSensors(gym.make_vec(env_id, 1, mode), ActionDelay(2))
        first = env.reset(seed=0)[0]
        assert (env.step(actions)[0] != first).any() == moves
        env.close()
