"""Stable-Baselines3's models are tested as they were trained, live or from a zip."""

from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from gym_robust_nav import KHEPERA, NAVIGATION, evaluate
from gym_robust_nav.robustness import Condition, SB3Policy
from trainers.cli import main
from trainers.policies import open_policy

sb3 = pytest.importorskip("stable_baselines3")

SHORT = Condition("short", steps=40)


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def new_model(algorithm, env):
    small = {"buffer_size": 100} if algorithm in ("DQN", "SAC", "TD3") else {}
    return getattr(sb3, algorithm)("MlpPolicy", env, seed=0, device="cpu", **small)


def trained_under_vec_normalize(algorithm="A2C", **options):
    from gym_robust_nav.sb3 import make_vec_env

    env = sb3.common.vec_env.VecNormalize(make_vec_env(KHEPERA, 4, seed=0), **options)
    model = new_model(algorithm, env).learn(80)
    model.save("model.zip")
    env.save("stats.pkl")
    return model, env


def paths(policy, env_id=KHEPERA, **options):
    report = evaluate(policy, env_id, SHORT, 6, path_ratio=False, **options)
    return [(row["path_length"], row["return"]) for row in report.rows]


@pytest.mark.parametrize("algorithm", ["A2C", "SAC"])
def test_vec_normalize_is_applied_or_asked_for(algorithm):
    model, env = trained_under_vec_normalize(algorithm)
    expected = paths(lambda seen: model.predict(env.normalize_obs(seen), deterministic=True)[0])
    assert paths(model) == paths(open_policy("model.zip,stats.pkl")) == expected
    assert paths(SB3Policy(model, normalize=False)) != expected
    with pytest.raises(ValueError, match=r"under VecNormalize.*model\.zip,stats\.pkl"):
        open_policy("model.zip")
    with pytest.raises(ValueError, match="under VecNormalize"):
        paths(type(model).load("model.zip"))


def test_a_model_whose_rewards_alone_were_normalized_needs_no_statistics():
    model, _ = trained_under_vec_normalize(norm_obs=False)
    expected = paths(lambda seen: model.predict(seen, deterministic=True)[0])
    assert paths(model) == paths(open_policy("model.zip")) == expected


def test_discrete_actions_are_sampled_from_each_episodes_seed():
    model = new_model("PPO", NAVIGATION)
    sampled = paths(model, NAVIGATION)
    assert sampled == paths(model, NAVIGATION, batch_size=4) and len(set(sampled)) == 6
    greedy = paths(lambda seen: model.predict(seen, deterministic=True)[0], NAVIGATION)
    assert paths(SB3Policy(model, exploring=False), NAVIGATION) == greedy != sampled


@pytest.mark.parametrize(
    ("algorithm", "env_id"),
    [("PPO", NAVIGATION), ("DQN", NAVIGATION), ("PPO", KHEPERA), ("SAC", KHEPERA)],
)
def test_sampled_actions_are_distributed_as_the_models_own(algorithm, env_id):
    model = new_model(algorithm, env_id)
    seen = np.ones((3_000, *model.observation_space.shape), np.float32)
    if algorithm == "DQN":  # it makes one choice for a whole batch
        model.exploration_rate = 0.4
        own = np.array([model.predict(row)[0] for row in seen])
    else:
        if algorithm == "PPO":
            model.policy.action_net.bias.data[0] += 0.7
        own = model.predict(seen)[0]
    policy = SB3Policy(model, exploring=True)
    policy.reset(np.arange(len(seen)))
    assert np.all(stats.ks_2samp(policy.act(seen, None), own, method="asymp").pvalue > 0.001)


@pytest.mark.parametrize(
    ("algorithm", "env_id", "option", "named"),
    [
        ("PPO", NAVIGATION, "", "sampled"),
        ("PPO", NAVIGATION, "--exploring False", "greedy"),
        ("A2C", KHEPERA, "--exploring True", "sampled"),
        ("DQN", NAVIGATION, "", "greedy"),
        ("SAC", KHEPERA, "", "greedy"),
        ("TD3", KHEPERA, "", "greedy"),
    ],
)
def test_a_zip_is_tested_and_replayed(capsys, algorithm, env_id, option, named):
    new_model(algorithm, env_id).save("model.zip")
    options = f"--env {env_id} --suite nominal --episodes 9 --max-episode-steps 60 {option}"
    assert main(f"evaluate model.zip {options} --out r".split()) == 0
    assert f"model.zip: Its actions are {named}" in capsys.readouterr().out
    assert main(["replay", "r", "--row", "7", "--policy", "model.zip", "--frames", "2"]) == 0


def test_bad_files_and_options_are_named():
    new_model("TD3", KHEPERA).save("model.zip")
    Path("cut.zip").write_text("cut off")
    with pytest.raises(ValueError, match=r"cut\.zip is not a model"):
        open_policy("cut.zip")
    with pytest.raises(ValueError, match=r"cut\.pkl is not a saved VecNormalize"):
        open_policy(f"model.zip,{Path('cut.zip').rename('cut.pkl')}")
    with pytest.raises(ValueError, match="cannot explore"):
        open_policy("model.zip", exploring=True)
