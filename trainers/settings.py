"""The settings that every trainer has."""

from dataclasses import dataclass

from gym_robust_nav.settings import Settings, setting

MAX_POPULATION = 100_000


@dataclass(frozen=True, kw_only=True)
class TrainerSettings(Settings):
    seed: int = setting(0, "The seed of the run.", 0, 2**63 - 1)
    generations: int = setting(200, "How many generations are scored.", 1, 10_000_000)
    max_episode_steps: int | None = setting(
        None, "The most steps in an episode. By default, the env's own limit.", 1, 1_000_000
    )
