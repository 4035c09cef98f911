"""GP's settings, whose defaults are the paper's, and its presets."""

from dataclasses import dataclass
from typing import Any

from gym_robust_nav.settings import setting
from trainers.trainer import TrainerSettings

MAX_DEPTH = 6
_MAX_SYMBOLS = 32_000_000


@dataclass(frozen=True, kw_only=True)
class GPSettings(TrainerSettings):
    parents: int = setting(
        30,
        "How many of the best survive. Each ordered pair has a child, so the population is "
        "parents x (parents + mutants).",
        2,
        300,
    )
    mutants: int = setting(2, "Mutants of each parent.", 0, 100)
    depth: int = setting(5, "The most levels in a tree, counting the root.", 2, MAX_DEPTH)
    worlds: int = setting(20, "How many worlds a program is scored in.", 1, 2_000)
    fresh_worlds: bool = setting(
        False,
        "Race the distinct programs through new variants in each generation. Otherwise the "
        "original world and the first variants serve the whole run.",
    )
    failure_penalty: float = setting(
        0.0, "It is added to the distance d of an episode that does not arrive.", 0, 1_000_000
    )
    starts: int = setting(
        1,
        "So many populations evolve in turn, and then their best breed together.",
        1,
        30,
    )
    warm_up: int = setting(60, "With several starts, the generations of each.", 1, 10_000_000)
    least_disturbance: float = setting(
        1.0, "The worlds range from this share of the env's disturbance to all of it.", 0, 1
    )
    displacement_factor: float = setting(
        1.0,
        "Obstacles move so many times as far in training as in the env, which must be a task's id.",
        0.1,
        10,
    )
    validation_episodes: int = setting(
        0, "Fresh worlds on which the parents are scored again to pick the champion.", 0, 10_000
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.population * 4**self.depth // 3 > _MAX_SYMBOLS:
            raise ValueError(
                f"{self.population:,} trees of depth {self.depth} could hold more than "
                f"{_MAX_SYMBOLS:,} symbols: lower parents, mutants or depth"
            )

    @property
    def population(self) -> int:
        return self.parents * (self.parents + self.mutants)


PRESETS: dict[str, dict[str, Any]] = {
    "robust": {
        "observation": "paper",
        "disturbance": 1.0,
        "generations": 320,
        "failure_penalty": 1_000,
        "starts": 4,
        "worlds": 128,
        "fresh_worlds": True,
        "least_disturbance": 0.3,
        "displacement_factor": 1.6,
        "validation_episodes": 2_000,
    },
    "paper": {"observation": "paper"},
}

# On an env that holds no navigation task.
ELSEWHERE: dict[str, dict[str, Any]] = {
    "robust": {"worlds": 32, "fresh_worlds": True, "validation_episodes": 64},
    "paper": {},
}
