"""What a caller relies on: no aliasing, clean endings, copies, and errors that change nothing."""

import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete
from PIL import Image

from gym_robust_nav import KHEPERA, KHEPERA_V1, LIDAR, NAVIGATION
from gym_robust_nav.maps import Map
from tests.episodes import each_task, make, make_vec, observe, play, script

BUSY = {  # every kind of state is in use
    "disturbance": 1,
    "drift_every": 15,
    "faults": [
        {"kind": "delay", "sensor": [3, 5], "steps": 7},
        {"kind": "frozen", "sensor": 4, "start": 20, "stop": 60},
        {"kind": "noise", "sensor": "random", "value": 0.1},
    ],
}


def under_way(env_id, **settings):
    env = make(env_id, **BUSY, **settings)
    observe(env, script(env_id, 37), seed=1)
    return env


def future(env_id, env):
    """The rest of this episode, and the next one."""
    rest = play(env, script(env_id, 200))
    return rest.tobytes(), observe(env, script(env_id, 30)).tobytes()


@each_task
def test_observations_and_infos_are_the_callers_own(env_id):
    env, actions = make(env_id, **BUSY), script(env_id, 50)
    expected = observe(env, actions, seed=0)
    actions.flags.writeable = False
    kept, infos = [env.reset(seed=0)[0]], []
    for action in actions:
        observation, *_, info = env.step(action)
        assert "seen" not in info
        kept.append(observation.copy())
        infos.append(info)
        observation[:], info["seen"] = 0.5, True
    np.testing.assert_array_equal(kept, expected)
    np.testing.assert_array_equal(observe(env, actions, seed=0), expected)
    assert len({row.tobytes() for row in expected}) > 40  # they are not views of one array


@each_task
def test_vector_results_are_the_callers_own(env_id):
    envs, actions = make_vec(env_id, 2, **BUSY), script(env_id, 50)
    expected = observe(envs, actions, seed=0)
    envs.reset(seed=0)[0][:] = 0.5
    for step, action in enumerate(actions, 1):
        *arrays, info = envs.step(np.broadcast_to(action, (2, *action.shape)))  # read-only
        np.testing.assert_array_equal(arrays[0][0], expected[step])
        for array in *arrays, *info.values():
            array[:] = 1


@each_task
def test_results_have_plain_types(env_id):
    env = under_way(env_id)
    observation, reward, terminated, truncated, info = env.step(script(env_id, 1)[0])
    assert observation.dtype == np.float32
    assert type(reward) is float
    assert info and {*map(type, [terminated, truncated, *info.values()])} == {bool}


@each_task
def test_a_world_once_read_stays_as_it_was(env_id):
    env = under_way(env_id)
    world = env.unwrapped.world
    before = world.obstacle_positions.copy()
    future(env_id, env)
    np.testing.assert_array_equal(world.obstacle_positions, before)


def ends(env_id, lanes, action, steps, **settings):
    """(terminated, truncated) after each step."""
    env = make_vec(env_id, lanes, **settings) if lanes else make(env_id, **settings)
    env.reset(seed=0)
    action = np.array([action] if lanes else action)
    return [tuple(np.ravel(env.step(action)[2:4]).tolist()) for _ in range(steps)]


@pytest.mark.parametrize("lanes", [None, 1])
@pytest.mark.parametrize(
    ("env_id", "idle", "limit", "last"),
    [
        (NAVIGATION, 3, 5, 5),
        (NAVIGATION, 3, None, 10_000),
        (NAVIGATION, 3, 10_300, 10_300),
        (KHEPERA, [0, 0], 5, 5),
        (KHEPERA, [0, 0], None, 1_000),
        (KHEPERA, [0, 0], 1_500, 1_500),
        (KHEPERA_V1, [0, 0], None, 1_000),
        (LIDAR, [0, 0], 5, 5),
        (LIDAR, [0, 0], None, 1_000),
        (LIDAR, [0, 0], 1_500, 1_500),
    ],
)
def test_there_is_one_time_limit(lanes, env_id, idle, limit, last):
    settings = {"max_episode_steps": limit} if limit else {}
    flags = ends(env_id, lanes, idle, last, **settings)
    assert flags == [(False, False)] * (last - 1) + [(False, True)]


@pytest.mark.parametrize("lanes", [None, 1])
@pytest.mark.parametrize(
    ("env_id", "ahead", "target"), [(NAVIGATION, 0, 20), (LIDAR, [1, 0], 10.35)]
)
def test_arrival_on_the_last_step_sets_both_flags(lanes, env_id, ahead, target):
    world = Map((60, 40), start=(10, 20, 0), target=(target, 20))
    flags = ends(env_id, lanes, ahead, 5, map=world, coverage=0, max_episode_steps=5)
    assert flags == [(False, False)] * 4 + [(True, True)]


@each_task
def test_a_step_needs_a_reset_first(env_id):
    with pytest.raises(gym.error.ResetNeeded):
        make(env_id).step(script(env_id, 1)[0])


COPIERS = pytest.mark.parametrize(
    "copier", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))]
)


