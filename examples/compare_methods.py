"""Train three methods with five seeds each, and compare them under faults, as for a paper.

It takes some minutes, most of which go on training the robust method.
"""

from pathlib import Path

import tyro

import trainers
from gym_robust_nav import KHEPERA_V1, evaluate

METHODS = {
    "GNP": {"preset": "paper", "learning": False},
    "GNP-SARSA": {"preset": "paper"},
    "Robust GNP": {"preset": "robust"},
}


def main(
    out: Path = Path("runs/methods"), seeds: int = 5, generations: int = 100, episodes: int = 50
) -> None:
    def train(method: str, seed: int) -> object:
        folder, settings = out / f"{method}, seed {seed}", METHODS[method]
        trainers.train(
            "gnp", env=KHEPERA_V1, out=folder, seed=seed, generations=generations, **settings
        )
        return trainers.load_policy(folder)

    methods = {method: [train(method, seed) for seed in range(seeds)] for method in METHODS}
    report = evaluate(methods, suite="faults", episodes=episodes, start="wall")
    report.show()
    report.figure().savefig(out / "faults.pdf")
    (out / "faults.tex").write_text(report.latex(), "utf-8")


if __name__ == "__main__":
    tyro.cli(main, description=__doc__)
