"""`train ppo`. All but the tests at the top need the sb3 extra."""

import csv
import dataclasses
import importlib.util
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest

import trainers
from gym_robust_nav import KHEPERA_V1, LIDAR, NAVIGATION
from trainers.neural.dead_beams import Lidar
from trainers.neural.inputs import Inputs
from trainers.neural.network import Network
from trainers.ppo.config import PRESETS
from trainers.runs.checkpoint import Checkpoint
from trainers.runs.config import RunConfig
from trainers.training import trainer_for

needs_sb3 = pytest.mark.skipif(
    not importlib.util.find_spec("stable_baselines3"), reason="it needs the sb3 extra"
)
SMALL = {
    "generations": 2,
    "updates": 2,
    "envs": 8,
    "rollout_steps": 8,
    "hidden": (8,),
    "validation_episodes": 4,
    "max_episode_steps": 20,
}
WITHOUT_SB3 = "import sys; sys.modules['stable_baselines3'] = None\n"


def run_without_sb3(*arguments):
    code = WITHOUT_SB3 + "from trainers.cli import main; sys.exit(main())"
    return subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True)


def test_without_the_extra_the_error_says_what_to_install(tmp_path):
    result = run_without_sb3("train", "ppo", "--out", str(tmp_path / "run"))
    assert result.returncode and "pip install stable-baselines3" in result.stderr
    assert "Traceback" not in result.stderr and not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("env", "keywords", "preset"),
    [
        (LIDAR, {}, "turtlebot3"),
        (LIDAR, {"robot": "jackal"}, "jackal"),
        (KHEPERA_V1, {}, "khepera"),
        (NAVIGATION, {}, "navigation"),
        ("CartPole-v1", {}, "general"),
    ],
)
def test_the_default_settings_suit_the_env_and_leave_its_keywords_alone(env, keywords, preset):
    default = RunConfig.create("ppo", None, env, keywords)
    assert default.settings == RunConfig.create("ppo", preset, env, keywords).settings
    assert not default.env_settings.get("people")


