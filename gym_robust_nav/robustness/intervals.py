"""Estimates with confidence intervals. NaN stands for a value that an episode does not have."""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from gym_robust_nav.jit import Array

CONFIDENCE = 0.95


class Estimate(NamedTuple):
    mean: float
    low: float
    high: float
    n: int  # how many values it rests on


_UNKNOWN = Estimate(math.nan, math.nan, math.nan, 0)


def estimate_rate(outcomes: ArrayLike, confidence: float = CONFIDENCE) -> Estimate:
    """Wilson's interval, which stays sound at 0 and at 100%."""
    values = _known(outcomes)
    if not (n := len(values)):
        return _UNKNOWN
    rate, z = float(values.mean()), _z(confidence)
    centre = (n * rate + z * z / 2) / (n + z * z)
    half = z * math.sqrt(n * rate * (1 - rate) + z * z / 4) / (n + z * z)
    return Estimate(rate, centre - half if rate else 0.0, centre + half if rate < 1 else 1.0, n)


def estimate_mean(samples: ArrayLike, confidence: float = CONFIDENCE) -> Estimate:
    """Student's interval. One value has none."""
    values = _known(samples)
    if not (n := len(values)):
        return _UNKNOWN
    mean = float(values.mean())
    half = float(half_width(values.std(ddof=1), n, confidence)) if n > 1 else math.nan
    return Estimate(mean, mean - half, mean + half, n)


def estimate_rate_difference(differences: ArrayLike) -> Estimate:
    """From paired differences of -1, 0 or 1: Bonett and Price's adjusted Wald interval.

    Unlike Student's, it does not shrink to a point when the two always agree.
    """
    values = _known(differences)
    if not (n := len(values)):
        return _UNKNOWN
    wins, losses = ((int((values == sign).sum()) + 1) / (n + 2) for sign in (1, -1))
    centre = wins - losses
    half = _z(CONFIDENCE) * math.sqrt((wins + losses - centre**2) / (n + 2))
    return Estimate(float(values.mean()), max(centre - half, -1.0), min(centre + half, 1.0), n)


def half_width(deviation: ArrayLike, n: int, confidence: float = CONFIDENCE) -> Array:
    """Of Student's interval for the mean of n values with this sample standard deviation."""
    from scipy.special import stdtrit

    return np.asarray(stdtrit(n - 1, (1 + confidence) / 2) * np.asarray(deviation) / math.sqrt(n))


def _known(samples: ArrayLike) -> Array:
    values = np.asarray(samples, float)
    return np.asarray(values[~np.isnan(values)])


def _z(confidence: float) -> float:
    return NormalDist().inv_cdf((1 + confidence) / 2)
