"""The options that `evaluate` and `stress` share: where and how a policy's episodes are run."""

import sys
from dataclasses import dataclass
from typing import Any

from gym_robust_nav.robustness.evaluation import BATCH_SIZE
from trainers.imports import import_named, open_env


@dataclass(frozen=True, kw_only=True)
class EpisodeOptions:
    env: str | None = None
    """An ID, MODULE:ID, or a module:function that makes an env. By default, the policy's own."""
    keywords: str = "{}"
    """Further keywords of the env, as JSON."""
    wrappers: tuple[str, ...] = ()
    """Each is a module:function that takes the env, and returns it wrapped."""
    seed: int = 0
    """Picks the episodes."""
    max_episode_steps: int | None = None
    """The step limit of conditions that set none. By default, that of the policy's run."""
    learning: bool = True
    """Whether GNP networks go on learning by SARSA."""
    exploring: bool | None = None
    """Whether policies make random choices. By default, networks do while they learn, and
    Stable-Baselines3's models do if they have learned probabilities of discrete actions."""
    batch_size: int = BATCH_SIZE
    """How many episodes a policy runs at once."""
    threads: int | None = None
    """By default, one for each core."""

    def arguments(self) -> dict[str, Any]:
        """They suit the functions `evaluate` and `stress` alike."""
        return {
            "env_id": open_env(self.env),
            "seed": self.seed,
            "wrappers": [import_named("wrapper", each) for each in self.wrappers],
            "max_episode_steps": self.max_episode_steps,
            "batch_size": self.batch_size,
            "threads": self.threads,
            "progress": sys.stderr.isatty(),
        }
