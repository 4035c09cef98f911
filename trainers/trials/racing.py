"""Spends episodes on the contestants that could still win."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from gym_robust_nav._native import Array
from gym_robust_nav.sim.rollout import EPISODE
from trainers.trials.protocol import Contestants, Trials


class Race(NamedTuple):
    """Indexed like the `who` that entered."""

    order: Array  # best first: whoever lasted longer ranks higher
    merit: Array  # on the episodes that each played
    games: Array  # EPISODE [contestant, episode]; one that was not played has 0 steps


def mean_score(games: Array) -> Array:
    return np.asarray(games["score"].mean(axis=1))


def race(
    trials: Trials,
    contestants: Contestants,
    who: Array,
    rounds: Sequence[int],
    merit_of: Callable[[Array], Array] = mean_score,
    survivors: Callable[[Array], int] = len,
    episodes: Sequence[int] | None = None,
) -> Race:
    """Play rounds that end at these counts of episodes, which by default are the trials' first.

    After each, `survivors` is shown the merits of those still in, best first, and says how many
    of them go on.
    """
    episodes = episodes or range(rounds[-1])
    games = np.zeros((len(who), rounds[-1]), EPISODE)
    merit = np.zeros(len(who))
    order, running = np.arange(len(who)), len(who)
    for done, total in zip([0, *rounds], rounds, strict=False):
        if not running:
            break
        ahead = np.sort(order[:running])
        games[ahead, done:total] = trials.run(contestants, who[ahead], episodes[done:total])
        merit[ahead] = merit_of(games[ahead, :total])
        order[:running] = ahead[np.argsort(-merit[ahead], kind="stable")]
        running = min(running, survivors(merit[order[:running]]))
    return Race(order, merit, games)


def doubling(first: int, episodes: int) -> list[int]:
    """Rounds that each double the episodes, from about `first`."""
    return [*doubling(first, episodes // 2), episodes] if episodes >= 2 * first else [episodes]


def best_share(share: float, least: int) -> Callable[[Array], int]:
    return lambda merits: max(least, round(share * len(merits)))