class Counter(gym.Env):
    """It shows and pays its step's number. Action 4 ends the episode."""

    observation_space = gym.spaces.Box(0, 100, (1,))
    action_space = gym.spaces.Discrete(2, start=3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.count = 1
        return np.float32([1]), {}

    def step(self, action):
        assert action in (3, 4)
        self.count += 1
        return np.float32([self.count]), self.count, action == 4, self.count == 5, {}


def counters(mode, repeat):
    from trainers.ppo.vec_env import FeatureVecEnv

    envs = gym.vector.SyncVectorEnv([Counter] * 2, autoreset_mode=mode)
    inputs = Inputs((0,), (1,), decays=(0.5,))
    network = Network.for_spaces(Counter.observation_space, Counter.action_space, inputs=inputs)
    env = FeatureVecEnv(envs, network, repeat)
    assert env.reset().tolist() == [[1, 1], [1, 1]]
    return env


@needs_sb3
@pytest.mark.parametrize("mode", list(gym.vector.AutoresetMode))
def test_memory_starts_afresh_with_each_episode(mode):
    env = counters(mode, 1)
    features, rewards, dones, _ = env.step(np.array([0, 1]))
    assert features[0].tolist() == [2, 1.5] and rewards.tolist() == [2, 2]
    assert dones.tolist() == [False, True]
    if mode is gym.vector.AutoresetMode.NEXT_STEP:
        assert features[1].tolist() == [0, 0]
        features = env.step(np.array([0, 0]))[0]
    assert features[1].tolist() == [1, 1]
    assert env.step(np.array([0, 0]))[0][1].tolist() == [2, 1.5]


@needs_sb3
@pytest.mark.parametrize("mode", list(gym.vector.AutoresetMode))
def test_a_held_action_earns_only_in_its_own_episode_and_time_outs_are_marked(mode):
    env = counters(mode, 4)
    _, rewards, dones, infos = env.step(np.array([0, 1]))
    assert rewards.tolist() == env.returns.tolist() == [2 + 3 + 4 + 5, 2] and dones.all()
    assert [bool(info.get("TimeLimit.truncated")) for info in infos] == [True, False]


@needs_sb3
def test_training_fills_in_dead_beams_as_the_champion_does_in_every_episode():
    from trainers.ppo.vec_env import FeatureVecEnv

    blind = {"kind": "stuck", "sensor": "random", "width": 8, "value": 1}
    keywords = {"robot": "jackal", "faults": blind, "max_episode_steps": 6}
    envs, twin = (gym.make_vec(LIDAR, 1, autoreset_mode="SameStep", **keywords) for _ in range(2))
    values = gym.spaces.Box(-np.inf, np.inf, (69,))
    copying = Network.for_spaces(values, values, ())
    copying.layers()[0][0][:] = np.eye(69)
    copying = dataclasses.replace(copying, stuck_after=2, lidar=Lidar.of(envs.task))
    env, policy, action = FeatureVecEnv(envs, copying, 1), copying.policy(), np.array([[0.2, 0.5]])
    features, observations, dones = env.reset(), twin.reset(seed=[0])[0], [True]
    for _ in range(18):
        if dones[0]:
            policy.reset([0])
        np.testing.assert_array_equal(features, policy.act(observations))
        (features, _, dones, _), observations = env.step(action), twin.step(action)[0]


@needs_sb3
def test_only_a_lidar_has_its_beams_filled_in(tmp_path):
    with pytest.raises(ValueError, match="stuck_after needs the lidar task"):
        trainers.train("ppo", preset="khepera", out=tmp_path, stuck_after=3, **SMALL)


@needs_sb3
def test_the_quick_buffer_holds_the_samples_of_the_librarys_own():
    from stable_baselines3.common.buffers import RolloutBuffer

    from trainers.ppo.learner import _Buffer

    tables = []
    for kind in RolloutBuffer, _Buffer:
        buffer = kind(4, gym.spaces.Box(0, 1, (5,)), gym.spaces.Box(0, 1, (2,)), "cpu", n_envs=3)
        buffer.full, generator = True, np.random.default_rng(0)
        for name in "observations", "actions", "values", "log_probs", "advantages", "returns":
            getattr(buffer, name)[:] = generator.random(getattr(buffer, name).shape)
        batches = [np.column_stack(batch).tolist() for batch in buffer.get(6)]
        tables.append(sorted(batches[0] + batches[1]))
    assert tables[0] == tables[1] and len(tables[0]) == 12


@needs_sb3
def test_the_champion_acts_as_torch_does_with_its_own_tanh():
    import torch

    config = RunConfig.create("ppo", "jackal", None, SMALL | {"hidden": (16, 8), "stuck_after": 0})
    with trainer_for(config, None, 1) as (trainer, _):
        trainer.step(0, np.random.default_rng(0))
        network, actor = trainer.champion(), trainer._learner._policy
    envs, policy, features = gym.make_vec(LIDAR, 4, robot="jackal"), network.policy(), None
    observations, _ = envs.reset(seed=0)
    policy.reset(range(4))
    for _ in range(5):
        values = torch.tensor(features := network.inputs.features(observations, features))
        for layer in actor.mlp_extractor.policy_net[::2]:
            values = layer(values).tanh()
        actions = policy.act(observations)
        np.testing.assert_allclose(actions, actor.action_net(values).detach(), atol=1e-5)
        observations, *_ = envs.step(actions)


@needs_sb3
def test_the_quick_tanh_has_the_right_gradient():
    import torch

    from trainers.ppo.learner import _Tanh

    values = torch.linspace(-4, 4, 17, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(_Tanh(), values)


@needs_sb3
@pytest.mark.parametrize("preset", PRESETS)
def test_every_preset_trains(preset, tmp_path):
    run = trainers.train("ppo", preset=preset, out=tmp_path, **SMALL)
    assert np.isfinite(run.champion.held_out["return"])
    assert Checkpoint.load(tmp_path / "checkpoint.npz").steps >= 2 * 2 * 8 * 8


@needs_sb3
def test_it_learns_a_users_env(tmp_path):
    options = {"generations": 6, "updates": 4, "max_episode_steps": 100, "batch_size": 2_048}
    run = trainers.train("ppo", env="CartPole-v1", out=tmp_path, **options)
    with (tmp_path / "metrics.csv").open() as file:
        assert float(next(csv.DictReader(file))["return/mean"]) < 40
    assert run.champion.held_out["return"] > 90


@needs_sb3
def test_faults_reach_training(tmp_path):
    faults = [{"kind": "stuck", "sensor": "all", "value": 0.25}]
    run = trainers.train("ppo", preset="khepera", out=tmp_path, faults=faults, **SMALL)
    np.testing.assert_allclose(run.champion.controller.inputs.offset, 0.25, atol=1e-6)


@needs_sb3
def test_a_stopped_run_resumes_exactly_and_leaves_global_generators_alone(tmp_path, monkeypatch):
    import torch

    def stop(done, *_):
        if done == 2:
            raise KeyboardInterrupt

    monkeypatch.setattr("trainers.evolve._SECONDS_BETWEEN_CHECKPOINTS", -1)
    options = SMALL | {"preset": "turtlebot3", "generations": 4}
    before = torch.get_rng_state().tolist(), np.random.get_state()[1].tolist()
    whole = trainers.train("ppo", out=tmp_path / "whole", threads=1, **options)
    with pytest.raises(KeyboardInterrupt):
        trainers.train("ppo", out=tmp_path / "parts", progress=stop, **options)
    parts = trainers.resume(tmp_path / "parts", threads=2)
    assert parts.generations_run == 2 and parts.champion.to_dict() == whole.champion.to_dict()
    assert len({(run.folder / "metrics.csv").read_text() for run in (whole, parts)}) == 1
    assert torch.get_float32_matmul_precision() == "highest"
    assert before == (torch.get_rng_state().tolist(), np.random.get_state()[1].tolist())


@needs_sb3
@pytest.mark.parametrize("array", [np.zeros(3, np.float32), np.full(2, np.nan, np.float32)])
def test_a_damaged_checkpoint_is_refused(array, tmp_path):
    trainers.train("ppo", out=tmp_path, **SMALL)
    checkpoint = Checkpoint.load(path := tmp_path / "checkpoint.npz")
    checkpoint.state["weights/log_std"] = array
    checkpoint.save(path)
    with pytest.raises(ValueError, match=r"checkpoint\.npz: its array weights/log_std"):
        trainers.resume(tmp_path, generations=3)


@needs_sb3
def test_learning_begins_at_the_initial_action(tmp_path):
    options = SMALL | {"initial_action": (-0.7, 0.4), "learning_rate": 1e-9}
    policy = trainers.train("ppo", out=tmp_path / "run", **options).champion.policy()
    observation, _ = gym.make(LIDAR).reset(seed=0)
    assert policy.act(observation[None])[0] == pytest.approx([-0.7, 0.4], abs=0.05)
    with pytest.raises(ValueError, match="initial_action does not fit"):
        trainers.train("ppo", out=tmp_path / "other", **options | {"initial_action": (1,)})
