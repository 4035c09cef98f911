"""The Stable-Baselines3 adapters, against its own `DummyVecEnv` over the single envs."""

import runpy
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.wrappers.vector import NormalizeReward
from pettingzoo.utils.wrappers import BaseParallelWrapper

pytest.importorskip("stable_baselines3")

from stable_baselines3 import PPO
from stable_baselines3.common import env_util
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecFrameStack, VecMonitor, VecNormalize
from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator

from gym_robust_nav import KHEPERA, NAVIGATION
from gym_robust_nav.multi_agent import parallel_env
from gym_robust_nav.sb3 import (
    GymnasiumVecEnv,
    SharedPolicyVecEnv,
    make_shared_vec_env,
    make_vec_env,
)
from gym_robust_nav.wrappers import parallel
from gym_robust_nav.wrappers.vector import BreakSensors
from tests.wrappers.lanes import FAULTS, SHORT, assert_same, native, random_actions, synchronous

IDS = [NAVIGATION, KHEPERA]
ARRIVING = {"pose": {"robot_0": (554, 360)}, "target": {"robot_0": (560, 360)}}  # in one step


def assert_same_as_dummy(ours, env_id, options=None, **settings):
    theirs = env_util.make_vec_env(env_id, ours.num_envs, 7, env_kwargs=settings)
    for env in ours, theirs:
        env.set_options(options)
    assert_same(ours.reset(), theirs.reset())
    endings = set()
    for actions in random_actions(ours.action_space, (80, ours.num_envs)):
        (*arrays, infos), (*expected, their_infos) = ours.step(actions), theirs.step(actions)
        assert_same(arrays, expected)
        for done, info, their in zip(arrays[2], infos, their_infos, strict=True):
            if done:
                episode, their_episode = info.pop("episode"), their.pop("episode")
                assert episode["l"] == their_episode["l"]
                assert episode["r"] == pytest.approx(their_episode["r"], abs=1e-5)
                endings.add(info["TimeLimit.truncated"])
            else:
                assert not their.pop("TimeLimit.truncated")
            assert_same(info, their)
    assert endings == ({True, False} if env_id == NAVIGATION else {True})


@pytest.mark.parametrize("env_id", IDS)
def test_sb3s_checker_passes(env_id):
    check_env(gym.make(env_id, render_mode="rgb_array"), skip_render_check=False)


@pytest.mark.parametrize("env_id", IDS)
@pytest.mark.parametrize("options", [None, {"faults": FAULTS}, [{}, {"faults": FAULTS}] * 3])
def test_the_adapter_equals_dummy_vec_env(env_id, options):
    env = make_vec_env(env_id, 6, seed=7, **SHORT[env_id])
    assert_same_as_dummy(env, env_id, options, **SHORT[env_id])


def test_a_wrapped_vector_env_is_honoured():
    lanes = gym.make_vec(KHEPERA, 3, autoreset_mode="SameStep", **SHORT[KHEPERA])
    env = GymnasiumVecEnv(BreakSensors(lanes, FAULTS), seed=7)
    assert_same_as_dummy(env, KHEPERA, faults=FAULTS, **SHORT[KHEPERA])
    with pytest.raises(ValueError, match="SameStep"):
        GymnasiumVecEnv(gym.make_vec(KHEPERA, 3))


def test_worlds_of_one_robot_equal_dummy_vec_env():
    env = make_shared_vec_env(NAVIGATION, 6, seed=7, robots=1, max_cycles=24, start=(548, 360))
    assert_same_as_dummy(env, NAVIGATION, **SHORT[NAVIGATION])


def test_a_robot_that_arrives_gets_a_new_trip_until_its_worlds_time_is_up():
    env = make_shared_vec_env(NAVIGATION, seed=3, robots=2, max_cycles=3)
    world = parallel_env(NAVIGATION, 2, max_cycles=3)
    env.set_options(ARRIVING)
    assert_same([*env.reset()], [*world.reset(3, ARRIVING)[0].values()])
    observations, _, dones, infos = zip(
        *(env.step(np.zeros(2, int)) for _ in range(3)), strict=True
    )
    ahead = dict.fromkeys(world.agents, 0)
    world.step(ahead)
    assert_same(observations[0][0], world.restart("robot_0")[0])
    assert_same([*observations[1]], [*world.step(ahead)[0].values()])
    assert_same(infos[2][0]["terminal_observation"], world.step(ahead)[0]["robot_0"])
    assert_same([*observations[2]], [*world.reset()[0].values()])
    assert np.array(dones).tolist() == [[True, False], [False, False], [True, True]]
    endings = [
        (info["episode"]["l"], info["TimeLimit.truncated"], info.get("is_success"))
        for info in (infos[0][0], *infos[2])
    ]
    assert endings == [(1, False, True), (2, True, None), (3, True, False)]


def test_no_step_is_padding_and_a_monitor_counts_the_same_episodes():
    shared = make_shared_vec_env(NAVIGATION, 2, seed=0, size=(80, 60), coverage=0, max_cycles=100)
    with pytest.warns(UserWarning, match="already wrapped"):
        env = VecMonitor(shared)
    observations, lengths = env.reset(), []
    for _ in range(300):
        cos, sin = observations[:, 3], observations[:, 4]
        observations, _, _, infos = env.step(np.where(cos > 0.95, 0, np.where(sin > 0, 1, 2)))
        assert observations.any(axis=1).all()
        lengths += [info["episode"]["l"] for info in infos if "episode" in info]
    assert sum(lengths) == 300 * env.num_envs and len(lengths) > 3 * env.num_envs


