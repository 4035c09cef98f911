"""Compare the shipped controllers with PPO models from ppo_navigation.py and ppo_khepera.py."""

from pathlib import Path

import torch
import tyro
from stable_baselines3 import PPO

from gym_robust_nav import evaluate
from trainers import load_policy


def main(navigation: Path, khepera: Path, /, out: Path = Path("runs/comparison")) -> None:
    torch.set_num_threads(1)
    policies = {name: load_policy(name) for name in ("gp-robust", "gp-paper", "nav-scripted")}
    policies["PPO, sampled"] = PPO.load(navigation)
    suites = ["disturbance", "layouts"]
    evaluate(policies, "RobustNav-v0", suites, 500, out=out / "navigation").show()

    policies = {name: load_policy(name) for name in ("gnp-robust", "gnp-paper", "khepera-scripted")}
    policies["PPO"] = PPO.load(khepera)
    suites = ["dead-sensors", "sensor-model", "arenas"]
    evaluate(policies, "KheperaWallFollow-v1", suites, out=out / "khepera", start="wall").show()


if __name__ == "__main__":
    tyro.cli(main, description=__doc__)
