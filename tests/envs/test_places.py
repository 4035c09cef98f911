"""Starts, targets and maps that are given or drawn, in every form of the envs."""

import copy
import math
from collections import Counter

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import AutoresetMode

from gym_robust_nav import KHEPERA, NAVIGATION
from gym_robust_nav.maps import Disc, Map, Polygon
from gym_robust_nav.multi_agent import parallel_env
from tests.episodes import play, script
from tests.oracles import tasks
from tests.oracles.geometry import TOLERANCE, Solids
from tests.wrappers.lanes import actions_for, assert_same, assert_same_lanes, native, synchronous

TWO_ROOMS = Map((300, 100), [Polygon.rectangle(60, 0, 70, 100)])
MAPS = [
    Map((400, 300), [Polygon.rectangle(150, 0, 170, 150)]),
    Map((500, 200), obstacles=[Disc((250, 100), 30), Disc((350, 60), 20)]),
    Map((300, 600), [Disc((150, 200), 40)], [Polygon.rectangle(100, 400, 200, 430)]),
]
both = pytest.mark.parametrize("env_id", [NAVIGATION, KHEPERA])


def target_of(world, pose, observation):
    distance = observation[2] * math.hypot(*world.size)
    angle = pose[2] + math.atan2(observation[4], observation[3])
    return pose[0] + distance * math.cos(angle), pose[1] + distance * math.sin(angle)


def test_a_target_option_lasts_one_episode():
    env = gym.make(NAVIGATION, coverage=0)
    seen = env.reset(seed=0, options={"target": (50, 40)})[0]
    assert seen[2:5] == pytest.approx([10 / math.hypot(600, 400), 1, 0])
    assert [env.step(0)[2] for _ in range(5)] == [False] * 4 + [True]
    assert_same(env.reset(seed=0), gym.make(NAVIGATION, coverage=0).reset(seed=0))


def test_a_target_option_reaches_only_the_lanes_that_are_reset():
    envs, single = gym.make_vec(NAVIGATION, 3, coverage=0), gym.make(NAVIGATION, coverage=0)
    usual, options = envs.reset(seed=0)[0], {"target": (100, 300)}
    seen = envs.reset(options={**options, "reset_mask": np.array([False, True, False])})[0]
    assert_same(seen[[0, 2]], usual[[0, 2]])
    assert_same(seen[1], single.reset(options=options)[0])
    assert target_of(single.unwrapped.world, (40, 40, 0), seen[1]) == pytest.approx((100, 300))


@pytest.mark.parametrize(
    ("env_id", "target", "message"),
    [
        (NAVIGATION, (65, 50), "does not fit at the target"),
        (NAVIGATION, (20, 50), "walled off"),
        (NAVIGATION, "there", "target must be"),
        (KHEPERA, (200, 50), "has no target"),
    ],
)
def test_a_bad_target_is_refused(env_id, target, message):
    with pytest.raises(ValueError, match=message):
        gym.make(env_id, map=TWO_ROOMS).reset(options={"target": target})


@pytest.mark.parametrize(
    ("settings", "options"),
    [
        ({"disturbance": 1}, {}),
        ({"map": TWO_ROOMS}, {}),
        ({"map": TWO_ROOMS}, {"target": (30, 50)}),
        ({"map": TWO_ROOMS, "floor": "all", "target": (30, 50)}, {}),
    ],
)
def test_a_start_anywhere_is_free_and_has_a_way_to_the_target(settings, options):
    env, poses = gym.make(NAVIGATION, start="anywhere", **settings), []
    for seed in range(20):
        seen = env.reset(seed=seed, options=options)[0]
        world, pose = env.unwrapped.world, env.unwrapped.pose
        solids, target = Solids(world), options.get("target", world.target)
        assert target_of(world, pose, seen) == pytest.approx(target, abs=1e-3)
        assert solids.distance(*pose[:2]) > tasks.NAVIGATION_RADIUS - TOLERANCE
        assert solids.joined(pose[:2], target, tasks.NAVIGATION_RADIUS) is not False
        poses.append(pose)
    assert len({*poses}) == 20 and len({heading for *_, heading in poses}) > 6


