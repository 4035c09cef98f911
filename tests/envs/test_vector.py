"""The native vector envs, against Gymnasium's `SyncVectorEnv` over the single ones."""

import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode

from gym_robust_nav import KHEPERA, NAVIGATION
from tests.wrappers.lanes import (
    FAULTS,
    SHORT,
    actions_for,
    assert_same,
    assert_same_lanes,
    native,
    synchronous,
)

IDS = [NAVIGATION, KHEPERA]


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("env_id", IDS)
@pytest.mark.parametrize("more", [{}, {"faults": FAULTS, "drift_every": 7}], ids=["plain", "hard"])
def test_native_equals_sync(env_id, mode, more):
    settings = SHORT[env_id] | more
    assert_same_lanes(native(env_id, mode, **settings), synchronous(env_id, mode, **settings), mode)


@pytest.mark.parametrize("mode", AutoresetMode)
def test_native_equals_sync_in_new_layouts(mode):
    settings = {"layout": None, "size": (200, 160), "coverage": 0.1, "max_episode_steps": 24}
    assert_same_lanes(*(make(NAVIGATION, mode, **settings) for make in (native, synchronous)), mode)


@pytest.mark.parametrize("mode", AutoresetMode)
def test_lasting_options_reach_only_the_masked_lanes_and_outlive_autoresets(mode):
    envs = [make(KHEPERA, mode, **SHORT[KHEPERA]) for make in (native, synchronous)]
    options = {"disturbance": 1.0, "faults": FAULTS, "pose": (500, 57, 0.1)}
    assert_same_lanes(*envs, mode, options)


@pytest.mark.parametrize("given", ["SameStep", "same_step", "SAME_STEP", AutoresetMode.SAME_STEP])
def test_the_mode_belongs_to_the_instance(given):
    env, other = gym.make_vec(KHEPERA, 2, autoreset_mode=given), gym.make_vec(KHEPERA, 2)
    assert env.metadata["autoreset_mode"] is env.autoreset_mode is AutoresetMode.SAME_STEP
    assert other.metadata["autoreset_mode"] is AutoresetMode.NEXT_STEP


@pytest.mark.parametrize("env_id", IDS)
def test_threads_and_batch_size_change_nothing(env_id):
    settings = SHORT[env_id] | {"faults": FAULTS}
    one, two = (gym.make_vec(env_id, 2_100, threads=threads, **settings) for threads in (1, 2))
    last = gym.make_vec(env_id, 1, **settings)
    assert two.simulation.threads == 2
    assert_same(one.reset(seed=0), two.reset(seed=0))
    last.reset(seed=2_099)
    for actions in actions_for(one, 50):
        results = one.step(actions)
        assert_same(results, two.step(actions))
        assert_same(results[0][-1:], last.step(actions[-1:])[0])


@pytest.mark.parametrize(("limit", "ends"), [(5, [5]), (None, [1_000]), (-1, []), (1_200, [1_200])])
def test_there_is_one_time_limit(limit, ends):
    env = gym.make_vec(KHEPERA, 1, max_episode_steps=limit, autoreset_mode="SameStep")
    env.reset(seed=0)
    steps = range(1, 1_300 if limit != 5 else 8)
    assert [step for step in steps if env.step([[0, 0]])[3][0]] == ends


def test_arrival_on_the_last_step_sets_both_flags():
    env = gym.make_vec(NAVIGATION, 1, max_episode_steps=5)
    env.reset(seed=0, options={"pose": (550.5, 360, 0)})
    *_, (_, _, terminated, truncated, info) = (env.step([0]) for _ in range(5))
    assert terminated[0] and truncated[0] and info["is_success"][0]


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
def test_results_belong_to_the_caller(mode):
    env, twin = (native(NAVIGATION, mode, **SHORT[NAVIGATION]) for _ in range(2))
    env.reset(seed=0)[0].fill(9)
    twin.reset(seed=0)
    kept, copies = [], []
    for actions in actions_for(env, 60):
        actions.flags.writeable = False
        kept.append(twin.step(actions))
        copies.append(copy.deepcopy(kept[-1]))
        *arrays, info = results = env.step(actions)
        assert_same(results, kept[-1])
        for array in *arrays, info["is_success"], info["_is_success"]:
            array.fill(1)
    assert_same(kept, copies)
    options = {"reset_mask": np.arange(env.num_envs) == 0}
    assert_same(env.reset(options=options), twin.reset(options=options))
    assert list(options) == ["reset_mask"]


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_goes_on_alike(clone):
    env = native(KHEPERA, AutoresetMode.NEXT_STEP, faults=FAULTS, **SHORT[KHEPERA])
    env.reset(seed=0)
    for actions in actions_for(env, 37):
        env.step(actions)
    twin = clone(env)
    for actions in actions_for(env, 200):
        assert_same(env.step(actions), twin.step(actions))


