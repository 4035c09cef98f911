"""Spends a generation's episodes on the dead sensors that cost the most."""

import numpy as np

from gym_robust_nav._native import Array
from gym_robust_nav.sim.controller import Controller
from trainers.fitness import Evaluator

_SMOOTHING = 0.8
_EVEN_SHARE = 0.2  # So many accidents strike any sensor alike, so that none is forgotten.


def mean_returns(
    evaluator: Evaluator,
    networks: Controller,
    episodes: int,
    losses: Array,
    generator: np.random.Generator,
) -> Array:
    """Each network's mean over one healthy episode, and others that each have a dead sensor.

    The evaluator repeats a cycle: health, and then each sensor dead. `losses` has the return that
    each sensor's death has lately cost, and is updated.
    """
    weights = np.maximum(losses, 0) ** 2 + 1e-30
    chances = _EVEN_SHARE / len(losses) + (1 - _EVEN_SHARE) * weights / weights.sum()
    dead = generator.choice(len(losses), episodes - 1, p=chances)
    chosen = np.arange(episodes) * (1 + len(losses)) + np.append(0, 1 + dead)
    returns = evaluator.run(networks, episodes=chosen.tolist())["score"]
    healthy, *broken = returns.mean(axis=0)
    for sensor, earned in zip(dead, broken, strict=True):
        losses[sensor] = _SMOOTHING * losses[sensor] + (1 - _SMOOTHING) * (healthy - earned)
    return np.asarray(returns.mean(axis=1))
