"""What experiments measure of a champion. Every number is one that `evaluate` gives."""

from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np

from gym_robust_nav import NAVIGATION
from gym_robust_nav.envs.config import CONFIGS, WorldConfig
from gym_robust_nav.robustness import Condition, evaluate
from gym_robust_nav.robustness.evaluation import BATCH_SIZE
from gym_robust_nav.robustness.suites import find_suites
from gym_robust_nav.seeds import Purpose, derive_seeds
from trainers.champion import Champion
from trainers.gp.genome import Program
from trainers.gp.rollout import Programs, is_steady
from trainers.trials import protocol
from trainers.trials.compiled import CompiledTrials


def conditions_of(
    suite: Any, env_id: str, env_settings: dict[str, Any]
) -> list[tuple[Condition, WorldConfig]]:
    """One suite's conditions, each with the env that it makes of a champion's own."""
    [found] = find_suites(suite, CONFIGS[env_id].from_dict(env_settings))
    return [(each, CONFIGS[env_id].from_dict(env_settings | each.env)) for each in found.conditions]


def suite_scores(champion: Champion, suite: Any, episodes: int, threads: int) -> dict[str, float]:
    """By condition, the success rate in navigation or the reward a step on the Khepera."""
    if isinstance(program := champion.controller, Program):
        return {
            condition.name: float(np.mean(successes(program, config, condition, episodes, threads)))
            for condition, config in conditions_of(suite, NAVIGATION, champion.env_settings)
        }
    report = evaluate(champion.policy(), None, suite, episodes, threads=threads, path_ratio=False)
    return {trial.condition.name: report.estimate(trial).mean for trial in report.trials}


def successes(
    program: Program, config: WorldConfig, condition: Condition, episodes: int, threads: int
) -> Sequence[bool]:
    """The episodes of `evaluate` in compiled rollouts, which skip a trapped robot's cycles."""
    contestant = Programs(program.symbols[None], is_steady(config))
    steps = condition.steps or gym.spec(NAVIGATION).max_episode_steps
    assert steps is not None
    seeds, arrived = derive_seeds(Purpose.TEST, episodes, 0), []
    for first in range(0, episodes, BATCH_SIZE):
        some = seeds[first : first + BATCH_SIZE]
        trials = CompiledTrials(config, [protocol.Condition()] * len(some), steps, threads)
        trials.begin(some)
        arrived += trials.run(contestant, np.zeros(1, int), range(len(some)))[0]["success"].tolist()
    return arrived
