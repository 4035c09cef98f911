"""Spends episodes on the individuals that could still win."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from gym_robust_nav._native import Array
from gym_robust_nav.sim.controller import Controller
from gym_robust_nav.sim.rollout import EPISODE
from trainers.fitness import Evaluator


class Race(NamedTuple):
    """Indexed like the `who` that entered."""

    order: Array  # best first: whoever lasted longer ranks higher
    fitness: Array  # on the episodes that each played
    results: Array  # EPISODE [individual, episode]; one that was not played has 0 steps


def mean_score(results: Array) -> Array:
    return np.asarray(results["score"].mean(axis=1))


def race(
    evaluator: Evaluator,
    controller: Controller,
    who: Array,
    rounds: Sequence[int],
    fitness_of: Callable[[Array], Array] = mean_score,
    survivors: Callable[[Array], int] = len,
    episodes: Sequence[int] | None = None,
) -> Race:
    """Play rounds that end at these counts of episodes, which by default are the evaluator's first.

    After each, `survivors` is shown the fitnesses of those still in, best first, and says how many
    of them go on.
    """
    episodes = episodes or range(rounds[-1])
    results = np.zeros((len(who), rounds[-1]), EPISODE)
    fitness = np.zeros(len(who))
    order, running = np.arange(len(who)), len(who)
    for done, total in zip([0, *rounds], rounds, strict=False):
        if not running:
            break
        ahead = np.sort(order[:running])
        results[ahead, done:total] = evaluator.run(controller, who[ahead], episodes[done:total])
        fitness[ahead] = fitness_of(results[ahead, :total])
        order[:running] = ahead[np.argsort(-fitness[ahead], kind="stable")]
        running = min(running, survivors(fitness[order[:running]]))
    return Race(order, fitness, results)


def doubling(first: int, episodes: int) -> list[int]:
    """Rounds that each double the episodes, from about `first`."""
    return [*doubling(first, episodes // 2), episodes] if episodes >= 2 * first else [episodes]


def best_share(share: float, least: int) -> Callable[[Array], int]:
    return lambda fitnesses: max(least, round(share * len(fitnesses)))
