"""What experiments measure of a champion. Every number is one that `evaluate` gives."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gym_robust_nav import NAVIGATION
from gym_robust_nav.robustness import evaluate
from gym_robust_nav.robustness.episodes import Case
from gym_robust_nav.robustness.evaluation import BATCH_SIZE
from gym_robust_nav.robustness.planning import Home, plan
from gym_robust_nav.seeds import Purpose, derive_seeds
from trainers.champion import Champion
from trainers.gp.controller import Programs
from trainers.gp.genome import Program
from trainers.trials import protocol
from trainers.trials.compiled import CompiledTrials


def cases_of(
    suite: Any, env_id: str, env_settings: dict[str, Any], steps: int | None
) -> list[Case]:
    """The cases that `evaluate` would run for a champion of this env and step limit."""
    return plan({"champion": Home(env_id, env_settings, {}, steps)}, suite)[0]


def suite_scores(champion: Champion, suite: Any, episodes: int, threads: int) -> dict[str, float]:
    """By condition, the success rate in navigation or the reward a step on the Khepera."""
    return suite_measures(champion, suite, episodes, threads)[0]


def suite_measures(
    champion: Champion, suite: Any, episodes: int, threads: int
) -> tuple[dict[str, float], list[float]]:
    """Those scores, and on the Khepera the share of the walls covered in each condition."""
    if isinstance(program := champion.controller, Program):
        cases = cases_of(suite, NAVIGATION, champion.env_settings, champion.max_episode_steps)
        return {
            case.condition.name: float(np.mean(successes(program, case, episodes, threads)))
            for case in cases
        }, []
    report = evaluate(champion.policy(), None, suite, episodes, threads=threads, path_ratio=False)
    walls = [trial.outcomes.get("wall_covered") for trial in report.trials]
    scores = {trial.condition.name: report.estimate(trial).mean for trial in report.trials}
    return scores, [float(shares.mean()) for shares in walls if shares is not None]


def successes(program: Program, case: Case, episodes: int, threads: int) -> Sequence[bool]:
    """The episodes of `evaluate` in compiled rollouts, which skip a trapped robot's cycles."""
    contestant = Programs(program.symbols[None], case.task)
    seeds, arrived = derive_seeds(Purpose.TEST, episodes, 0), []
    for first in range(0, episodes, BATCH_SIZE):
        some = seeds[first : first + BATCH_SIZE]
        trials = CompiledTrials(
            case.task, [protocol.Condition()] * len(some), case.steps, threads
        )
        trials.begin(some)
        arrived += trials.run(contestant, np.zeros(1, int), range(len(some)))[0]["success"].tolist()
    return arrived
