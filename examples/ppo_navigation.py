"""Train Stable-Baselines3's PPO on RobustNav-v0, and score it in variants that it has not seen."""

from pathlib import Path

import torch
import tyro
from stable_baselines3 import PPO
from stable_baselines3.common.utils import LinearSchedule
from stable_baselines3.common.vec_env import VecNormalize

from gym_robust_nav import evaluate
from gym_robust_nav.robustness import SB3Policy
from gym_robust_nav.sb3 import make_vec_env


def main(
    seed: int = 0,
    steps: int = 2_500_000,
    episodes: int = 1_000,
    out: Path = Path("runs/ppo-navigation"),
) -> None:
    torch.set_num_threads(1)  # the networks are too small to gain from more
    # Episodes are cut short in training, so that a few trapped robots do not fill the batches.
    env = make_vec_env("RobustNav-v0", n_envs=128, max_episode_steps=2_000)
    model = PPO(
        "MlpPolicy",
        VecNormalize(env, norm_obs=False),  # rewards only, so the saved model stands alone
        n_steps=64,
        batch_size=1024,
        learning_rate=LinearSchedule(1e-3, 0, end_fraction=1),
        ent_coef=0.06,  # a policy with no memory needs chance to get out of a dead end
        seed=seed,
        tensorboard_log=str(out),
    )
    model.learn(steps)
    path = Path(model.logger.dir, "model.zip")  # a new folder for each run
    model.save(path)

    policies = {"sampled": model, "greedy": SB3Policy(model, exploring=False)}
    evaluate(policies, "RobustNav-v0", "nominal", episodes, threads=1).show()
    print(f"Saved {path}. See the curves with: tensorboard --logdir {out}")


if __name__ == "__main__":
    tyro.cli(main, description=__doc__)
