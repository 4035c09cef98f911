"""A trainer of your own: the cross-entropy method, over a linear controller.

Run it: robust-nav --import examples/own_trainer.py train cem --generations 50
"""

from dataclasses import dataclass

import numpy as np

import trainers
from gym_robust_nav.tasks import setting


def act(agent, observation, reward, action):
    """The genome has a row for each number of the action: a weight for each sensor, and a bias."""
    for row in range(len(action)):
        total = agent.genome[row, -1]
        for sensor in range(len(observation)):
            total += agent.genome[row, sensor] * observation[sensor]
        action[row] = min(max(total, -1.0), 1.0)


@dataclass(frozen=True)
class Linear(trainers.Individual):
    interface: trainers.Interface
    weights: np.ndarray

    def __post_init__(self):
        # Compiled code checks no index, so an edited file must be caught here.
        if self.weights.shape != (len(self.interface.idle), self.interface.sensors + 1):
            raise ValueError("the weights do not fit the interface")

    def policy(self, learning=True, exploring=None):
        return self.interface.policy(trainers.Controller(act, self.weights[None]))


@dataclass(frozen=True, kw_only=True)
class Settings(trainers.TrainerSettings):
    population: int = setting(200, "How many controllers each generation samples.", 10, 10_000)
    episodes: int = setting(8, "How many episodes each of them plays.", 1, 1_000)


@trainers.register_trainer
class CrossEntropy(trainers.Trainer):
    name = "cem"
    settings_class, individual_class = Settings, Linear
    state_names = ("mean", "spread")  # A checkpoint holds these.

    def __init__(self, settings, env):
        super().__init__(settings, env)
        if env.interface.discrete:
            raise ValueError("a linear controller needs continuous actions")
        self.mean = np.zeros((len(env.interface.idle), env.interface.sensors + 1))
        self.spread = np.ones_like(self.mean)
        self.evaluator = env.evaluator(settings.episodes, settings.population)

    def step(self, generation, generator):
        shape = self.settings.population, *self.mean.shape
        genomes = generator.normal(self.mean, self.spread, shape)
        self.evaluator.draw(generation)
        fitness = self.evaluator.run(trainers.Controller(act, genomes))["score"].mean(axis=1)
        elite = genomes[np.argsort(-fitness, kind="stable")[: len(genomes) // 10]]
        self.mean, self.spread = elite.mean(axis=0), elite.std(axis=0) + 0.05
        return {"fitness/best": fitness.max(), "fitness/mean": fitness.mean()}

    def champion(self):
        return Linear(self.env.interface, self.mean)


if __name__ == "__main__":
    run = trainers.train("cem", generations=50)
    print(f"{run.folder}: {run.champion.describe_scores()}")
