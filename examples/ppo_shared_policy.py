"""Train one PPO policy to drive all four Kheperas of an arena."""

from pathlib import Path

import torch
import tyro
from stable_baselines3 import PPO
from stable_baselines3.common.evaluation import evaluate_policy

from gym_robust_nav.sb3 import make_shared_vec_env


def main(seed: int = 0, steps: int = 500_000, out: Path = Path("runs/ppo-shared-policy")) -> None:
    torch.set_num_threads(1)
    env = make_shared_vec_env("KheperaWallFollow-v1", n_worlds=16, robots=4)
    model = PPO(
        "MlpPolicy",
        env,
        n_steps=128,
        batch_size=1024,
        learning_rate=1e-3,
        seed=seed,
        tensorboard_log=str(out),
    )
    model.learn(steps)
    path = Path(model.logger.dir, "model.zip")  # a new folder for each run
    model.save(path)

    env.seed(seed + 1_000_000)
    mean_return, _ = evaluate_policy(model, env, env.num_envs)
    print(f"{mean_return / 1_000:.3f} reward a step for each robot, in 16 fresh episodes")
    print(f"Saved {path}. See the curves with: tensorboard --logdir {out}")


if __name__ == "__main__":
    tyro.cli(main, description=__doc__)
