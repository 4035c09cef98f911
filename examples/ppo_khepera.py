"""Train Stable-Baselines3's PPO on KheperaWallFollow-v1, and score it in fresh episodes."""

from pathlib import Path

import torch
import tyro
from stable_baselines3 import PPO

from gym_robust_nav import evaluate
from gym_robust_nav.sb3 import make_vec_env


def main(
    seed: int = 0,
    steps: int = 1_500_000,
    episodes: int = 1_000,
    out: Path = Path("runs/ppo-khepera"),
) -> None:
    torch.set_num_threads(1)  # the networks are too small to gain from more
    model = PPO(
        "MlpPolicy",
        make_vec_env("KheperaWallFollow-v1", n_envs=64),
        n_steps=128,
        batch_size=1024,
        learning_rate=1e-3,
        seed=seed,
        tensorboard_log=str(out),
    )
    model.learn(steps)
    path = Path(model.logger.dir, "model.zip")  # a new folder for each run
    model.save(path)

    evaluate(model, "KheperaWallFollow-v1", "nominal", episodes, threads=1).show()
    print(f"Saved {path}. See the curves with: tensorboard --logdir {out}")


if __name__ == "__main__":
    tyro.cli(main, description=__doc__)
