"""GNP-SARSA's settings, whose defaults are the paper's, and its presets."""

from dataclasses import dataclass
from typing import Any

from gym_robust_nav.settings import setting
from trainers.settings import MAX_POPULATION, TrainerSettings

MAX_NODES = 1_000  # of each type
MAX_SUB_NODES = 8


@dataclass(frozen=True, kw_only=True)
class GNPSettings(TrainerSettings):
    generations: int = setting(1_000, "How many generations are scored.", 1, 10_000_000)
    population: int = setting(
        300,
        "How many networks there are. Of every 30, 1 is an elite, 17 come from crossover and 12 "
        "from mutation.",
        4,
        MAX_POPULATION,
    )
    judgment_nodes: int = setting(32, "The paper's literal size is 8.", 1, MAX_NODES)
    processing_nodes: int = setting(8, "The paper's literal size is 2.", 1, MAX_NODES)
    sub_nodes: int = setting(2, "The functions that a node chooses among.", 1, MAX_SUB_NODES)
    crossover_rate: float = setting(0.1, "The chance that two parents swap a node.", 0, 1)
    mutation_rate: float = setting(0.01, "The chance that a mutant's gene is drawn again.", 0, 1)
    tournament: int = setting(7, "How many networks compete to be a parent.", 1, 1_000)
    learning: bool = setting(True, "Use SARSA. Without it, alpha and epsilon are 0: plain GNP.")
    alpha: float = setting(0.7, "SARSA's learning rate.", 0, 1)
    gamma: float = setting(0.3, "SARSA's discount.", 0, 1)
    epsilon: float = setting(0.1, "The chance of picking a sub node at random.", 0, 1)
    episodes: int = setting(1, "Healthy episodes that a network is scored on.", 1, 1_000)
    validation_episodes: int = setting(
        16, "Fresh episodes on which the finalists are scored again to pick the champion.", 1, 1_000
    )


PRESETS: dict[str, dict[str, Any]] = {
    "robust": {},
    "paper": {"start": "fixed"},
}