@each_task
@COPIERS
def test_a_copy_goes_on_alike_without_its_map_file(env_id, copier, tmp_path):
    Image.new("L", (90, 80), 255).save(path := tmp_path / "room.png")
    scale = {NAVIGATION: 2, LIDAR: 0.1}.get(env_id, 10)
    env = under_way(env_id, map=path, scale=scale, coverage=0.05, layout=None)
    path.unlink()
    twin = copier(env)
    assert future(env_id, twin) == future(env_id, env)


@each_task
@COPIERS
def test_a_copy_of_a_vector_env_goes_on_alike(env_id, copier):
    envs = make_vec(env_id, 3, max_episode_steps=37, **BUSY)
    observe(envs, script(env_id, 37), seed=0)
    twin = copier(envs)
    for action in script(env_id, 200):
        np.testing.assert_equal(twin.step([action] * 3), envs.step([action] * 3))


BAD_ACTIONS = {
    Discrete: [7, -1, 256, 2**70, np.int64(-4), np.uint8(4), 0.5, np.nan, [0, 1], "0", None],
    Box: [
        [np.nan, 0],
        np.array([0, np.inf], np.float32),
        1.0,
        [1.0],
        np.zeros(3),
        np.zeros((1, 2)),
        ["1", "1"],
        [None, 0],
        None,
    ],
}


@each_task
def test_a_bad_action_changes_nothing(env_id):
    env = under_way(env_id)
    for action in BAD_ACTIONS[type(env.action_space)]:
        with pytest.raises(ValueError, match="action must be"):
            env.step(action)
    assert future(env_id, env) == future(env_id, under_way(env_id))


@each_task
def test_a_bad_action_in_one_lane_is_named_and_moves_no_lane(env_id):
    envs, twin = (make_vec(env_id, 8, **BUSY) for _ in range(2))
    np.testing.assert_equal(envs.reset(seed=0), twin.reset(seed=0))
    good = script(env_id, 8)
    bad = good.astype(float)
    bad[5] = np.nan
    with pytest.raises(ValueError, match="lane 5"):
        envs.step(bad)
    with pytest.raises(ValueError, match="shape"):
        envs.step(good[:7])
    np.testing.assert_equal(envs.step(good), twin.step(good))


@pytest.mark.parametrize(
    ("env_id", "usual", "others"),
    [
        (NAVIGATION, 1, [np.int8(1), np.uint64(1), np.array(1), 1.0]),
        (KHEPERA, np.float32([1, -1]), [[1, -1], (1.0, -1.0), np.array([1, -1]), [3, -1e30]]),
        (KHEPERA, np.float32([1, -1]), [np.array([1.0, 0, -1])[::2], np.array([1e300, -1e300])]),
        (LIDAR, np.float32([1, -1]), [[1, -1], (1.0, -1.0), [3, -1e30], np.array([1e300, -1e300])]),
    ],
)
def test_actions_may_come_in_any_type_and_speeds_are_clipped(env_id, usual, others):
    for env in make(env_id), make_vec(env_id, 2):
        expected = observe(env, [usual] * len(others), seed=0)
        np.testing.assert_array_equal(observe(env, others, seed=0), expected)


@each_task
def test_a_bad_reset_changes_nothing(env_id):
    env = under_way(env_id)
    x, y = env.unwrapped.world.obstacle_positions[0]
    for reset, message in [
        ({"seed": -1}, "seed"),
        ({"seed": 1.5}, "seed"),
        ({"options": ["pose"]}, "options"),
        ({"options": {"disturbance": 20, "faults": []}}, "disturbance must be from 0 to 1"),
        ({"options": {"disturbance": 0, "faults": [{"kind": "stuck", "sensor": 99}]}}, "sensor"),
        ({"options": {"pose": (1, 2, 3, 4)}}, "pose"),
        ({"options": {"pose": (np.nan, 50, 0)}}, "pose"),
        ({"options": {"pose": (-1e6, 50, 0)}}, "does not fit"),
        ({"seed": 9, "options": {"pose": (x, y, 0), "disturbance": 0, "faults": []}}, "not fit"),
    ]:
        with pytest.raises(ValueError, match=message):
            env.reset(**reset)
    assert future(env_id, env) == future(env_id, under_way(env_id))


@each_task
def test_a_pose_applies_once_and_other_options_last(env_id):
    lasting = {"disturbance": 1, "faults": [{"kind": "stuck", "sensor": 2, "value": 0.5}]}
    pose = (1, 1, 0) if env_id == LIDAR else (45, 42, 0)
    options = {**lasting, "pose": [*pose], "unknown": 1}
    given = copy.deepcopy(options)
    env, made_so = make(env_id), make(env_id, **lasting)
    env.reset(seed=0, options=options)
    made_so.reset(seed=0)
    assert env.unwrapped.pose == pose and options == given
    actions = script(env_id, 100)
    np.testing.assert_array_equal(observe(env, actions), observe(made_so, actions))
    np.testing.assert_array_equal(*(e.unwrapped.world.obstacle_positions for e in (env, made_so)))
    assert env.reset(options={"faults": []})[0][2] != 0.5
