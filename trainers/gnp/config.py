"""GNP-SARSA's settings, whose defaults are the paper's, and its presets."""

from dataclasses import dataclass
from typing import Any

from gym_robust_nav.settings import setting
from trainers.khepera import RANGE_HELP
from trainers.trainer import TrainerSettings

MAX_NODES = 1_000  # of each type
MAX_SUB_NODES = 8
_MAX_SUB_NODES_IN_ALL = 8_000_000  # 128 MB


@dataclass(frozen=True, kw_only=True)
class GNPSettings(TrainerSettings):
    generations: int = setting(1_000, "How many generations are scored.", 1, 10_000_000)
    population: int = setting(
        300,
        "How many networks there are. Of every 30, 1 is an elite, 17 come from crossover and 12 "
        "from mutation.",
        4,
        100_000,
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
    episodes: int = setting(1, "Episodes that a network is scored on, in each condition.", 1, 1_000)
    survival: float = setting(
        1.0, "The best share that goes on after each round of episodes. 1 scores all in full.", 0, 1
    )
    validation_episodes: int = setting(
        16,
        "Fresh episodes, in each condition, on which finalists compete to be champion.",
        1,
        1_000,
    )
    accidents: bool = setting(
        False, "After the warm-up, also score with each sensor dying in turn."
    )
    warm_up: int | None = setting(
        0, "Generations before the accidents begin. None means 4/7 of them all.", 0, 10_000_000
    )
    islands: int = setting(
        1, "Parts of the population that evolve apart in the first half of the warm-up.", 1, 1_000
    )
    mirror: bool = setting(False, "Make half of the nodes mirror images of the others.")
    tying: float = setting(
        0.0,
        "The chance that a mutation changes all of a node's sub nodes, which start equal.",
        0,
        1,
    )
    nudge_rate: float = setting(
        0.0, "The chance that a child's threshold or speed moves to a nearby one.", 0, 1
    )

    skew: float = setting(
        1.0, "Above 1, low thresholds and high speeds are drawn more often.", 0.1, 10
    )
    least_threshold: float = setting(
        0.0, "The lowest threshold, as a share of a sensor's range. Keep it above the noise.", 0, 1
    )
    training_range: tuple[float, float] | None = setting(None, RANGE_HELP, 0.1, 2)
    withholding: bool = setting(
        False,
        "Withhold the reward from SARSA in every other generation, and in half of validation.",
    )
    count_walls: bool = setting(
        False, "A finalist that covers under half as much wall as another cannot be champion."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.warm_up is None:  # a run stores the number, so extending the run keeps it
            self._keep("warm_up", 4 * self.generations // 7)
            if self.first_accident < 2:
                self._keep("islands", 1)
        if self.mirror and (self.judgment_nodes % 2 or self.processing_nodes % 2):
            raise ValueError("with mirror, judgment_nodes and processing_nodes must be even")
        if self.islands > 1 and self.first_accident < 2:
            raise ValueError("islands exist only in the warm-up: give warm_up 2 or more")
        nodes = self.judgment_nodes + self.processing_nodes + 1
        if self.population * nodes * self.sub_nodes > _MAX_SUB_NODES_IN_ALL:
            raise ValueError(
                f"population x nodes x sub_nodes must be at most {_MAX_SUB_NODES_IN_ALL:,}"
            )

    @property
    def first_accident(self) -> int:
        """The generation in which the warm-up is over."""
        assert self.warm_up is not None
        return self.warm_up


PRESETS: dict[str, dict[str, Any]] = {
    "robust": {
        "generations": 400,
        "population": 1_800,
        "judgment_nodes": 24,
        "processing_nodes": 16,
        "alpha": 0.1,
        "gamma": 0.9,
        "epsilon": 0.01,
        "mutation_rate": 0.012,
        "tying": 0.8,
        "skew": 2,
        "least_threshold": 0.04,
        "survival": 0.25,
        "nudge_rate": 0.006,
        "episodes": 4,
        "validation_episodes": 8,
        "accidents": True,
        "warm_up": None,
        "islands": 6,
        "mirror": True,
        "withholding": True,
        "training_range": (0.8, 1.1),
        "count_walls": True,
    },
    "paper": {"start": "fixed", "count_walls": True},
}

# On an env that holds no Khepera.
ELSEWHERE: dict[str, dict[str, Any]] = {
    "robust": {
        "generations": 100,
        "judgment_nodes": 12,
        "processing_nodes": 4,
        "alpha": 0.01,
        "gamma": 0.9,
        "epsilon": 0.01,
        "mutation_rate": 0.05,
        "episodes": 5,
        "validation_episodes": 50,
    },
    "paper": {},
}
