"""Estimates with confidence intervals. NaN stands for a value that an episode does not have."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from gym_robust_nav._native import Array

CONFIDENCE = 0.95
# The weight of the value that is added at a bound. With 1, an interval covers about 97% on average.
# This is the least weight that still covers every rate at least 93% of the time.
_BOUND_WEIGHT = 0.7
ENOUGH_SEEDS = 30  # With fewer, a failure that strikes one seed in ten too often goes unseen.
Bounds = tuple[float, float]  # the least and the most that a value can be


class Estimate(NamedTuple):
    mean: float
    low: float
    high: float
    n: int  # how many values it rests on


UNKNOWN = Estimate(math.nan, math.nan, math.nan, 0)


def estimate_bounded(
    samples: ArrayLike, bounds: Bounds, confidence: float = CONFIDENCE
) -> Estimate:
    """The mean of episodes, with an interval that allows for failures too rare to have shown."""
    values = _known(samples)
    if not (n := len(values)):
        return UNKNOWN
    low, high = bounded_interval(power_sums(values), n, bounds, confidence)
    return Estimate(float(values.mean()), float(low), float(high), n)


def power_sums(values: Array) -> Array:
    """The sums of the values, of their squares and of their cubes."""
    squares = values * values
    return np.array([values.sum(), squares.sum(), squares @ values])


def bounded_interval(
    sums: Array, n: int, bounds: Bounds, confidence: float = CONFIDENCE
) -> tuple[Array, Array]:
    """An interval for the mean of n values, from their `power_sums` [..., 3].

    Each end is a quantile of the Bayesian bootstrap of the values and one more, which lies at
    that end's bound. This is Gaffke's method, with less weight on the added value.
    """
    tail, mean = (1 - confidence) / 2, sums[..., 0] / n
    low, high = (
        _bootstrap_quantile(
            sums + _BOUND_WEIGHT * power_sums(np.array([bound])), n + _BOUND_WEIGHT, probability
        )
        for bound, probability in zip(bounds, (tail, 1 - tail), strict=True)
    )
    return np.clip(low, bounds[0], mean), np.maximum(np.minimum(high, bounds[1]), mean)


def _bootstrap_quantile(sums: Array, n: float, probability: float) -> Array:
    """Three exact moments and Pearson's type III curve stand in for random resampling."""
    from scipy.special import gammaincinv

    mean, square, cube = np.moveaxis(sums, -1, 0) / n
    variance = np.maximum(square - mean**2, 0) / (n + 1)
    third = 2 * (cube - 3 * mean * square + 2 * mean**3) / ((n + 1) * (n + 2))
    # The skew is never past 3, except by rounding where the values are all alike.
    skew = np.clip(third / np.maximum(variance**1.5, 1e-100), -3, 3)
    skew = np.where(abs(skew) < 1e-3, 1e-3, skew)
    gamma = gammaincinv(4 / skew**2, np.where(skew > 0, probability, 1 - probability))
    return np.asarray(mean + np.sqrt(variance) * (gamma * skew / 2 - 2 / skew))


def estimate_mean(samples: ArrayLike, confidence: float = CONFIDENCE) -> Estimate:
    """Student's interval, for the scores of several runs. One value has none."""
    values = _known(samples)
    if not (n := len(values)):
        return UNKNOWN
    mean = float(values.mean())
    half = float(half_width(values.std(ddof=1), n, confidence)) if n > 1 else math.nan
    return Estimate(mean, mean - half, mean + half, n)


def half_width(deviation: ArrayLike, n: int, confidence: float = CONFIDENCE) -> Array:
    """Of Student's interval for the mean of n values with this sample standard deviation."""
    from scipy.special import stdtrit

    return np.asarray(stdtrit(n - 1, (1 + confidence) / 2) * np.asarray(deviation) / math.sqrt(n))


def _known(samples: ArrayLike) -> Array:
    values = np.asarray(samples, float)
    return np.asarray(values[~np.isnan(values)])