def test_a_reset_that_fails_after_it_has_sensed_changes_nothing():
    env = gym.make(NAVIGATION, disturbance=0, render_mode="rgb_array")
    env.reset(seed=0)
    play(env, script(NAVIGATION, 60))
    twin = copy.deepcopy(env)
    for centre in env.unwrapped.world.obstacle_positions[:5]:
        with pytest.raises(ValueError, match="does not fit"):
            env.reset(seed=1, options={"pose": centre})
    assert_same(env.render(), twin.render())
    assert_same(play(env, script(NAVIGATION, 200)), play(twin, script(NAVIGATION, 200)))


@both
def test_each_episode_of_a_list_is_that_of_one_of_its_maps(env_id):
    env, actions, sizes = gym.make(env_id, map=MAPS), script(env_id, 40), Counter()
    alone = {world.size: gym.make(env_id, map=world) for world in MAPS}
    for seed in range(150):
        first = env.reset(seed=seed)
        other = alone[env.unwrapped.world.size]
        assert_same(first, other.reset(seed=seed))
        assert_same(play(env, actions), play(other, actions))
        assert env.unwrapped.world == other.unwrapped.world
        sizes[env.unwrapped.world.size] += 1
    assert len(sizes) == 3 and min(sizes.values()) > 33


@both
@pytest.mark.parametrize("mode", AutoresetMode)
def test_lanes_draw_their_maps_as_single_envs_do(env_id, mode):
    settings = {"map": MAPS, "max_episode_steps": 20, "start": "anywhere"}
    assert_same_lanes(native(env_id, mode, **settings), synchronous(env_id, mode, **settings), mode)


@both
def test_a_crowd_shares_one_map_of_a_list(env_id):
    env, sizes = parallel_env(env_id, 3, map=MAPS), set()
    for seed in range(15):
        seen = env.reset(seed=seed)
        alone = parallel_env(env_id, 3, map=next(m for m in MAPS if m.size == env.world.size))
        assert_same(seen, alone.reset(seed=seed))
        assert env.state() in env.state_space
        assert_same(np.trim_zeros(env.state(), "b"), np.trim_zeros(alone.state(), "b"))
        sizes.add(env.world.size)
    assert len(sizes) == 3


def test_a_list_may_mix_names_files_and_maps_and_survives_json(tmp_path):
    MAPS[0].save(tmp_path / "first.json")
    env = gym.make(KHEPERA, map=[tmp_path / "first.json", "maze", MAPS[1], MAPS[2].to_dict()])
    again, sizes = gym.make(EnvSpec.from_json(env.spec.to_json())), set()
    for seed in range(30):
        assert_same(env.reset(seed=seed), again.reset(seed=seed))
        sizes.add(again.unwrapped.world.size)
    assert len(sizes) == 4
    with pytest.raises(ValueError, match="map must list from 1 to"):
        gym.make(KHEPERA, map=[])


@both
def test_poses_are_those_of_the_single_envs(env_id):
    ours, theirs = (make(env_id, "NextStep", max_episode_steps=9) for make in (native, synchronous))
    ours.reset(seed=0), theirs.reset(seed=0)
    for actions in actions_for(ours, 25):
        ours.step(actions), theirs.step(actions)
        poses = ours.unwrapped.poses
        np.testing.assert_allclose(poses, theirs.get_attr("pose"), rtol=0, atol=1e-12, strict=True)
        poses[:] = 0


def test_a_users_task_comes_in_every_form(scanner):
    single, envs, crowd = gym.make(scanner), gym.make_vec(scanner, 1), parallel_env(scanner, 1)
    again = gym.make(EnvSpec.from_json(single.spec.to_json()))
    single.reset(seed=0), envs.reset(seed=0), crowd.reset(seed=0), again.reset(seed=0)
    for action in script(scanner, 30):
        seen = single.step(action)[0]
        assert_same(seen, again.step(action)[0])
        assert_same(seen, envs.step([action])[0][0])
        assert_same(seen, crowd.step({"robot_0": action})[0]["robot_0"])