def test_a_restarted_robot_keeps_its_wrappers_faults():
    stuck = {"kind": "stuck", "sensor": 5, "value": 0.125}
    env = SharedPolicyVecEnv([parallel.BreakSensors(parallel_env(NAVIGATION, 2), stuck)], seed=3)
    env.set_options(ARRIVING)
    env.reset()
    observations, _, dones, _ = env.step(np.zeros(2, int))
    assert dones.tolist() == [True, False] and observations[0, 5] == 0.125


def test_agents_can_end_together_when_one_leaves():
    worlds = [BaseParallelWrapper(parallel_env(NAVIGATION, 2))]
    env = SharedPolicyVecEnv(worlds, seed=3, end_together=True)
    env.set_options(ARRIVING)
    env.reset()
    _, _, dones, infos = env.step(np.zeros(2, int))
    assert dones.all() and [info["TimeLimit.truncated"] for info in infos] == [False, True]
    assert not env.step(np.zeros(2, int))[2].any()


def test_an_agent_that_leaves_and_cannot_restart_is_an_error():
    env = SharedPolicyVecEnv([BaseParallelWrapper(parallel_env(NAVIGATION, 2))], seed=3)
    env.set_options(ARRIVING)
    env.reset()
    with pytest.raises(ValueError, match=r"robot_0 left .* give BaseParallelWrapper a method"):
        env.step(np.zeros(2, int))


@pytest.mark.parametrize(
    "make",
    [
        lambda: make_vec_env(KHEPERA, 2),
        lambda: make_shared_vec_env(KHEPERA, 2),
        lambda: GymnasiumVecEnv(synchronous(KHEPERA, "SameStep")),
        lambda: GymnasiumVecEnv(BreakSensors(native(KHEPERA, "SameStep"), FAULTS)),
    ],
)
@pytest.mark.parametrize("name", ["faults", "disturbance", "disturbence", "render_mode"])
def test_set_attr_refuses_what_would_do_nothing(make, name):
    with pytest.raises(AttributeError, match=name):
        make().set_attr(name, 1)


def test_attributes_reach_through_wrappers_to_the_lanes_named():
    lanes = gym.make_vec("CartPole-v1", 3, "sync", {"autoreset_mode": "SameStep"})
    env = GymnasiumVecEnv(BreakSensors(NormalizeReward(lanes, gamma=0.5), []))
    env.set_attr("gravity", 1, indices=[1])
    assert [lane.unwrapped.gravity for lane in lanes.envs] == [9.8, 1, 9.8]
    assert env.get_attr("gravity") == [9.8, 1, 9.8] and env.get_attr("gamma", 2) == [0.5]
    assert env.env_method("get_wrapper_attr", "gravity", indices=[1, 2]) == [1, 9.8]
    with pytest.raises(ValueError, match="would reach slot 1 too"):
        env.set_attr("gamma", 0.9, indices=0)


def test_attributes_reach_whole_worlds_or_none():
    worlds = [parallel_env(KHEPERA, 2) for _ in range(2)]
    env = SharedPolicyVecEnv([parallel.BreakSensors(world, FAULTS) for world in worlds])
    env.set_attr("max_cycles", 5, indices=[2, 3])
    assert [world.max_cycles for world in worlds] == [1_000, 5]
    with pytest.raises(ValueError, match="would reach slot 1 too"):
        env.env_method("reset", indices=0)


def test_the_adapters_spec_remakes_its_lanes_from_json():
    (spec,) = make_vec_env(KHEPERA, 2).get_attr("spec", 0)
    assert GymnasiumVecEnv(gym.make_vec(EnvSpec.from_json(spec.to_json()))).num_envs == 2


@pytest.mark.parametrize(
    "make",
    [
        lambda: make_vec_env(NAVIGATION, 4, **SHORT[NAVIGATION]),
        lambda: make_shared_vec_env(NAVIGATION, 2, robots=2, max_cycles=24),
    ],
)
def test_ppo_logs_the_success_rate_through_sb3s_wrappers(make, tmp_path):
    env = VecNormalize(VecFrameStack(make(), 2))
    model = PPO("MlpPolicy", env, n_steps=32, n_epochs=1, seed=0, tensorboard_log=str(tmp_path))
    model.learn(256)
    events = EventAccumulator(model.logger.dir).Reload()
    assert {"rollout/success_rate", "rollout/ep_rew_mean"} <= set(events.Tags()["tensors"])
    model.predict = lambda seen, **_: (np.full(len(seen), 3), None)  # waits, so never arrives
    _, lengths = evaluate_policy(model, env, 8, return_episode_rewards=True)
    assert lengths == [24] * 8


@pytest.mark.parametrize("make", [make_vec_env, make_shared_vec_env])
def test_frames_are_tiled(make):
    env = make(KHEPERA, 2, seed=0, render_mode="rgb_array")
    env.reset()
    first, _ = env.get_images()
    assert_same(env.render()[: len(first)], first)
    env.close()


@pytest.mark.parametrize("name", ["navigation", "khepera", "curriculum", "shared_policy"])
def test_the_examples_train_and_save(name, tmp_path):
    example = runpy.run_path(str(Path(__file__).parents[1] / "examples" / f"ppo_{name}.py"))
    scoring = {"episodes": 2} if name in ("navigation", "khepera") else {}
    example["main"](steps=1, out=tmp_path, **scoring)
    (saved,) = tmp_path.glob("*/model.zip")
    assert PPO.load(saved).num_timesteps == 8_192 * (3 if name == "curriculum" else 1)
