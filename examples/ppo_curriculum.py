"""Make the world harder in stages while PPO trains, through reset options."""

from pathlib import Path

import torch
import tyro
from stable_baselines3 import PPO

from gym_robust_nav.sb3 import make_vec_env

STAGES = [
    {"disturbance": 0.0},
    {"disturbance": 0.6},
    {"faults": [{"kind": "noise", "sensor": [5, 6, 7, 8, 9], "value": 0.1}]},  # and still 0.6
]


def main(seed: int = 0, steps: int = 300_000, out: Path = Path("runs/ppo-curriculum")) -> None:
    torch.set_num_threads(1)
    env = make_vec_env("RobustNav-v0", n_envs=64, max_episode_steps=2_000)
    model = PPO(
        "MlpPolicy",
        env,
        n_steps=128,
        batch_size=1024,
        ent_coef=0.06,
        seed=seed,
        tensorboard_log=str(out),
    )
    for number, options in enumerate(STAGES):
        env.set_options(options)  # they last until they are replaced, through autoresets too
        model.set_env(env)  # so that `learn` begins with a reset
        model.learn(steps, reset_num_timesteps=number == 0)
        print(f"{model.num_timesteps:,} steps: finished the stage {options}")
    path = Path(model.logger.dir, "model.zip")  # a new folder for each run
    model.save(path)
    print(f"Saved {path}. See the curves with: tensorboard --logdir {out}")


if __name__ == "__main__":
    tyro.cli(main, description=__doc__)
