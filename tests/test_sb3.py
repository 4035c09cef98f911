"""The Stable-Baselines3 adapters, against its own `DummyVecEnv` over the single envs."""

import runpy
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

pytest.importorskip("stable_baselines3")

from stable_baselines3 import PPO
from stable_baselines3.common import env_util
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize
from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator

from gym_robust_nav import KHEPERA, NAVIGATION
from gym_robust_nav.multi_agent import parallel_env
from gym_robust_nav.sb3 import GymnasiumVecEnv, make_shared_vec_env, make_vec_env
from gym_robust_nav.wrappers.vector import BreakSensors
from tests.wrappers.lanes import FAULTS, SHORT, assert_same, random_actions

IDS = [NAVIGATION, KHEPERA]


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


def test_a_slot_idles_from_its_robots_arrival_to_its_worlds_end():
    options = {"pose": {"robot_0": (554, 360)}, "target": {"robot_0": (560, 360)}}
    env = make_shared_vec_env(NAVIGATION, seed=3, robots=2, max_cycles=3)
    world = parallel_env(NAVIGATION, 2, max_cycles=3)
    env.set_options(options)
    assert_same([*env.reset()], [*world.reset(3, options)[0].values()])
    observations, rewards, dones, infos = zip(
        *(env.step(np.zeros(2, int)) for _ in range(3)), strict=True
    )
    assert np.array(dones).tolist() == [[True, False], [False, False], [True, True]]
    assert infos[0][0]["is_success"] and not infos[0][0]["TimeLimit.truncated"]
    assert not observations[1][0].any() and rewards[1][0] == 0
    assert infos[2][0].keys() == {"terminal_observation"}
    assert infos[2][1]["TimeLimit.truncated"] and infos[2][1]["episode"]["l"] == 3
    assert_same([*observations[2]], [*world.reset()[0].values()])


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