@pytest.mark.parametrize(("env_id", "bad"), [(NAVIGATION, 7), (NAVIGATION, 0.5), (KHEPERA, np.nan)])
def test_a_bad_action_names_its_lane_and_changes_nothing(env_id, bad):
    env, twin = gym.make_vec(env_id, 8), gym.make_vec(env_id, 8)
    env.reset(seed=0), twin.reset(seed=0)
    good = actions_for(env, 1)[0]
    actions = good.astype(float)
    actions[5] = bad
    with pytest.raises(ValueError, match="lane 5"):
        env.step(actions)
    with pytest.raises(ValueError, match="shape"):
        env.step(good[:7])
    assert_same(env.step(good.tolist()), twin.step(good))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"seed": [1, 2]}, "3 seeds"),
        ({"seed": -1}, "seed"),
        ({"options": {"reset_mask": [0, 1, 2]}}, "reset_mask"),
        ({"seed": 5, "options": {"disturbance": 20}}, "disturbance"),
        ({"seed": 5, "options": {"faults": FAULTS, "pose": (275, 100)}}, "does not fit"),
    ],
)
def test_a_bad_reset_changes_nothing(arguments, cause):
    env, twin = gym.make_vec(KHEPERA, 3), gym.make_vec(KHEPERA, 3)
    env.reset(seed=0), twin.reset(seed=0)
    with pytest.raises(ValueError, match=cause):
        env.reset(**arguments)
    assert_same(env.step(np.ones((3, 2))), twin.step(np.ones((3, 2))))
    assert_same(env.reset(), twin.reset())


def test_steps_wait_for_resets():
    env = gym.make_vec(KHEPERA, 2, max_episode_steps=1, autoreset_mode="Disabled")
    idle, first = np.zeros((2, 2)), {"reset_mask": np.array([True, False])}
    with pytest.raises(gym.error.ResetNeeded):
        env.step(idle)
    with pytest.raises(gym.error.ResetNeeded, match="every lane"):
        env.reset(options=first)
    env.reset()
    env.step(idle)
    env.reset(options=first)
    with pytest.raises(gym.error.ResetNeeded, match="lane 1"):
        env.step(idle)


@pytest.mark.parametrize("keyword", ["autoreset_mode", "threads", "max_episode_steps", "num_envs"])
def test_bad_keywords_are_named(keyword):
    with pytest.raises(ValueError, match=keyword):
        gym.make_vec(KHEPERA, **{keyword: 0})


@pytest.mark.parametrize("env_id", IDS)
def test_each_lane_is_drawn_as_its_single_env(env_id):
    envs = [
        gym.make_vec(env_id, 2, how, render_mode="rgb_array")
        for how in ("vector_entry_point", "sync")
    ]
    for env in envs:
        env.reset(seed=3)
        for actions in actions_for(env, 20):
            env.step(actions)
    frames = envs[0].render()
    assert_same(frames, envs[1].render())
    assert not np.array_equal(*frames)


def test_gymnasiums_vector_wrappers_fit():
    wrappers = gym.wrappers.vector
    env = gym.make_vec(KHEPERA, 3, max_episode_steps=4)
    env = wrappers.NormalizeObservation(wrappers.RecordEpisodeStatistics(env))
    env = wrappers.DictInfoToList(env)
    env.reset(seed=0)
    steps = [env.step(np.ones((3, 2), np.float32)) for _ in range(9)]
    episode = steps[-1][4][2]["episode"]
    assert episode["l"] == 4
    assert episode["r"] == pytest.approx(sum(step[1][2] for step in steps[5:]))
